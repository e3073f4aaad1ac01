#include "loader/elf_file.h"

#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/text.h"

enum {
    PAGE = 4096, // only the translator maps files itself, and x86-64 has this one size
#if defined(__x86_64__)
    OWN_MACHINE = EM_X86_64,
#else
    OWN_MACHINE = EM_AARCH64,
#endif
};

bool elf_read_at(int fd, void *to, uint64_t size, uint64_t offset)
{
    return raw_syscall(SYS_pread64, fd, to, size, offset) == (long)size;
}

bool elf_read_header(int fd, Elf64_Ehdr *header)
{
    *header = (Elf64_Ehdr){0};
    return elf_read_at(fd, header, sizeof *header, 0) &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == OWN_MACHINE &&
           (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
           header->e_phentsize == sizeof(Elf64_Phdr);
}

bool elf_file_init(struct elf_file *file, int fd)
{
    const Elf64_Ehdr *header = &file->header;
    file->fd = fd;
    return elf_read_header(fd, &file->header) && header->e_phnum <= COUNT_OF(file->segments) &&
           elf_read_at(fd, file->segments, header->e_phnum * sizeof(Elf64_Phdr), header->e_phoff) &&
           elf_file_segment(file, PT_LOAD);
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    }
    return NULL;
}

bool elf_file_interpreter(const struct elf_file *file, char path[PATH_MAX])
{
    const Elf64_Phdr *segment = elf_file_segment(file, PT_INTERP);
    path[0] = '\0';
    return !segment || (segment->p_filesz > 1 && segment->p_filesz <= PATH_MAX &&
                        elf_read_at(file->fd, path, segment->p_filesz, segment->p_offset) &&
                        path[segment->p_filesz - 1] == '\0');
}

static void read_notes_in(int fd, const Elf64_Phdr *segment, struct elf_notes *found)
{
    uint8_t notes[512];
    uint64_t size = MIN_OF(segment->p_filesz, sizeof notes);
    if (elf_read_at(fd, notes, size, segment->p_offset))
        elf_notes_add(found, segment, notes, size);
}

struct elf_notes elf_read_notes(int fd)
{
    struct elf_file file;
    struct elf_notes notes = {0};
    if (fd < 0 || !elf_file_init(&file, fd))
        return notes;
    for (unsigned i = 0; i < file.header.e_phnum; i++) {
        if (file.segments[i].p_type == PT_NOTE)
            read_notes_in(fd, &file.segments[i], &notes);
    }
    return notes;
}

bool elf_has_section(int fd, const char *name)
{
    struct elf_file file;
    Elf64_Shdr section = {0};
    char names[2048] = "";
    if (fd < 0 || !elf_file_init(&file, fd) || !file.header.e_shoff ||
        !elf_read_at(fd, &section, sizeof section,
                     file.header.e_shoff + file.header.e_shstrndx * sizeof section))
        return false;
    uint64_t size = MIN_OF(section.sh_size, sizeof names - 1);
    elf_read_at(fd, names, size, section.sh_offset);
    for (const char *at = names; at < names + size; at += strlen(at) + 1) {
        if (strcmp(at, name) == 0)
            return true;
    }
    return false;
}

int elf_protection(const Elf64_Phdr *segment)
{
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static bool map_segment(const struct elf_file *file, const Elf64_Phdr *segment)
{
    uint64_t address = file->bias + segment->p_vaddr, start = ALIGN_DOWN(address, PAGE);
    uint64_t file_end = address + segment->p_filesz;
    uint64_t zeros = segment->p_filesz ? ALIGN_UP(file_end, PAGE) : start;
    uint64_t end = ALIGN_UP(address + segment->p_memsz, PAGE);
    int protection = elf_protection(segment);
    if (zeros > start &&
        raw_failed(raw_syscall(SYS_mmap, start, zeros - start, protection, MAP_PRIVATE | MAP_FIXED,
                               file->fd, segment->p_offset - (address - start))))
        return false;
    if (zeros > file_end && segment->p_memsz > segment->p_filesz && (protection & PROT_WRITE))
        memset((void *)file_end, 0, zeros - file_end);
    return end <= zeros || !raw_failed(raw_syscall(SYS_mmap, zeros, end - zeros, protection,
                                                   MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0));
}

bool elf_file_map(struct elf_file *file, uint64_t end_hint)
{
    struct range span = {UINT64_MAX, 0};
    uint64_t alignment = PAGE;
    const Elf64_Phdr *end = file->segments + file->header.e_phnum;
    for (const Elf64_Phdr *segment = file->segments; segment < end; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        span.start = MIN_OF(span.start, ALIGN_DOWN(segment->p_vaddr, PAGE));
        span.end = MAX_OF(span.end, ALIGN_UP(segment->p_vaddr + segment->p_memsz, PAGE));
        alignment = MAX_OF(alignment, segment->p_align);
    }
    uint64_t size = span.end - span.start;
    bool fixed = file->header.e_type == ET_EXEC;
    uint64_t hint = fixed             ? span.start
                    : end_hint > size ? ALIGN_DOWN(end_hint - size, alignment)
                                      : 0;
    long start = raw_syscall(SYS_mmap, hint, size, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (raw_failed(start) || (fixed && (uint64_t)start != hint))
        return false;
    file->bias = (uint64_t)start - span.start;
    file->range = (struct range){(uint64_t)start, (uint64_t)start + size};
    uint64_t mapped = file->range.start;
    for (const Elf64_Phdr *segment = file->segments; segment < end; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        uint64_t first = ALIGN_DOWN(file->bias + segment->p_vaddr, PAGE);
        if (first > mapped)
            raw_syscall(SYS_munmap, mapped, first - mapped);
        if (!map_segment(file, segment))
            return false;
        mapped = MAX_OF(mapped, ALIGN_UP(file->bias + segment->p_vaddr + segment->p_memsz, PAGE));
    }
    return true;
}

uint64_t elf_file_dynamic(const struct elf_file *file, int64_t tag)
{
    const Elf64_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    if (!segment)
        return 0;
    const Elf64_Dyn *entry = (const Elf64_Dyn *)(file->bias + segment->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

bool elf_starts_file(int fd)
{
    char magic[SELFMAG + 1] = "";
    raw_syscall(SYS_pread64, fd, magic, SELFMAG, 0);
    return starts_with(magic, ELFMAG);
}
