#include "symbols/die_names.h"

#include <dwarf.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/die_attributes.h"
#include "symbols/die_walk.h"
#include "symbols/names.h"

void die_nesting_deinit(struct die_nesting *nesting)
{
    array_for_each (index, &nesting->units)
        range_index_deinit(index);
    array_deinit(&nesting->units);
    map_deinit(&nesting->number_by_unit);
}

static bool may_qualify(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_subprogram;
}

// A range starts one byte after its entry, which is thus not inside itself. Its value is the depth.
static void index_nesting(struct range_index *index, Dwarf_Die *unit)
{
    CLEANUP(die_kinds_deinit) struct die_kinds kinds = {0};
    size_t open[DEEPEST_ENTRY], open_count = 0;
    for (struct die_walk walk = die_walk_begin(&kinds, unit); die_walk_next(&walk);) {
        while (open_count && index->ranges.items[open[open_count - 1]].value >= walk.depth)
            index->ranges.items[open[--open_count]].end = (uintptr_t)walk.die.addr;
        if (walk.kind.has_children && may_qualify(walk.kind.tag)) {
            open[open_count++] = index->ranges.count;
            range_index_add(index, (uintptr_t)walk.die.addr + 1, UINT64_MAX, walk.depth);
        }
    }
    range_index_sort(index);
}

// Entries have no link to their parent.
static const struct range_index *nesting_of_unit(struct die_nesting *nesting, Dwarf_Die *unit)
{
    uint64_t *number = map_insert(&nesting->number_by_unit, (uintptr_t)unit->cu, NULL);
    if (!*number) {
        index_nesting(array_push(&nesting->units), unit);
        *number = nesting->units.count;
    }
    return &nesting->units.items[*number - 1];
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

// `around` is the range of the entry that holds `die`, or NULL.
static char *name_inside(const struct range_index *index, const struct indexed_range *around,
                         Dwarf_Die *die)
{
    char *outer = around ? name_inside(index, range_index_enclosing(index, around),
                                       &(Dwarf_Die){.addr = (void *)(uintptr_t)(around->start - 1),
                                                    .cu = die->cu})
                         : NULL;
    const char *inner = scope_name(die);
    return inner ? nest(outer, inner) : outer;
}

static char *qualified_name(struct die_nesting *nesting, Dwarf_Die *die)
{
    Dwarf_Die declaration = die_declaration(*die), unit;
    if (!dwarf_diecu(&declaration, &unit, NULL, NULL))
        return NULL;
    const struct range_index *index = nesting_of_unit(nesting, &unit);
    return name_inside(index, range_index_find(index, (uintptr_t)declaration.addr), &declaration);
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

char *die_function_name(struct die_nesting *nesting, Dwarf_Die *die)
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
    return starts_with(name, "_Z") ? name_readable(name) : qualified_name(nesting, die);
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
