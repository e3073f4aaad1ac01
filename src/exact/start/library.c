#include "exact/start/library.h"

#include <fcntl.h>

#include "base/raw_syscall.h"
#include "exact/process.h"
#include "ledger/channel.h"

static void unavailable(void)
{
    __builtin_trap();
}

static uint64_t import(const char *name)
{
    return !strcmp(name, "memcpy") || !strcmp(name, "__memcpy_chk")   ? (uint64_t)memcpy
           : !strcmp(name, "memset") || !strcmp(name, "__memset_chk") ? (uint64_t)memset
           : !strcmp(name, "memmove")                                 ? (uint64_t)memmove
           : !strcmp(name, "memcmp")                                  ? (uint64_t)memcmp
           : !strcmp(name, "strlen")                                  ? (uint64_t)strlen
                                                                      : (uint64_t)unavailable;
}

static bool relocate(const struct library *library, int64_t table_tag, int64_t size_tag)
{
    uint64_t bias = library->file.bias;
    const Elf64_Rela *entry =
        (const Elf64_Rela *)(bias + elf_file_dynamic(&library->file, table_tag));
    for (size_t left = elf_file_dynamic(&library->file, size_tag) / sizeof *entry; left--;
         entry++) {
        const Elf64_Sym *symbol = &library->symbols[ELF64_R_SYM(entry->r_info)];
        uint64_t value = bias;
        switch (ELF64_R_TYPE(entry->r_info)) {
        case R_X86_64_RELATIVE:
            break;
        case R_X86_64_64:
        case R_X86_64_GLOB_DAT:
        case R_X86_64_JUMP_SLOT:
            value = symbol->st_shndx == SHN_UNDEF ? import(library->names + symbol->st_name)
                                                  : bias + symbol->st_value;
            break;
        default:
            return false;
        }
        *(uint64_t *)(bias + entry->r_offset) = value + (uint64_t)entry->r_addend;
    }
    return true;
}

// The packed form: an address, then bitmaps of the words that follow it.
static void relocate_packed(const struct elf_file *file)
{
    enum {
        TABLE_SIZE_TAG = 35,
        TABLE_TAG = 36,
        BITS = 63
    };
    const uint64_t *entry = (const uint64_t *)(file->bias + elf_file_dynamic(file, TABLE_TAG));
    uint64_t *word = (uint64_t *)file->bias;
    for (size_t left = elf_file_dynamic(file, TABLE_SIZE_TAG) / sizeof *entry; left--; entry++) {
        if (!(*entry & 1)) {
            word = (uint64_t *)(file->bias + *entry);
            *word++ += file->bias;
            continue;
        }
        for (uint64_t bits = *entry >> 1; bits; bits &= bits - 1)
            word[__builtin_ctzl(bits)] += file->bias;
        word += BITS;
    }
}

bool library_load(struct library *library, const char *path)
{
    struct elf_file *file = &library->file;
    long fd = channel_find() ? channel_open_file(CHANNEL_DECODER, O_RDONLY) : -1;
    if (fd < 0 && !process.handoff.is_escort)
        fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool mapped = elf_file_init(file, (int)fd) && elf_file_map(file, 0);
    raw_syscall(SYS_close, fd);
    if (!mapped)
        return false;
    library->symbols = (const Elf64_Sym *)(file->bias + elf_file_dynamic(file, DT_SYMTAB));
    library->names = (const char *)(file->bias + elf_file_dynamic(file, DT_STRTAB));
    relocate_packed(file);
    return relocate(library, DT_RELA, DT_RELASZ) && relocate(library, DT_JMPREL, DT_PLTRELSZ);
}

void *library_symbol(const struct library *library, const char *name)
{
    // Linkers put the names right after the symbols.
    for (const Elf64_Sym *symbol = library->symbols; (const char *)(symbol + 1) <= library->names;
         symbol++) {
        if (symbol->st_shndx != SHN_UNDEF && strcmp(library->names + symbol->st_name, name) == 0)
            return (void *)(library->file.bias + symbol->st_value);
    }
    return NULL;
}
