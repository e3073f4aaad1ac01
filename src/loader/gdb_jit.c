#include "loader/gdb_jit.h"

#include <string.h>

#include "base/hash.h"
#include "base/macros.h"
#include "loader/elf_file.h"

enum {
    INTERFACE_VERSION = 1,
    ACTION_REGISTER = 1,
    MOST_ENTRIES = 1 << 16, // a list that is read while it changes may go round in a circle
    HASHED_WORDS = 256,     // at each end of an object
    SYMBOLS_AT_ONCE = 512,
};

struct descriptor {
    uint32_t version;
    uint32_t action;
    uint64_t relevant_entry;
    uint64_t first_entry;
};

struct entry {
    uint64_t next;
    uint64_t previous;
    uint64_t object;
    uint64_t size;
};

static const char variable[] = "__jit_debug_descriptor";

static bool read_section(const struct elf_file *file, uint32_t index, Elf64_Shdr *section)
{
    return elf_read_at(file->fd, section, sizeof *section,
                       file->header.e_shoff + index * sizeof *section);
}

static bool holds(const Elf64_Phdr *segment, uint64_t address)
{
    return segment && address - segment->p_vaddr < segment->p_memsz;
}

// C++ has thousands of constants of the descriptor's size, whose names need not be read.
static bool is_writable(const struct elf_file *file, uint64_t address)
{
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        if (file->segments[i].p_type == PT_LOAD && holds(&file->segments[i], address))
            return (file->segments[i].p_flags & PF_W) &&
                   !holds(elf_file_segment(file, PT_GNU_RELRO), address);
    }
    return false;
}

static uint64_t search_table(const struct elf_file *file, const Elf64_Shdr *table)
{
    Elf64_Shdr names;
    Elf64_Sym symbols[SYMBOLS_AT_ONCE];
    if (!read_section(file, table->sh_link, &names))
        return 0;
    for (uint64_t at = 0; at < table->sh_size; at += sizeof symbols) {
        size_t count = MIN_OF(table->sh_size - at, sizeof symbols) / sizeof *symbols;
        if (!elf_read_at(file->fd, symbols, count * sizeof *symbols, table->sh_offset + at))
            return 0;
        for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
            char name[sizeof variable];
            if (symbol->st_size == sizeof(struct descriptor) &&
                ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF &&
                is_writable(file, symbol->st_value) &&
                elf_read_at(file->fd, name, sizeof name, names.sh_offset + symbol->st_name) &&
                memcmp(name, variable, sizeof name) == 0)
                return symbol->st_value;
        }
    }
    return 0;
}

// A library that has LLVM linked in hides the variable, so the full table is searched too.
static uint64_t search_tables(const struct elf_file *file)
{
    uint64_t value = 0;
    Elf64_Shdr section;
    for (uint32_t i = 0; !value && i < file->header.e_shnum && read_section(file, i, &section);
         i++) {
        if (section.sh_type == SHT_DYNSYM || section.sh_type == SHT_SYMTAB)
            value = search_table(file, &section);
    }
    return value;
}

uint64_t gdb_jit_find_descriptor(int fd, uint64_t address, uint64_t file_offset)
{
    struct elf_file file;
    uint64_t value = elf_file_init(&file, fd) ? search_tables(&file) : 0;
    for (unsigned i = 0; value && i < file.header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file.segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            file_offset < segment->p_offset + segment->p_filesz)
            return address - (segment->p_vaddr - segment->p_offset + file_offset) + value;
    }
    return 0;
}

// An entry and its object are often allocated where freed ones were, so the contents count too. An
// object's names and addresses are near its ends. Never 0.
static uint64_t hash_of(const struct gdb_jit_reader *reader, const struct entry *entry)
{
    uint64_t words[HASHED_WORDS], hash = hash_mix(entry->object, entry->size);
    size_t size = MIN_OF(entry->size, sizeof words) / sizeof *words * sizeof *words;
    const uint64_t starts[] = {entry->object, entry->object + entry->size - size};
    for (size_t end = 0; end < COUNT_OF(starts); end++) {
        bool is_read = reader->read(reader->context, starts[end], words, size);
        for (size_t i = 0; is_read && i < size / sizeof *words; i++)
            hash = hash_mix(hash, words[i]);
    }
    return hash | 1;
}

static void take(const struct gdb_jit_reader *reader, const struct entry *entry)
{
    if (entry->size >= sizeof(Elf64_Ehdr) && entry->size <= GDB_JIT_LARGEST_OBJECT)
        reader->take(reader->context, entry->object, entry->size);
}

static size_t place_among(const uint64_t known[GDB_JIT_REMEMBERED], uint64_t hash)
{
    size_t place = 0;
    while (place < GDB_JIT_REMEMBERED && known[place] != hash)
        place++;
    return place;
}

// New entries are at the front, so the walk ends at the first that is known.
static void take_front(struct gdb_jit_list *list, const struct gdb_jit_reader *reader, uint64_t at)
{
    uint64_t now[GDB_JIT_REMEMBERED] = {0};
    size_t count = 0, place = GDB_JIT_REMEMBERED;
    struct entry entry;
    for (int i = 0;
         at && i < MOST_ENTRIES && reader->read(reader->context, at, &entry, sizeof entry);
         i++, at = entry.next) {
        uint64_t hash = hash_of(reader, &entry);
        place = place_among(list->known, hash);
        if (place < GDB_JIT_REMEMBERED || place_among(now, hash) < GDB_JIT_REMEMBERED)
            break;
        take(reader, &entry);
        if (count < GDB_JIT_REMEMBERED)
            now[count++] = hash;
    }
    while (count < GDB_JIT_REMEMBERED && place < GDB_JIT_REMEMBERED)
        now[count++] = list->known[place++];
    memcpy(list->known, now, sizeof now);
}

void gdb_jit_take_new(struct gdb_jit_list *list, const struct gdb_jit_reader *reader)
{
    struct descriptor descriptor;
    struct entry entry;
    if (!reader->read(reader->context, list->descriptor, &descriptor, sizeof descriptor) ||
        descriptor.version != INTERFACE_VERSION)
        return;
    take_front(list, reader, descriptor.first_entry);
    // A compiler may also add to the end of its list.
    if (descriptor.action != ACTION_REGISTER || !descriptor.relevant_entry ||
        descriptor.relevant_entry == descriptor.first_entry ||
        !reader->read(reader->context, descriptor.relevant_entry, &entry, sizeof entry))
        return;
    uint64_t hash = hash_of(reader, &entry);
    if (hash != list->known_relevant)
        take(reader, &entry);
    list->known_relevant = hash;
}
