#include "symbols/unwind_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/byte_cursor.h"

// libdw splits .eh_frame into entries, but leaves their addresses encoded. A large library has a
// hundred thousand, so they are looked up one by one in the table of .eh_frame_hdr.

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70
};

// Both are relative to .eh_frame_hdr.
struct table_row {
    int32_t code;
    int32_t entry;
};

void unwind_ranges_deinit(struct unwind_ranges *ranges)
{
    map_deinit(&ranges->encodings);
    range_index_deinit(&ranges->all);
}

// False for the variable-length formats, which no toolchain uses for addresses.
static bool read_number(struct byte_cursor *cursor, uint8_t encoding, uint64_t *number)
{
    size_t size = 0;
    switch (encoding & FORMAT_MASK & ~DW_EH_PE_signed) {
    case DW_EH_PE_udata2:
        size = 2;
        break;
    case DW_EH_PE_udata4:
        size = 4;
        break;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
        size = 8;
        break;
    default:
        return false;
    }
    *number = cursor_fixed(cursor, size);
    if (encoding & DW_EH_PE_signed) {
        uint64_t sign = UINT64_C(1) << (8 * size - 1);
        *number = (*number ^ sign) - sign;
    }
    return !cursor->overran;
}

static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
        return DW_EH_PE_absptr;
    struct byte_cursor cursor = {.at = cie->augmentation_data,
                                 .end = cie->augmentation_data + cie->augmentation_data_size};
    for (const char *letter = cie->augmentation + 1; *letter && cursor.at < cursor.end; letter++) {
        if (!strchr("RPL", *letter))
            continue;
        uint8_t encoding = *cursor.at++;
        uint64_t personality = 0;
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P' && !read_number(&cursor, encoding, &personality))
            return DW_EH_PE_omit;
    }
    return DW_EH_PE_absptr;
}

static bool read_entry(const struct unwind_ranges *ranges, Dwarf_Off offset, Dwarf_Off *next,
                       Dwarf_CFI_Entry *entry)
{
    const unsigned char *identity = (const unsigned char *)elf_getident(ranges->file->elf, NULL);
    return identity && offset < ranges->entries->d_size &&
           !dwarf_next_cfi(identity, ranges->entries, true, offset, next, entry);
}

static uint8_t encoding_in(struct unwind_ranges *ranges, Dwarf_Off common_entry)
{
    bool added;
    uint64_t *encoding = map_insert(&ranges->encodings, common_entry, &added);
    Dwarf_CFI_Entry entry;
    if (added)
        *encoding =
            read_entry(ranges, common_entry, &(Dwarf_Off){0}, &entry) && dwarf_cfi_cie_p(&entry)
                ? address_encoding(&entry.cie)
                : DW_EH_PE_omit;
    return (uint8_t)*encoding;
}

static struct indexed_range range_of(struct unwind_ranges *ranges, const Dwarf_CFI_Entry *entry)
{
    if (dwarf_cfi_cie_p(entry))
        return (struct indexed_range){0};
    uint8_t encoding = encoding_in(ranges, entry->fde.CIE_pointer);
    struct byte_cursor cursor = {.at = entry->fde.start, .end = entry->fde.end};
    uint64_t start = 0, size = 0;
    if (!read_number(&cursor, encoding, &start) || !read_number(&cursor, encoding, &size))
        return (struct indexed_range){0};
    if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
        start += ranges->entries_address +
                 (uint64_t)(entry->fde.start - (uint8_t *)ranges->entries->d_buf);
    else if (encoding & BASE_MASK)
        return (struct indexed_range){0};
    return (struct indexed_range){.start = start, .end = start + size};
}

// A static program may have none, and a linker leaves it out if entries overlap.
static bool find_table(struct unwind_ranges *ranges)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(ranges->file, ".eh_frame_hdr", &header), NULL);
    if (!data || !data->d_buf)
        return false;
    const uint8_t *bytes = data->d_buf;
    struct byte_cursor cursor = {.at = bytes, .end = bytes + data->d_size};
    uint64_t version = cursor_fixed(&cursor, 1), pointer, count;
    uint8_t pointer_encoding = (uint8_t)cursor_fixed(&cursor, 1);
    uint8_t count_encoding = (uint8_t)cursor_fixed(&cursor, 1);
    if (version != 1 || cursor_fixed(&cursor, 1) != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        !read_number(&cursor, pointer_encoding, &pointer) ||
        !read_number(&cursor, count_encoding, &count) ||
        count > (size_t)(cursor.end - cursor.at) / sizeof(struct table_row))
        return false;
    ranges->table = cursor.at;
    ranges->table_count = count;
    ranges->table_base = header.sh_addr;
    return count;
}

static void read_all(struct unwind_ranges *ranges)
{
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0; read_entry(ranges, at, &at, &entry);) {
        struct indexed_range range = range_of(ranges, &entry);
        range_index_add(&ranges->all, range.start, range.end, 0);
    }
    range_index_sort(&ranges->all);
}

static void load(struct unwind_ranges *ranges)
{
    if (ranges->loaded)
        return;
    ranges->loaded = true;
    GElf_Shdr header;
    ranges->entries = elf_getdata(elf_file_section(ranges->file, ".eh_frame", &header), NULL);
    if (!ranges->entries || !ranges->entries->d_buf)
        return;
    ranges->entries_address = header.sh_addr;
    if (!find_table(ranges))
        read_all(ranges);
    if (!elf_file_is_intact(ranges->file)) {
        ranges->table_count = 0;
        range_index_deinit(&ranges->all);
    }
}

static struct table_row row_at(const struct unwind_ranges *ranges, size_t index)
{
    struct table_row row;
    memcpy(&row, ranges->table + index * sizeof row, sizeof row);
    return row;
}

static size_t rows_starting_by(const struct unwind_ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->table_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->table_base + (uint64_t)row_at(ranges, middle).code <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct indexed_range range_in_row(struct unwind_ranges *ranges, size_t index)
{
    uint64_t address = ranges->table_base + (uint64_t)row_at(ranges, index).entry;
    Dwarf_CFI_Entry entry;
    return read_entry(ranges, address - ranges->entries_address, &(Dwarf_Off){0}, &entry)
               ? range_of(ranges, &entry)
               : (struct indexed_range){0};
}

struct indexed_range unwind_ranges_find(struct unwind_ranges *ranges, uint64_t address)
{
    load(ranges);
    // A function with no code has an empty range, which may start where another does.
    struct indexed_range range = {0};
    for (size_t index = rows_starting_by(ranges, address); index > 0; index--) {
        range = range_in_row(ranges, index - 1);
        if (!range.start || range.start != range.end)
            break;
    }
    if (address >= range.start && address < range.end)
        return range;
    return *(range_index_find(&ranges->all, address) ?: &(const struct indexed_range){0});
}

uint64_t unwind_ranges_next_start(struct unwind_ranges *ranges, uint64_t address)
{
    load(ranges);
    size_t next = rows_starting_by(ranges, address);
    return next < ranges->table_count ? ranges->table_base + (uint64_t)row_at(ranges, next).code
                                      : range_index_next_start(&ranges->all, address);
}
