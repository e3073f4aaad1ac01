#include "runtime/agent/patch.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"

extern const char patch_jump[], patch_jump_end[];

static bool protect(const char *code, size_t size, int protection)
{
    uintptr_t start = ALIGN_DOWN((uintptr_t)code, getauxval(AT_PAGESZ));
    return raw_syscall(SYS_mprotect, start, (uintptr_t)code + size - start, protection) == 0;
}

bool patch_libc(const char *name, void (*replacement)(void))
{
    size_t size = (uintptr_t)patch_jump_end - (uintptr_t)patch_jump;
    char *code = dlsym(RTLD_NEXT, name);
    const ElfW(Sym) *symbol = NULL;
    Dl_info where;
    if (!code || !dladdr1(code, &where, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        symbol->st_size < size || !strstr(where.dli_fname, "/libc.so") ||
        !protect(code, size, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    memcpy(code, patch_jump, size);
    memcpy(code + size - sizeof replacement, &replacement, sizeof replacement);
    __builtin___clear_cache(code, code + size);
    protect(code, size, PROT_READ | PROT_EXEC);
    return true;
}
