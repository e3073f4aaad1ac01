// Reads and maps 64-bit ELF files as the kernel does.
#pragma once

#include <elf.h>
#include <linux/limits.h>

#include "base/address_range.h"
#include "loader/elf_notes.h"

struct elf_file {
    int fd;
    Elf64_Ehdr header;
    Elf64_Phdr segments[64];
    // Once it is mapped:
    uint64_t bias;
    struct range range;
};

// False unless all of `size` was there.
bool elf_read_at(int fd, void *to, uint64_t size, uint64_t offset);
// False if it is not an executable or library for this machine.
bool elf_read_header(int fd, Elf64_Ehdr *header);

// False in that case too. The caller keeps the descriptor open.
bool elf_file_init(struct elf_file *file, int fd);
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
// Gives an empty path if the program is static, and false if the entry is damaged.
bool elf_file_interpreter(const struct elf_file *file, char path[PATH_MAX]);

// All zeros if `fd` is negative or no ELF file.
struct elf_notes elf_read_notes(int fd);
bool elf_has_section(int fd, const char *name);
// Whether the file starts as an ELF file does.
bool elf_starts_file(int fd);

// A file that can go anywhere is put below `end_hint`, or where the kernel likes if that is 0.
bool elf_file_map(struct elf_file *file, uint64_t end_hint);
int elf_protection(const Elf64_Phdr *segment);
// Of a mapped file: the value of a dynamic entry, or 0.
uint64_t elf_file_dynamic(const struct elf_file *file, int64_t tag);
