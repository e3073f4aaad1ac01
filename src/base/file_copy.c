#include "base/file_copy.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"

enum {
    LARGE_SECTION = 32 << 20,
    CHUNK_SIZE = 32 << 10,
};

// It stops early at the end of the file.
static bool copy_range(int from, int to, uint64_t start, uint64_t end)
{
    char bytes[CHUNK_SIZE];
    for (ssize_t size; start < end; start += (uint64_t)size) {
        size = pread(from, bytes, MIN_OF(sizeof bytes, end - start), (off_t)start);
        if (size <= 0)
            return size == 0;
        if (pwrite(to, bytes, (size_t)size, (off_t)start) != size)
            return false;
    }
    return true;
}

static bool is_large_data(const Elf64_Shdr *section)
{
    return section->sh_type == SHT_PROGBITS && section->sh_size > LARGE_SECTION &&
           (section->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
}

bool file_copy_for_reading(int from, int to)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    uint64_t done = 0;
    bool is_elf = pread(from, &header, sizeof header, 0) == sizeof header &&
                  memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    for (size_t i = 0; is_elf && i < header.e_shnum; i++) {
        off_t place = (off_t)(header.e_shoff + i * sizeof section);
        if (pread(from, &section, sizeof section, place) != sizeof section)
            break;
        if (!is_large_data(&section) || section.sh_offset < done)
            continue;
        if (!copy_range(from, to, done, section.sh_offset))
            return false;
        done = section.sh_offset + section.sh_size;
    }
    return copy_range(from, to, done, INT64_MAX);
}
