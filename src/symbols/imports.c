#include "symbols/imports.h"

#include <limits.h>

#include "base/text.h"
#include "isa/machine_code.h"

enum {
    USUAL_STUB_SIZE = 16
};

// Its symbol is read only if it is asked for, since a run calls few of a library's imports.
struct import_relocation {
    uint64_t resolver; // or 0
    uint32_t symbol_section;
    uint32_t symbol;
};

void imports_deinit(struct imports *imports)
{
    array_deinit(&imports->sections);
    array_deinit(&imports->relocations);
    map_deinit(&imports->relocation_by_slot);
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

static void find_sections(struct imports *imports)
{
    imports->has_sections = true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(imports->file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
            !(header.sh_flags & SHF_EXECINSTR))
            continue;
        const char *name = elf_file_section_name(imports->file, &header);
        if (starts_with(name, ".plt") || strcmp(name, ".iplt") == 0)
            *array_push(&imports->sections) = (struct stub_section){
                header.sh_addr, header.sh_size, stub_size(imports->file, &header)};
    }
}

bool imports_find_stub(struct imports *imports, uint64_t address, struct import_stub *stub)
{
    if (!imports->has_sections)
        find_sections(imports);
    array_for_each (section, &imports->sections) {
        if (address - section->start >= section->size)
            continue;
        stub->start = address - (address - section->start) % section->stub_size;
        stub->end = stub->start + section->stub_size;
        uint8_t code[USUAL_STUB_SIZE];
        size_t got = elf_file_read_code(imports->file, stub->start, code, section->stub_size);
        stub->slot = machine_code_stub_slot(code, got, stub->start);
        return true;
    }
    return false;
}

// Most of a library's relocations only add its address. The linker puts those first, and counts
// them.
static int relative_relocations(const struct elf_file *file, const GElf_Shdr *section)
{
    uint64_t address, count;
    return elf_file_dynamic_value(file, DT_RELA, &address) && address == section->sh_addr &&
                   elf_file_dynamic_value(file, DT_RELACOUNT, &count) && count < INT_MAX
               ? (int)count
               : 0;
}

static void read_relocations(struct imports *imports, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = relative_relocations(imports->file, header); gelf_getrela(data, i, &relocation);
         i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        struct import_relocation import = {0};
        if (type == MACHINE_IRELATIVE)
            import.resolver = (uint64_t)relocation.r_addend;
        else if (type == MACHINE_JUMP_SLOT || type == MACHINE_GLOB_DAT)
            import = (struct import_relocation){.symbol_section = header->sh_link,
                                                .symbol = GELF_R_SYM(relocation.r_info)};
        else
            continue;
        *map_insert(&imports->relocation_by_slot, relocation.r_offset, NULL) =
            imports->relocations.count;
        *array_push(&imports->relocations) = import;
    }
}

static const char *symbol_of(const struct elf_file *file,
                             const struct import_relocation *relocation)
{
    Elf_Scn *section = elf_getscn(file->elf, relocation->symbol_section);
    GElf_Shdr header;
    GElf_Sym symbol;
    return relocation->symbol_section && gelf_getshdr(section, &header) &&
                   gelf_getsym(elf_getdata(section, NULL), (int)relocation->symbol, &symbol)
               ? elf_strptr(file->elf, header.sh_link, symbol.st_name)
               : NULL;
}

static void load_relocations(struct imports *imports)
{
    imports->has_relocations = true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(imports->file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        read_relocations(imports, section, &header);
        // Asking for one name reads them all, which must happen before the check below.
        symbol_of(imports->file, &(struct import_relocation){.symbol_section = header.sh_link});
    }
    if (!elf_file_is_intact(imports->file))
        map_deinit(&imports->relocation_by_slot);
}

struct import imports_find_slot(struct imports *imports, uint64_t slot)
{
    if (!imports->has_relocations)
        load_relocations(imports);
    const uint64_t *index = map_find(&imports->relocation_by_slot, slot);
    if (!index)
        return (struct import){0};
    const struct import_relocation *relocation = &imports->relocations.items[*index];
    return (struct import){symbol_of(imports->file, relocation), relocation->resolver};
}
