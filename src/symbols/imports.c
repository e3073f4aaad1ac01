#include "symbols/imports.h"

#include "base/text.h"
#include "isa/machine_code.h"

enum {
    USUAL_STUB_SIZE = 16
};

void imports_deinit(struct imports *imports)
{
    array_deinit(&imports->entries);
    map_deinit(&imports->entry_by_slot);
}

static uint64_t stub_size(const struct elf_file *file, const GElf_Shdr *section)
{
    // Stubs without lazy binding are half as long, and not every linker records that.
    uint8_t code[USUAL_STUB_SIZE];
    size_t half = USUAL_STUB_SIZE / 2;
    bool two_stubs = elf_file_read_code(file, section->sh_addr, code, sizeof code) == sizeof code &&
                     machine_code_is_short_stub(code, half) &&
                     machine_code_is_short_stub(code + half, half);
    return two_stubs || section->sh_size == half ? half : USUAL_STUB_SIZE;
}

bool imports_find_stub(const struct imports *imports, uint64_t address, struct import_stub *stub)
{
    GElf_Shdr section;
    if (!elf_file_code_section(imports->file, address, &section))
        return false;
    const char *name = elf_file_section_name(imports->file, &section);
    if (!starts_with(name, ".plt") && strcmp(name, ".iplt") != 0)
        return false;
    uint64_t size = stub_size(imports->file, &section);
    stub->start = address - (address - section.sh_addr) % size;
    stub->end = stub->start + size;
    uint8_t code[USUAL_STUB_SIZE];
    size_t got = elf_file_read_code(imports->file, stub->start, code, size);
    stub->slot = machine_code_stub_slot(code, got, stub->start);
    return true;
}

static void read_relocations(struct imports *imports, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf *elf = imports->file->elf;
    Elf_Scn *symbol_section = elf_getscn(elf, header->sh_link);
    GElf_Shdr symbol_header = {0};
    gelf_getshdr(symbol_section, &symbol_header);
    Elf_Data *symbols = elf_getdata(symbol_section, NULL);
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        struct import import = {0};
        GElf_Sym symbol;
        if (type == MACHINE_IRELATIVE)
            import.resolver = (uint64_t)relocation.r_addend;
        else if ((type == MACHINE_JUMP_SLOT || type == MACHINE_GLOB_DAT) &&
                 gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
            import.symbol = elf_strptr(elf, symbol_header.sh_link, symbol.st_name);
        else
            continue;
        *map_insert(&imports->entry_by_slot, relocation.r_offset, NULL) = imports->entries.count;
        *array_push(&imports->entries) = import;
    }
}

static void load(struct imports *imports)
{
    imports->loaded = true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(imports->file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC))
            read_relocations(imports, section, &header);
    }
    if (!elf_file_is_intact(imports->file))
        imports_deinit(imports);
}

struct import imports_find_slot(struct imports *imports, uint64_t slot)
{
    if (!imports->loaded)
        load(imports);
    const uint64_t *index = map_find(&imports->entry_by_slot, slot);
    return index ? imports->entries.items[*index] : (struct import){0};
}
