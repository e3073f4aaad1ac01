// Names and sizes come from the symbol table. DWARF has no index of variables by address, so its
// units are walked in turn, and only as far as is needed.
#include "symbols/variables.h"

#include <dwarf.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "base/text.h"
#include "symbols/die_walk.h"
#include "symbols/elf_provider.h"
#include "symbols/module_parts.h"
#include "symbols/names.h"

enum {
    MOST_WALKED_BYTES = 16 << 20,
};

struct variables {
    Elf *symbol_file;
    Elf_Data *symbols;
    size_t string_section;
    struct map symbol_by_address;
    Dwarf_CU *last_unit;
    bool has_walked_all;
    ARRAY(Dwarf_Die) entries;
    struct map entry_by_key;
};

void variables_destroy(struct variables *variables)
{
    if (!variables)
        return;
    map_deinit(&variables->symbol_by_address);
    map_deinit(&variables->entry_by_key);
    array_deinit(&variables->entries);
    free(variables);
}

// Of several names for one variable, the first that is longest in memory is kept.
static bool read_symbols(struct variables *variables, const struct elf_file *file, uint32_t type)
{
    GElf_Shdr header;
    GElf_Sym symbol, known;
    Elf_Data *data = file ? elf_getdata(elf_file_section_of_type(file, type, &header), NULL) : NULL;
    if (!data || !elf_strptr(file->elf, header.sh_link, 0) || !elf_file_is_intact(file))
        return false;
    variables->symbol_file = file->elf;
    variables->symbols = data;
    variables->string_section = header.sh_link;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF)
            continue;
        uint64_t *number = map_insert(&variables->symbol_by_address, symbol.st_value, NULL);
        if (!*number || (gelf_getsym(data, (int)*number, &known) && known.st_size < symbol.st_size))
            *number = (uint64_t)i;
    }
    return true;
}

static bool static_address(Dwarf_Die *die, Dwarf_Addr *address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    Dwarf_Die member;
    size_t count = 0;
    if (dwarf_tag(die) == DW_TAG_common_block && !dwarf_child(die, &member))
        die = &member;
    if (!dwarf_attr(die, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) || count != 1)
        return false;
    *address = operations->number;
    return operations->atom == DW_OP_addr ||
           (operations->atom == DW_OP_addrx &&
            !dwarf_getlocation_attr(&location, operations, &indexed) &&
            !dwarf_formaddr(&indexed, address));
}

// gfortran may give a common block no address, and then its symbol's name stands for that.
static bool key_of(Dwarf_Die *die, uint64_t *key)
{
    Dwarf_Attribute attribute;
    if (static_address(die, key))
        return true;
    const char *symbol = dwarf_tag(die) == DW_TAG_common_block
                             ? dwarf_formstring(dwarf_attr(die, DW_AT_linkage_name, &attribute))
                             : NULL;
    *key = symbol ? map_key_of_text(symbol) : 0;
    return symbol != NULL;
}

static void walk_unit(struct variables *variables, Dwarf_Die *unit)
{
    CLEANUP(die_kinds_deinit) struct die_kinds kinds = {0};
    unsigned deepest = DEEPEST_ENTRY; // what lies below this is inside a type or an inlined call
    for (struct die_walk walk = die_walk_begin(&kinds, unit); die_walk_next(&walk);) {
        if (walk.depth > deepest)
            continue;
        int tag = walk.kind.tag;
        bool holds_variables = tag == DW_TAG_namespace || tag == DW_TAG_module ||
                               tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
        deepest = holds_variables ? DEEPEST_ENTRY : walk.depth;
        uint64_t key = 0;
        if (((tag == DW_TAG_variable && walk.kind.has_expression) || tag == DW_TAG_common_block) &&
            key_of(&walk.die, &key) && !map_find(&variables->entry_by_key, key)) {
            *map_insert(&variables->entry_by_key, key, NULL) = variables->entries.count;
            *array_push(&variables->entries) = walk.die;
        }
    }
}

static Dwarf_Die *entry_at(struct variables *variables, Dwarf *dwarf, uint64_t address,
                           const char *symbol)
{
    const uint64_t *index;
    while (!(index = map_find(&variables->entry_by_key, address)
                         ?: map_find(&variables->entry_by_key, map_key_of_text(symbol))) &&
           !variables->has_walked_all) {
        Dwarf_Die unit;
        variables->has_walked_all =
            dwarf_get_units(dwarf, variables->last_unit, &variables->last_unit, NULL, NULL, &unit,
                            NULL) ||
            !unit.addr || dwarf_dieoffset(&unit) > MOST_WALKED_BYTES;
        if (!variables->has_walked_all)
            walk_unit(variables, &unit);
    }
    return index ? &variables->entries.items[*index] : NULL;
}

static void add_definition(struct module *module, uint64_t address, const char *symbol,
                           struct variable *variable)
{
    struct debug_info *info = module->wants_lines ? elf_provider_debug_info(module) : NULL;
    Dwarf_Die *die =
        info ? entry_at(module->variables, debug_info_dwarf(info), address, symbol) : NULL;
    if (!die)
        return;
    struct source_position position = debug_info_declaration(info, die);
    variable->file = position.file;
    variable->line = position.line;
    if (dwarf_tag(die) != DW_TAG_common_block)
        return;
    const char *name = dwarf_diename(die);
    free(variable->name);
    variable->name = text_format("/%s/", name && !starts_with(name, "__BLNK") ? name : "");
}

bool module_variable(struct module *module, uint64_t address, struct variable *variable)
{
    if (!module->variables) {
        module->variables = memory_zeroed(1, sizeof *module->variables);
        if (!read_symbols(module->variables, module->file, SHT_SYMTAB))
            read_symbols(module->variables, module->file, SHT_DYNSYM);
    }
    const struct variables *variables = module->variables;
    const uint64_t *number = map_find(&variables->symbol_by_address, address);
    GElf_Sym symbol;
    if (!number || !gelf_getsym(variables->symbols, (int)*number, &symbol))
        return false;
    const char *name =
        elf_strptr(variables->symbol_file, variables->string_section, symbol.st_name);
    if (!name || !*name)
        return false;
    *variable = (struct variable){.name = name_readable(name), .size = symbol.st_size};
    add_definition(module, address, name, variable);
    return true;
}
