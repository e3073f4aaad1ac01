#include "symbols/die_names.h"

#include <dwarf.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/die_attributes.h"
#include "symbols/names.h"

// Moves `die` to its child that is or holds the entry at `offset`. Entries have no link to their
// parent, and dwarf_getscopes_die would visit every one in the unit.
static bool descend_towards(Dwarf_Die *die, Dwarf_Off offset)
{
    Dwarf_Die next;
    if (dwarf_child(die, &next) || dwarf_dieoffset(&next) > offset)
        return false;
    do
        *die = next;
    while (!dwarf_siblingof(die, &next) && dwarf_dieoffset(&next) <= offset);
    return true;
}

// What an entry adds to the names inside it, or NULL.
static const char *scope_name(Dwarf_Die *die)
{
    const char *name = die_text(die, DW_AT_name);
    switch (dwarf_tag(die)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return name ? name : "{lambda}";
    case DW_TAG_module:
    case DW_TAG_subprogram:
        return name;
    default:
        return NULL;
    }
}

// Takes `outer`, which may be NULL.
static char *nest(char *outer, const char *inner)
{
    char *name = NULL;
    if (!outer)
        return name_readable_as(inner, name_is_outlined(inner) ? NAMING_ANY : NAMING_NOT_INTEL);
    if (name_is_outlined(inner)) {
        char *outer_region = strstr(outer, " [OpenMP");
        if (outer_region)
            *outer_region = '\0';
        name = name_derived_from(outer, inner);
    } else {
        name = text_format("%s::%s", outer, inner);
    }
    free(outer);
    return name;
}

static char *qualified_name(Dwarf_Die *die)
{
    Dwarf_Die declaration = die_declaration(*die), scope;
    Dwarf_Off offset = dwarf_dieoffset(&declaration);
    if (!dwarf_diecu(&declaration, &scope, NULL, NULL))
        return NULL;
    char *name = NULL;
    while (dwarf_dieoffset(&scope) != offset && descend_towards(&scope, offset)) {
        const char *inner = scope_name(&scope);
        if (inner)
            name = nest(name, inner);
    }
    return name;
}

static int language_of_unit(Dwarf_Die die)
{
    Dwarf_Die unit;
    return dwarf_diecu(&die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

// After link-time optimisation only the declaration's unit knows the language. The units into which
// dwz moves shared declarations have none.
static int language_of(Dwarf_Die *die)
{
    int language = language_of_unit(die_declaration(*die));
    return language > 0 ? language : language_of_unit(*die);
}

bool die_is_c(Dwarf_Die *die)
{
    enum {
        LANG_C17 = 0x2c // older elfutils lack its name
    };
    int language = language_of(die);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANG_C17;
}

char *die_function_name(Dwarf_Die *die)
{
    const char *symbol = die_text(die, DW_AT_linkage_name);
    if (!symbol)
        symbol = die_text(die, DW_AT_MIPS_linkage_name);
    const char *name = die_text(die, DW_AT_name);
    int language = language_of(die);
    // An assembler describes each alias of a function alike, and the symbols tell the best one.
    if (language == DW_LANG_Mips_Assembler)
        return NULL;
    if (name && language == DW_LANG_Go)
        return name_readable_as(name, NAMING_GO);
    // flang gives every main program one symbol.
    if (symbol && (!name || (name_is_mangled(symbol) && strcmp(symbol, "_QQmain") != 0)))
        return name_readable(symbol);
    if (!name)
        return NULL;
    if (die_is_c(die))
        return name_readable_as(name, NAMING_C);
    return starts_with(name, "_Z") ? name_readable(name) : qualified_name(die);
}

char *die_source_path(Dwarf_Die *unit, const char *file)
{
    // A split unit has this from its skeleton.
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
    // libdw puts the folder of compilation before some names, even if it is relative.
    bool is_whole =
        file[0] == '/' || !folder || (starts_with(file, folder) && file[strlen(folder)] == '/');
    CLEANUP_FREE char *path = is_whole ? text_copy(file) : text_format("%s/%s", folder, file);
    // One header is reached through many "../".
    char *canonical = path[0] == '/' && strstr(path, "/.") ? realpath(path, NULL) : NULL;
    return canonical ? canonical : TAKE(path);
}
