#include "ledger/native_check.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "ledger/native_exec.h"

enum {
    HEAD_SIZE = 256, // as much of a script's first line as the kernel reads
    MOST_INTERPRETERS = 5,
    DYNAMIC_ENTRIES_READ = 8,
#if defined(__x86_64__)
    OWN_MACHINE = EM_X86_64,
#else
    OWN_MACHINE = EM_AARCH64,
#endif
};

static const enum ledger_note_kind FINE = LEDGER_NOTE_KIND_COUNT;

union head {
    char text[HEAD_SIZE + 1];
    Elf64_Ehdr elf;
};

static bool read_at(long fd, void *bytes, uint64_t size, uint64_t offset)
{
    return raw_syscall(SYS_pread64, fd, bytes, size, offset) == (long)size;
}

// The first segment of `type`; of loaded ones, that which holds `address`.
static bool find_segment(long fd, const Elf64_Ehdr *elf, uint32_t type, uint64_t address,
                         Elf64_Phdr *segment)
{
    for (unsigned i = 0; i < elf->e_phnum; i++) {
        if (!read_at(fd, segment, sizeof *segment, elf->e_phoff + i * sizeof *segment))
            return false;
        if (segment->p_type == type &&
            (type != PT_LOAD || address - segment->p_vaddr < segment->p_filesz))
            return true;
    }
    return false;
}

static uint64_t find_strings(long fd, const Elf64_Ehdr *elf, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entries[DYNAMIC_ENTRIES_READ] = {0};
    Elf64_Phdr segment = {0};
    for (uint64_t at = 0; at < dynamic->p_filesz; at += sizeof entries) {
        if (!read_at(fd, entries, sizeof entries, dynamic->p_offset + at))
            break;
        for (const Elf64_Dyn *entry = entries; entry < entries + COUNT_OF(entries); entry++) {
            if (entry->d_tag == DT_STRTAB &&
                find_segment(fd, elf, PT_LOAD, entry->d_un.d_ptr, &segment))
                return entry->d_un.d_ptr - segment.p_vaddr + segment.p_offset;
        }
    }
    return 0;
}

// AddressSanitizer ends a program in which it is not the first library, so that is where to look.
static bool needs_sanitizer(long fd, const Elf64_Ehdr *elf)
{
    static const char *const runtimes[] = {"libasan.", "libtsan.", "liblsan.", "libhwasan.",
                                           "libclang_rt."};
    Elf64_Phdr dynamic = {0};
    Elf64_Dyn first = {0};
    char name[sizeof "libclang_rt."] = "";
    if (!find_segment(fd, elf, PT_DYNAMIC, 0, &dynamic) ||
        !read_at(fd, &first, sizeof first, dynamic.p_offset) || first.d_tag != DT_NEEDED ||
        !read_at(fd, name, sizeof name - 1, find_strings(fd, elf, &dynamic) + first.d_un.d_val))
        return false;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        if (strncmp(name, runtimes[i], strlen(runtimes[i])) == 0)
            return true;
    }
    return false;
}

static enum ledger_note_kind check_elf(long fd, const Elf64_Ehdr *elf)
{
    Elf64_Phdr segment = {0};
    char loader[sizeof NATIVE_LOADER_PATH] = "";
    if (elf->e_ident[EI_CLASS] != ELFCLASS64 || elf->e_machine != OWN_MACHINE)
        return LEDGER_NOTE_OTHER_SYSTEM;
    if (!find_segment(fd, elf, PT_INTERP, 0, &segment))
        return LEDGER_NOTE_STATIC;
    if (!read_at(fd, loader, sizeof loader, segment.p_offset) ||
        strncmp(loader, NATIVE_LOADER_PATH, sizeof loader) != 0)
        return LEDGER_NOTE_OTHER_SYSTEM;
    return needs_sanitizer(fd, elf) ? LEDGER_NOTE_SANITIZER : FINE;
}

// The loader then ignores the agent, and the handoff would stay in the environment.
static bool changes_privilege(long fd, const struct stat *status)
{
    return status->st_mode & (S_ISUID | S_ISGID) ||
           raw_syscall(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0 ||
           raw_syscall(SYS_getuid) != raw_syscall(SYS_geteuid) ||
           raw_syscall(SYS_getgid) != raw_syscall(SYS_getegid);
}

// A tracer would show the agent's signals and system calls.
static bool is_traced(void)
{
    static const char key[] = "\nTracerPid:\t";
    char status[HEAD_SIZE] = "";
    long fd = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    raw_syscall(SYS_read, fd, status, sizeof status - 1);
    raw_syscall(SYS_close, fd);
    for (const char *at = status; *at; at++) {
        if (*at == '\n' && strncmp(at, key, strlen(key)) == 0)
            return at[strlen(key)] != '0';
    }
    return false;
}

static const char *interpreter_of(char *script)
{
    char *name = script + strlen("#!");
    while (*name == ' ' || *name == '\t')
        name++;
    char *end = name;
    while (*end && *end != ' ' && *end != '\t' && *end != '\n')
        end++;
    *end = '\0';
    return name;
}

static enum ledger_note_kind check_file(const char *path, int depth)
{
    struct stat status = {0};
    union head head = {0};
    if (depth > MOST_INTERPRETERS || raw_syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) < 0 ||
        !S_ISREG(status.st_mode) || !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return FINE;
    long fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return LEDGER_NOTE_UNREADABLE;
    raw_syscall(SYS_read, fd, head.text, HEAD_SIZE);
    enum ledger_note_kind cause = FINE;
    if (strncmp(head.text, ELFMAG, SELFMAG) == 0) {
        cause = changes_privilege(fd, &status) ? LEDGER_NOTE_PRIVILEGED : check_elf(fd, &head.elf);
        if (cause == FINE && is_traced())
            cause = LEDGER_NOTE_DEBUGGER;
    }
    raw_syscall(SYS_close, fd);
    if (strncmp(head.text, "#!", 2) == 0)
        return check_file(interpreter_of(head.text), depth + 1);
    return cause;
}

bool native_takes_agent(const char *program, enum ledger_note_kind *cause)
{
    *cause = check_file(program, 0);
    return *cause == FINE;
}
