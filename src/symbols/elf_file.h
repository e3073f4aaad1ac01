// An open ELF file. Its contents are read on demand, and it may be overwritten in the meantime.
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/error.h"

struct build_id {
    const uint8_t *bytes;
    size_t size;
};

struct elf_file {
    Elf *elf;
    struct container *container; // in which the path holds
    char *path;                  // NULL for an image in memory
    int fd;                      // -1 for an image in memory
    char *image;                 // or NULL
    const char *bytes;           // all of the file, if it is in memory or mapped; or NULL
    struct stat status;
    struct build_id build_id;
    ARRAY(GElf_Phdr) code_segments;
    ARRAY(void *) inflated; // contents that its sections have been given
};

// In hexadecimal. The caller frees it.
char *build_id_text(struct build_id id);

struct error *elf_file_open(const char *path, struct elf_file **result);
struct error *elf_file_open_in(struct container *container, const char *path,
                               struct elf_file **result);
// Takes `image`.
struct error *elf_file_open_image(char *image, size_t size, struct elf_file **result);
// The kernel gives every process of one architecture the same vDSO, so this reads our own.
struct error *elf_file_open_vdso(struct elf_file **result);
void elf_file_close(struct elf_file *file);

// Whether the file is still as it was opened. Ask after reading, before trusting what was read.
bool elf_file_is_intact(const struct elf_file *file);
// Makes a mapped file that is no longer intact read as zeros. It would otherwise give another
// file's names, or raise SIGBUS if it has become shorter. `file` may be NULL.
void elf_file_blank_if_overwritten(struct elf_file *file);
bool elf_file_has_build_id(const struct elf_file *file, struct build_id id);

// Whether it is a program, not a library.
bool elf_file_is_program(const struct elf_file *file);

// Translate between file offsets and link-time addresses. False outside the executable segments.
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);
size_t elf_file_read(const struct elf_file *file, uint64_t offset, void *to, size_t size);
size_t elf_file_read_code(const struct elf_file *file, uint64_t address, void *to, size_t size);
// The same for any segment, up to its end.
size_t elf_file_read_data(const struct elf_file *file, uint64_t address, void *to, size_t size);

// These fill `header`, and give NULL if there is no such section with contents.
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
// The section ".debug_NAME", or ".zdebug_NAME" as older tools call a compressed one.
Elf_Scn *elf_file_debug_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
Elf_Scn *elf_file_section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header);
Elf_Scn *elf_file_code_section(const struct elf_file *file, uint64_t address, GElf_Shdr *header);
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);

// False if the dynamic section has no entry with this tag.
bool elf_file_dynamic_value(const struct elf_file *file, int64_t tag, uint64_t *value);
