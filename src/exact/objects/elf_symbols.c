#include "exact/objects/elf_symbols.h"

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/process.h"
#include "loader/own_memory.h"

enum {
    SECTIONS_AT_ONCE = 48,
    SYMBOLS_AT_ONCE = 256,
    LONGEST_NAME = 16,
    LONGEST_CHAIN = 64,
    MOST_NAME_BYTES = 64 << 20,
};

// The kernel counts these reads as the program's, so the profile takes them off again.
static bool read_at(const struct elf_file *file, void *to, size_t size, uint64_t offset)
{
    bool is_read = elf_read_at(file->fd, to, size, offset);
    if (is_read && process.ledger.header)
        __atomic_add_fetch(&process.ledger.header->own_read_bytes, size, __ATOMIC_RELAXED);
    return is_read;
}

static bool read_sections(const struct elf_file *file, unsigned first, unsigned count,
                          Elf64_Shdr *to)
{
    return read_at(file, to, count * sizeof *to, file->header.e_shoff + first * sizeof *to);
}

static bool is_named(const struct elf_file *file, const Elf64_Shdr *section, const char *name)
{
    Elf64_Shdr names;
    char text[LONGEST_NAME] = "";
    return read_sections(file, file->header.e_shstrndx, 1, &names) &&
           read_at(file, text, strlen(name) + 1, names.sh_offset + section->sh_name) &&
           !memcmp(text, name, strlen(name) + 1);
}

bool elf_find_section(const struct elf_file *file, uint32_t type, const char *name,
                      Elf64_Shdr *section)
{
    Elf64_Shdr sections[SECTIONS_AT_ONCE];
    for (unsigned first = 0; first < file->header.e_shnum; first += SECTIONS_AT_ONCE) {
        unsigned count = MIN_OF(file->header.e_shnum - first, (unsigned)SECTIONS_AT_ONCE);
        if (!read_sections(file, first, count, sections))
            return false;
        for (unsigned i = 0; i < count; i++) {
            *section = sections[i];
            if (section->sh_type == type && (!name || is_named(file, section, name)))
                return true;
        }
    }
    return false;
}

bool elf_may_export(const struct elf_file *file, const char *name)
{
    struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
    } head;
    Elf64_Shdr table;
    if (!elf_find_section(file, SHT_GNU_HASH, NULL, &table) ||
        !read_at(file, &head, sizeof head, table.sh_offset) || !head.buckets)
        return true;
    uint32_t hash = 5381, symbol = 0, chain[LONGEST_CHAIN] = {0};
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    uint64_t buckets = table.sh_offset + sizeof head + head.filter_words * sizeof(uint64_t);
    read_at(file, &symbol, sizeof symbol, buckets + hash % head.buckets * sizeof symbol);
    if (!symbol)
        return false;
    read_at(file, chain, sizeof chain,
            buckets + ((uint64_t)head.buckets + symbol - head.first_symbol) * sizeof symbol);
    for (size_t i = 0; i < COUNT_OF(chain) && (chain[i] | 1) != (hash | 1); i++) {
        if (chain[i] & 1)
            return false;
    }
    return true;
}

static void visit_all(const struct elf_file *file, const Elf64_Shdr *table, unsigned type,
                      const char *names, size_t names_size, elf_symbol_visitor *visit, void *state)
{
    Elf64_Sym symbols[SYMBOLS_AT_ONCE];
    for (uint64_t at = 0; at < table->sh_size; at += sizeof symbols) {
        size_t count = MIN_OF(table->sh_size - at, sizeof symbols) / sizeof *symbols;
        if (!read_at(file, symbols, count * sizeof *symbols, table->sh_offset + at))
            return;
        for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
            if (ELF64_ST_TYPE(symbol->st_info) == type && symbol->st_shndx != SHN_UNDEF)
                visit(symbol, names ? names + MIN_OF(symbol->st_name, names_size) : NULL, state);
        }
    }
}

void elf_each_symbol(const struct elf_file *file, const Elf64_Shdr *table, unsigned type,
                     bool with_names, elf_symbol_visitor *visit, void *state)
{
    Elf64_Shdr strings;
    if (!with_names) {
        visit_all(file, table, type, NULL, 0, visit, state);
        return;
    }
    if (!read_sections(file, table->sh_link, 1, &strings) || strings.sh_size > MOST_NAME_BYTES)
        return;
    size_t size = ALIGN_UP(strings.sh_size + 1, PAGE);
    long names = process_map(size, 0);
    if (raw_failed(names))
        return;
    if (read_at(file, (void *)names, strings.sh_size, strings.sh_offset))
        visit_all(file, table, type, (const char *)names, strings.sh_size, visit, state);
    own_memory_unmap((void *)names, size);
}
