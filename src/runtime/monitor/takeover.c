#include "runtime/monitor/takeover.h"

#if defined(FATHOM_HAS_ZYDIS)

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#include "base/raw_syscall.h"
#include "loader/elf_file.h"
#include "loader/loaded_elf.h"
#include "loader/sanitizers.h"

// A program that has it linked in exports none of its names, unless a library refers to one.
extern void leak_sanitizer(void) __asm__("__lsan_init")
    __attribute__((weak, visibility("default")));

// Libraries go by their file names, since they may mention a sanitizer that they can do without.
static int find_sanitizer(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)unused;
    if (*object->dlpi_name)
        return sanitizer_is_library(object->dlpi_name);
    const struct loaded_elf program = {object->dlpi_addr, object->dlpi_phdr, object->dlpi_phnum};
    const char *names = loaded_elf_names(&program, &size);
    return sanitizer_is_among(names, size);
}

// The program comes first.
static int find_program(struct dl_phdr_info *object, size_t size, void *state)
{
    (void)size;
    struct takeover_request *request = state;
    for (int i = object->dlpi_phnum; i-- > 0;) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        request->program_start = object->dlpi_addr + segment->p_vaddr;
        request->program_end = request->program_end ?: request->program_start + segment->p_memsz;
    }
    return 1;
}

static takeover_entry *map_translator(const char *path)
{
    static struct elf_file file;
    long fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    bool mapped = elf_file_init(&file, (int)fd) && elf_file_map(&file, 0);
    raw_syscall(SYS_close, fd);
    return mapped ? (takeover_entry *)(file.bias + file.header.e_entry) : NULL;
}

bool takeover_start(struct takeover_request *request)
{
    request->obstacle = LEDGER_NOTE_SANITIZER;
    if (leak_sanitizer || dl_iterate_phdr(find_sanitizer, NULL))
        return false;
    request->obstacle = LEDGER_NOTE_OUT_OF_REACH;
    request->hardware_capabilities = getauxval(AT_HWCAP2);
    dl_iterate_phdr(find_program, request);
    takeover_entry *enter = map_translator(request->translator_path);
    return enter && enter(MONITOR_CALL_KEY, request);
}

#else

bool takeover_start(struct takeover_request *request)
{
    request->obstacle = LEDGER_NOTE_NOT_X86_64;
    return false;
}

#endif
