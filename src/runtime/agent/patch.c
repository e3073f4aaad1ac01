#include "runtime/agent/patch.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "loader/loaded_elf.h"

extern const char patch_jump[], patch_jump_end[];

static bool protect(const char *code, size_t size, int protection)
{
    uintptr_t start = ALIGN_DOWN((uintptr_t)code, getauxval(AT_PAGESZ));
    return raw_syscall(SYS_mprotect, start, (uintptr_t)code + size - start, protection) == 0;
}

struct function {
    const char *name;
    char *code;
    size_t size; // 0 unless the code is libc's
};

// dladdr1 tells the size too, but it reads through all of libc's symbols each time. That would be
// most of what the agent adds to a program's hardware counts.
static int find_size(struct dl_phdr_info *info, size_t info_size, void *state)
{
    (void)info_size;
    struct function *function = state;
    struct loaded_elf object = {info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    if (!loaded_elf_holds(&object, (uint64_t)function->code))
        return 0;
    const Elf64_Sym *symbol = loaded_elf_symbol(&object, function->name);
    if (symbol && object.bias + symbol->st_value == (uint64_t)function->code &&
        strstr(info->dlpi_name, "/libc.so"))
        function->size = symbol->st_size;
    return 1;
}

bool patch_libc(const char *name, void (*replacement)(void))
{
    size_t size = (uintptr_t)patch_jump_end - (uintptr_t)patch_jump;
    char *code = dlsym(RTLD_NEXT, name);
    struct function function = {name, code, 0};
    dl_iterate_phdr(find_size, &function);
    if (function.size < size || !protect(code, size, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    memcpy(code, patch_jump, size);
    memcpy(code + size - sizeof replacement, &replacement, sizeof replacement);
    __builtin___clear_cache(code, code + size);
    protect(code, size, PROT_READ | PROT_EXEC);
    return true;
}
