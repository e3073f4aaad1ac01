#include "loader/native_check.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/text.h"
#include "loader/native_exec.h"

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

// What the dynamic section says, as offsets in the file.
struct linking {
    uint64_t first_library; // the name of it
    uint64_t symbols;
    uint64_t hashes;
};

static struct linking read_linking(long fd, const Elf64_Ehdr *elf)
{
    Elf64_Phdr segment = {0};
    Elf64_Dyn entries[DYNAMIC_ENTRIES_READ] = {0};
    uint64_t strings = 0, name = 0, symbols = 0, hashes = 0;
    if (!find_segment(fd, elf, PT_DYNAMIC, 0, &segment))
        return (struct linking){0};
    for (uint64_t at = 0;
         at < segment.p_filesz && read_at(fd, entries, sizeof entries, segment.p_offset + at);
         at += sizeof entries) {
        size_t count = MIN_OF(sizeof entries, segment.p_filesz - at) / sizeof *entries;
        for (const Elf64_Dyn *entry = entries; entry < entries + count; entry++) {
            if (entry->d_tag == DT_NEEDED && !name)
                name = entry->d_un.d_val;
            else if (entry->d_tag == DT_STRTAB)
                strings = entry->d_un.d_ptr;
            else if (entry->d_tag == DT_SYMTAB)
                symbols = entry->d_un.d_ptr;
            else if (entry->d_tag == DT_GNU_HASH)
                hashes = entry->d_un.d_ptr;
        }
    }
    // Linkers put these tables in one segment.
    if (!find_segment(fd, elf, PT_LOAD, strings, &segment))
        return (struct linking){0};
    uint64_t shift = segment.p_offset - segment.p_vaddr;
    return (struct linking){strings + name + shift, symbols + shift, hashes ? hashes + shift : 0};
}

static bool defines(long fd, const struct linking *linking, const char *name)
{
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } table = {0};
    uint32_t hash = 5381, index = 0;
    while (*name)
        hash = hash * 33 + (unsigned char)*name++;
    if (!linking->hashes || !read_at(fd, &table, sizeof table, linking->hashes) ||
        !table.bucket_count)
        return false;
    uint64_t buckets = linking->hashes + sizeof table + table.filter_words * sizeof(uint64_t);
    uint64_t chains = buckets + table.bucket_count * sizeof hash;
    read_at(fd, &index, sizeof index, buckets + hash % table.bucket_count * sizeof hash);
    // An entry is a symbol's hash, with the lowest bit set if it is the last of its bucket.
    for (uint32_t entry = 0; index && !(entry & 1); index++) {
        Elf64_Sym symbol = {0};
        if (!read_at(fd, &entry, sizeof entry, chains + (index - table.first_symbol) * sizeof hash))
            break;
        if ((entry | 1) == (hash | 1))
            return read_at(fd, &symbol, sizeof symbol, linking->symbols + index * sizeof symbol) &&
                   symbol.st_shndx != SHN_UNDEF;
    }
    return false;
}

bool native_names_sanitizer(const char *libraries)
{
    static const char *const runtimes[] = {"libasan.", "libtsan.", "liblsan.", "libhwasan.",
                                           "libclang_rt."};
    for (; *libraries; libraries++) {
        for (size_t i = 0; *libraries == 'l' && i < COUNT_OF(runtimes); i++) {
            if (starts_with(libraries, runtimes[i]))
                return true;
        }
    }
    return false;
}

// A sanitizer replaces libc's functions with ones that fail until it has started, and the agent
// starts first. Its runtime is the first library, or else a part of the program.
static bool needs_sanitizer(long fd, const Elf64_Ehdr *elf)
{
    struct linking linking = read_linking(fd, elf);
    char name[sizeof "libclang_rt."] = "";
    read_at(fd, name, sizeof name - 1, linking.first_library);
    return native_names_sanitizer(name) || defines(fd, &linking, "pthread_create");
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
        if (*at == '\n' && starts_with(at, key))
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
