#include "symbols/die_names.h"

#include <dwarf.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/names.h"

// Damaged entries can refer to each other in a ring.
enum {
    MAX_REFERENCES = 16
};

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

// The entry that stands where the source declares the function.
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MAX_REFERENCES; i++) {
        Dwarf_Attribute link;
        Dwarf_Die next;
        if (!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
            !dwarf_attr(&die, DW_AT_specification, &link))
            break;
        if (!dwarf_formref_die(&link, &next))
            break;
        die = next;
    }
    return die;
}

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
    const char *name = dwarf_diename(die);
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
        return name_readable(inner);
    if (strstr(inner, "._omp_fn.")) {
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
    Dwarf_Die declaration = declaration_of(*die), scope;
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

bool die_is_c(Dwarf_Die *die)
{
    Dwarf_Die declaration = declaration_of(*die), unit;
    if (!dwarf_diecu(&declaration, &unit, NULL, NULL))
        return true;
    int language = dwarf_srclang(&unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == DW_LANG_Mips_Assembler;
}

char *die_function_name(Dwarf_Die *die)
{
    const char *symbol = text_attribute(die, DW_AT_linkage_name);
    if (!symbol)
        symbol = text_attribute(die, DW_AT_MIPS_linkage_name);
    const char *name = dwarf_diename(die);
    if (symbol && (!name || !strncmp(symbol, "_Z", 2)))
        return name_readable(symbol);
    if (!name)
        return NULL;
    return die_is_c(die) || !strncmp(name, "_Z", 2) ? name_readable(name) : qualified_name(die);
}

char *die_source_path(Dwarf_Die *unit, const char *file)
{
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    // libdw puts the folder of compilation before some names, even if it is relative.
    bool is_whole =
        file[0] == '/' || !folder || (starts_with(file, folder) && file[strlen(folder)] == '/');
    CLEANUP_FREE char *path = is_whole ? text_copy(file) : text_format("%s/%s", folder, file);
    // One header is reached through many "../".
    char *canonical = path[0] == '/' && strstr(path, "/.") ? realpath(path, NULL) : NULL;
    return canonical ? canonical : TAKE(path);
}
