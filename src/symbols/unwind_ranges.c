#include "symbols/unwind_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "symbols/byte_cursor.h"

// libdw splits .eh_frame into entries, but leaves their addresses encoded.

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70
};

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

static void add_entry(struct range_index *index, const Dwarf_FDE *entry, uint8_t encoding,
                      uint64_t entry_address)
{
    struct byte_cursor cursor = {.at = entry->start, .end = entry->end};
    uint64_t start = 0, size = 0;
    if (!read_number(&cursor, encoding, &start) || !read_number(&cursor, encoding, &size))
        return;
    if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
        start += entry_address;
    else if (encoding & BASE_MASK)
        return;
    range_index_add(index, start, start + size, 0);
}

void unwind_ranges_read(const struct elf_file *file, struct range_index *index)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(file, ".eh_frame", &header), NULL);
    const unsigned char *identity = (const unsigned char *)elf_getident(file->elf, NULL);
    if (!data || !data->d_buf || !identity)
        return;
    CLEANUP(map_deinit) struct map encodings = {0}; // by the offset of a common entry
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next = 0; !dwarf_next_cfi(identity, data, true, at, &next, &entry);
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            *map_insert(&encodings, at, NULL) = address_encoding(&entry.cie);
            continue;
        }
        const uint64_t *encoding = map_find(&encodings, entry.fde.CIE_pointer);
        uint64_t address = header.sh_addr + (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf);
        if (encoding)
            add_entry(index, &entry.fde, (uint8_t)*encoding, address);
    }
    range_index_sort(index);
}
