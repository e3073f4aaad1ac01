#include "loader/measurable.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/text.h"
#include "loader/elf_file.h"
#include "loader/file_writers.h"
#include "loader/native_exec.h"
#include "loader/sanitizers.h"

enum {
    DYNAMIC_ENTRIES_READ = 8,
    LARGEST_PAGE = 64 << 10,
    STATUS_HEAD_SIZE = 256,
};

static const enum ledger_note_kind FINE = LEDGER_NOTE_KIND_COUNT;

// The first segment of `type`; of loaded ones, that which holds `address`.
static bool find_segment(int fd, const Elf64_Ehdr *elf, uint32_t type, uint64_t address,
                         Elf64_Phdr *segment)
{
    for (unsigned i = 0; i < elf->e_phnum; i++) {
        if (!elf_read_at(fd, segment, sizeof *segment, elf->e_phoff + i * sizeof *segment))
            return false;
        if (segment->p_type == type &&
            (type != PT_LOAD || address - segment->p_vaddr < segment->p_filesz))
            return true;
    }
    return false;
}

// Where the file has the names of its dynamic symbols and libraries. Empty if it has none.
static struct range find_dynamic_strings(int fd, const Elf64_Ehdr *elf)
{
    Elf64_Phdr segment = {0};
    Elf64_Dyn entries[DYNAMIC_ENTRIES_READ] = {0};
    uint64_t address = 0, size = 0;
    if (!find_segment(fd, elf, PT_DYNAMIC, 0, &segment))
        return (struct range){0};
    for (uint64_t at = 0; at < segment.p_filesz && !(address && size); at += sizeof entries) {
        size_t count = MIN_OF(sizeof entries, segment.p_filesz - at) / sizeof *entries;
        if (!elf_read_at(fd, entries, count * sizeof *entries, segment.p_offset + at))
            break;
        for (const Elf64_Dyn *entry = entries; entry < entries + count; entry++) {
            if (entry->d_tag == DT_STRTAB)
                address = entry->d_un.d_ptr;
            else if (entry->d_tag == DT_STRSZ)
                size = entry->d_un.d_val;
        }
    }
    if (!find_segment(fd, elf, PT_LOAD, address, &segment))
        return (struct range){0};
    uint64_t offset = address - segment.p_vaddr + segment.p_offset;
    return (struct range){offset, offset + size};
}

static bool needs_sanitizer(int fd, const struct stat *status, const Elf64_Ehdr *elf)
{
    struct range strings = find_dynamic_strings(fd, elf);
    if (strings.start >= strings.end || strings.end > (uint64_t)status->st_size)
        return false;
    uint64_t start = ALIGN_DOWN(strings.start, LARGEST_PAGE), size = strings.end - start;
    long mapped = raw_syscall(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd, start);
    if (raw_failed(mapped))
        return false;
    const char *bytes = (const char *)mapped;
    bool found = !bytes[size - 1] &&
                 sanitizer_is_among(bytes + (strings.start - start), strings.end - strings.start);
    raw_syscall(SYS_munmap, mapped, size);
    return found;
}

// The translator cannot give a program these rights. And the dynamic loader would ignore the agent,
// so that the handoff would stay in the program's environment. Without the group's right to
// execute, the set-gid bit means nothing to exec.
static bool changes_privilege(int fd, const struct stat *status)
{
    return (status->st_mode & S_ISUID) ||
           (status->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP) ||
           raw_syscall(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0 ||
           raw_syscall(SYS_getuid) != raw_syscall(SYS_geteuid) ||
           raw_syscall(SYS_getgid) != raw_syscall(SYS_getegid);
}

// The agent is a library, and needs the dynamic loader of the C library that it was built for.
static enum ledger_note_kind check_for_agent(int fd, const Elf64_Ehdr *elf)
{
    Elf64_Phdr segment = {0};
    char loader[sizeof NATIVE_LOADER_PATH] = "";
    if (!find_segment(fd, elf, PT_INTERP, 0, &segment))
        return LEDGER_NOTE_STATIC;
    if (!elf_read_at(fd, loader, sizeof loader, segment.p_offset) ||
        strncmp(loader, NATIVE_LOADER_PATH, sizeof loader) != 0)
        return LEDGER_NOTE_OTHER_SYSTEM;
    return FINE;
}

static bool can_load(const char *interpreter)
{
    if (raw_syscall(SYS_faccessat, AT_FDCWD, interpreter, R_OK | X_OK) != 0)
        return false;
    long fd = raw_syscall(SYS_openat, AT_FDCWD, interpreter, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return true;
    bool is_busy = file_has_writer((int)fd);
    raw_syscall(SYS_close, fd);
    return !is_busy;
}

// The translator maps the program and its dynamic loader itself. This is never inlined, so that the
// agent's stack is spared its variables.
__attribute__((noinline)) static enum ledger_note_kind check_for_translator(int fd)
{
    struct elf_file elf;
    char interpreter[PATH_MAX];
    if (!elf_file_init(&elf, fd) || !elf_file_interpreter(&elf, interpreter))
        return LEDGER_NOTE_NOT_X86_64;
    return !interpreter[0] || can_load(interpreter) ? FINE : LEDGER_NOTE_UNREADABLE;
}

static enum ledger_note_kind find_obstacle(int fd, const struct stat *status,
                                           enum monitor_kind monitor)
{
    Elf64_Ehdr elf = {0};
    if (!elf_read_header(fd, &elf))
        return monitor == MONITOR_AGENT ? LEDGER_NOTE_OTHER_SYSTEM : LEDGER_NOTE_NOT_X86_64;
    if (changes_privilege(fd, status))
        return LEDGER_NOTE_PRIVILEGED;
    enum ledger_note_kind obstacle =
        monitor == MONITOR_AGENT ? check_for_agent(fd, &elf) : check_for_translator(fd);
    if (obstacle != FINE)
        return obstacle;
    if (needs_sanitizer(fd, status, &elf))
        return LEDGER_NOTE_SANITIZER;
    return is_traced() ? LEDGER_NOTE_DEBUGGER : FINE;
}

bool is_measurable(int fd, const struct stat *status, enum monitor_kind monitor,
                   enum ledger_note_kind *obstacle)
{
    *obstacle = find_obstacle(fd, status, monitor);
    return *obstacle == FINE;
}

bool is_traced(void)
{
    static const char key[] = "\nTracerPid:\t";
    char status[STATUS_HEAD_SIZE] = "";
    long fd = raw_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    raw_syscall(SYS_read, fd, status, sizeof status - 1);
    raw_syscall(SYS_close, fd);
    for (const char *at = status; *at; at++) {
        if (*at == '\n' && starts_with(at, key))
            return at[strlen(key)] != '0';
    }
    return false;
}
