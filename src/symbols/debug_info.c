// An address is looked up in three steps: among the ranges of all compilation units, among those of
// that unit's functions, and among those of the calls that were inlined into that function. A scope
// is a function or an inlined call, and leads to the scope that it was inlined into, so the
// innermost one gives the whole chain. The line comes from the unit's line table.
//
// A linker may fold functions with the same code into one. The lines of each then remain at that
// one address, and with some linkers their scopes too. The first scope stands for all, and gets the
// sequence of lines that begins where it is declared.
#include "symbols/debug_info.h"

#include <dwarf.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "symbols/die_attributes.h"
#include "symbols/die_names.h"
#include "symbols/die_walk.h"
#include "symbols/dwarf_file.h"
#include "symbols/line_table.h"
#include "symbols/range_index.h"

// Units and functions are indexed when first asked about, and scopes are named then too: a
// library's DWARF is far larger than the part that one run touches.

enum {
    NO_SCOPE = UINT32_MAX
};

struct scope {
    struct source_scope source;
    Dwarf_Die die;
    uint64_t outlined_at; // its entry, if it is declared nowhere
    uint32_t caller;
    bool described;
};

struct unit_function {
    Dwarf_Die die;
    ARRAY(struct scope) scopes; // itself, then its inlined calls; empty until it is indexed
    struct range_index call_ranges;
};

struct unit {
    Dwarf_Die die;     // has the addresses and lines
    Dwarf_Die entries; // the same, or its counterpart in a .dwo file
    bool indexed;
    struct die_kinds kinds;
    ARRAY(struct unit_function) functions;
    struct range_index function_ranges;
    struct line_table lines;
    Dwarf_Files *files; // or NULL
};

struct debug_info {
    struct dwarf_file file;
    char *gap; // the first that was met
    bool indexed;
    ARRAY(struct unit) units;
    struct range_index unit_ranges;
    ARRAY(char *) texts;
    struct map text_by_source;          // keyed by the address of libdw's file name, or of an entry
    struct map files_by_unit;           // keyed by the address of libdw's unit
    ARRAY(struct source_scope) callees; // the functions that were inlined
    struct map callee_by_origin;        // keyed by the address of an entry
    struct die_nesting nesting;
};

struct error *debug_info_create(struct elf_file *file, struct debug_info **result)
{
    struct dwarf_file opened;
    TRY(dwarf_file_open(&opened, file));
    *result = memory_zeroed(1, sizeof **result);
    (*result)->file = opened;
    return NULL;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    array_for_each (unit, &info->units) {
        array_for_each (function, &unit->functions) {
            array_deinit(&function->scopes);
            range_index_deinit(&function->call_ranges);
        }
        array_deinit(&unit->functions);
        range_index_deinit(&unit->function_ranges);
        die_kinds_deinit(&unit->kinds);
        line_table_deinit(&unit->lines);
    }
    array_for_each (text, &info->texts)
        free(*text);
    array_deinit(&info->texts);
    array_deinit(&info->units);
    range_index_deinit(&info->unit_ranges);
    map_deinit(&info->text_by_source);
    map_deinit(&info->files_by_unit);
    array_deinit(&info->callees);
    map_deinit(&info->callee_by_origin);
    die_nesting_deinit(&info->nesting);
    dwarf_file_close(&info->file);
    free(info->gap);
    free(info);
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
    return info->file.dwarf;
}

const char *debug_info_gap(const struct debug_info *info)
{
    return info->gap;
}

// Takes `gap`.
static void note_gap(struct debug_info *info, char *gap)
{
    if (info->gap)
        free(gap);
    else
        info->gap = gap;
}

static void note_damage(struct debug_info *info, const char *cause)
{
    note_gap(info, text_format("some of its debug information cannot be read: %s", cause));
}

static bool add_ranges(struct range_index *index, Dwarf_Die *die, size_t value)
{
    size_t before = index->ranges.count;
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1) // linkers move discarded code to address 0 or 1
            range_index_add(index, start, end, (uint32_t)value);
    return index->ranges.count > before;
}

// Not from .debug_aranges, which clang leaves out.
static void index_units(struct debug_info *info)
{
    info->indexed = true;
    Dwarf_Die die;
    Dwarf_CU *unit = NULL;
    int status;
    while (!(status = dwarf_get_units(info->file.dwarf, unit, &unit, NULL, NULL, &die, NULL))) {
        if (!die.addr)
            note_damage(info, "its version of DWARF is unknown");
        else if (add_ranges(&info->unit_ranges, &die, info->units.count))
            array_push(&info->units)->die = die;
    }
    if (status < 0)
        note_damage(info, dwarf_errmsg(-1));
    range_index_sort(&info->unit_ranges);
}

// Whether a function that the walk has met before starts at the same address.
static bool is_folded(struct map *starts, Dwarf_Die *die)
{
    Dwarf_Addr base = 0, start = 0, end = 0;
    bool added = true;
    if (dwarf_ranges(die, 0, &base, &start, &end) > 0 && start < end)
        map_insert(starts, start, &added);
    return !added;
}

static void index_functions(struct debug_info *info, struct unit *unit)
{
    CLEANUP_FREE char *cause = dwarf_file_entries(&info->file, &unit->die, &unit->entries);
    if (cause) {
        note_gap(info, text_format("its inlined calls are unknown: %s", cause));
        return;
    }
    CLEANUP(map_deinit) struct map starts = {0};
    for (struct die_walk walk = die_walk_begin(&unit->kinds, &unit->entries); die_walk_next(&walk);)
        if (walk.kind.tag == DW_TAG_subprogram && walk.kind.has_code &&
            !is_folded(&starts, &walk.die) &&
            add_ranges(&unit->function_ranges, &walk.die, unit->functions.count))
            array_push(&unit->functions)->die = walk.die;
    range_index_sort(&unit->function_ranges);
}

static void index_calls(struct unit *unit, struct unit_function *function)
{
    *array_push(&function->scopes) = (struct scope){.die = function->die, .caller = NO_SCOPE};
    uint32_t scope_at_depth[DEEPEST_ENTRY + 1];
    scope_at_depth[0] = 0;
    for (struct die_walk walk = die_walk_begin(&unit->kinds, &function->die);
         die_walk_next(&walk);) {
        uint32_t caller = scope_at_depth[walk.depth - 1];
        bool is_call = walk.kind.tag == DW_TAG_inlined_subroutine;
        // A function inside this one is indexed by itself.
        scope_at_depth[walk.depth] =
            is_call || walk.kind.tag == DW_TAG_subprogram ? NO_SCOPE : caller;
        if (is_call && caller != NO_SCOPE && walk.kind.has_code &&
            add_ranges(&function->call_ranges, &walk.die, function->scopes.count)) {
            scope_at_depth[walk.depth] = (uint32_t)function->scopes.count;
            *array_push(&function->scopes) = (struct scope){.die = walk.die, .caller = caller};
        }
    }
    range_index_sort(&function->call_ranges);
}

static Dwarf_Files *files_of(struct debug_info *info, Dwarf_Die *unit)
{
    bool added;
    uint64_t *files = map_insert(&info->files_by_unit, (uintptr_t)unit->cu, &added);
    if (added)
        *files = (uintptr_t)dwarf_file_sources(&info->file, unit);
    return (Dwarf_Files *)(uintptr_t)*files;
}

static void index_lines(struct debug_info *info, struct unit *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if (dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset))
        return;
    unit->files = files_of(info, &unit->die);
    if (!unit->files)
        note_damage(info, dwarf_errmsg(-1));
    else if (!line_table_read(&unit->lines, info->file.lines, offset))
        note_damage(info, "a table of lines is damaged");
}

// The place for the text made from `source`; it holds NULL at first, and moves at the next call.
static char **text_for(struct debug_info *info, const void *source)
{
    bool added = false;
    uint64_t *index = map_insert(&info->text_by_source, (uintptr_t)source, &added);
    if (added) {
        *index = info->texts.count;
        array_push(&info->texts);
    }
    return &info->texts.items[*index];
}

static const char *path_of(struct debug_info *info, Dwarf_Die *unit, const char *file)
{
    if (!file)
        return NULL;
    char **path = text_for(info, file);
    if (!*path)
        *path = die_source_path(unit, file);
    return *path;
}

static uint32_t number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(die_attribute(die, name, &attribute), &number) ? 0 : (uint32_t)number;
}

// Unlike dwarf_decl_file, this knows call sites, and file 0 of DWARF 5.
static const char *file_attribute(struct debug_info *info, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Half version = 0;
    Dwarf_Die unit;
    if (dwarf_formudata(die_attribute(die, name, &attribute), &index) ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5))
        return NULL;
    return path_of(info, &unit, dwarf_filesrc(files_of(info, &unit), index, NULL, NULL));
}

struct source_position debug_info_declaration(struct debug_info *info, Dwarf_Die *die)
{
    return (struct source_position){.file = file_attribute(info, die, DW_AT_decl_file),
                                    .line = number_attribute(die, DW_AT_decl_line)};
}

static const char *name_of(struct debug_info *info, Dwarf_Die *die)
{
    // All copies of a function share the entry that names it.
    Dwarf_Die origin;
    if (!dwarf_hasattr(die, DW_AT_abstract_origin) || !die_origin(die, &origin))
        origin = *die;
    char **name = text_for(info, origin.addr);
    if (!*name)
        *name = die_function_name(&info->nesting, die);
    return *name;
}

// GCC marks lambdas and OpenMP bodies so too, though they hold what people wrote.
static bool is_artificial(Dwarf_Die *die)
{
    const char *name = die_text(die, DW_AT_name);
    Dwarf_Attribute mark;
    return die_attribute(die, DW_AT_artificial, &mark) && name && !strstr(name, "operator()") &&
           !strchr(name, '.');
}

static struct source_position line_of(struct debug_info *info, struct unit *unit,
                                      const struct line_row *row)
{
    const char *file = row->line ? dwarf_filesrc(unit->files, row->file, NULL, NULL) : NULL;
    return (struct source_position){.file = path_of(info, &unit->die, file),
                                    .line = file ? row->line : 0};
}

// What the compiler outlined, such as an OpenMP region, is declared nowhere, but starts somewhere.
static void place_at_entry(struct debug_info *info, struct unit *unit, struct scope *scope)
{
    Dwarf_Addr base, start, end;
    if (dwarf_ranges(&scope->die, 0, &base, &start, &end) <= 0)
        return;
    const struct indexed_range *sequence = line_table_sequence(&unit->lines, start);
    if (!sequence)
        return;
    struct source_position entry =
        line_of(info, unit, line_table_first_statement(&unit->lines, sequence, start));
    scope->outlined_at = start;
    scope->source.file = entry.file;
    scope->source.first_line = entry.line;
}

// What all copies of a function have in common.
static struct source_scope describe_function(struct debug_info *info, Dwarf_Die *die)
{
    return (struct source_scope){
        .name = name_of(info, die),
        .file = file_attribute(info, die, DW_AT_decl_file),
        .first_line = number_attribute(die, DW_AT_decl_line),
        .is_artificial = is_artificial(die),
        .is_c = die_is_c(die),
    };
}

static struct source_scope describe_call(struct debug_info *info, Dwarf_Die *die)
{
    Dwarf_Die origin;
    uint64_t key = (uintptr_t)(die_origin(die, &origin) ? origin.addr : die->addr);
    uint64_t *number = map_insert(&info->callee_by_origin, key, NULL);
    if (!*number) {
        *array_push(&info->callees) = describe_function(info, die);
        *number = info->callees.count;
    }
    struct source_scope call = info->callees.items[*number - 1];
    call.call_file = file_attribute(info, die, DW_AT_call_file);
    call.call_line = number_attribute(die, DW_AT_call_line);
    return call;
}

// Intrinsics are marked artificial, except after link-time optimisation.
static bool has_intrinsics(const char *file)
{
    const char *suffix = file ? strstr(file, "intrin.h") : NULL;
    return suffix && !suffix[strlen("intrin.h")];
}

static const struct source_scope *describe(struct debug_info *info, struct unit *unit,
                                           struct unit_function *function, uint32_t index)
{
    if (index == NO_SCOPE)
        return NULL;
    struct scope *scope = &function->scopes.items[index];
    if (!scope->described) {
        scope->described = true;
        scope->source = (index ? describe_call : describe_function)(info, &scope->die);
        scope->source.caller = describe(info, unit, function, scope->caller);
        if (!scope->source.file)
            place_at_entry(info, unit, scope);
        scope->source.is_artificial |= has_intrinsics(scope->source.file);
    }
    return &scope->source;
}

// How far after the declaration of `function` the sequence begins.
static uint32_t distance_from(struct debug_info *info, struct unit *unit,
                              const struct source_scope *function,
                              const struct indexed_range *sequence)
{
    struct source_position first =
        line_of(info, unit, line_table_first_statement(&unit->lines, sequence, sequence->start));
    bool follows = function && function->file && first.file &&
                   strcmp(first.file, function->file) == 0 && first.line >= function->first_line;
    return follows ? first.line - function->first_line : UINT32_MAX;
}

// `function` is the outermost scope, or NULL. Where it does not tell which of several folded
// functions' lines are meant, there is none. `*end` is lowered to where the line may change.
static struct source_position line_at(struct debug_info *info, struct unit *unit,
                                      const struct source_scope *function, uint64_t address,
                                      uint64_t *end)
{
    const struct line_table *lines = &unit->lines;
    const struct indexed_range *first = range_index_find_until(&lines->sequences, address, end);
    if (!first)
        return (struct source_position){0};
    const struct line_row *row = line_table_row(lines, first, address);
    struct source_position best = line_of(info, unit, row);
    const struct indexed_range *twin = line_table_twin(lines, first);
    *end = MIN_OF(*end, twin ? address : line_table_line_end(lines, first, row));
    uint32_t nearest = twin ? distance_from(info, unit, function, first) : 0;
    for (; twin; twin = line_table_twin(lines, twin)) {
        struct source_position at = line_of(info, unit, line_table_row(lines, twin, address));
        uint32_t distance = distance_from(info, unit, function, twin);
        if (distance < nearest)
            best = at;
        else if (distance == nearest && (at.file != best.file || at.line != best.line))
            best = (struct source_position){0};
        nearest = MIN_OF(nearest, distance);
    }
    return best;
}

static struct source_position find_in_unit(struct debug_info *info, struct unit *unit,
                                           uint64_t address, uint64_t *end)
{
    if (!unit->indexed) {
        unit->indexed = true;
        index_lines(info, unit);
        index_functions(info, unit);
    }
    const struct indexed_range *range =
        range_index_find_until(&unit->function_ranges, address, end);
    if (!range)
        return line_at(info, unit, NULL, address, end);
    struct unit_function *function = &unit->functions.items[range->value];
    if (!function->scopes.count)
        index_calls(unit, function);
    range = range_index_find_until(&function->call_ranges, address, end);
    const struct source_scope *innermost = describe(info, unit, function, range ? range->value : 0);
    const struct scope *outermost = function->scopes.items;

    // The entry of an OpenMP region stands for its directive, whatever was inlined there.
    if (outermost->outlined_at == address && outermost->source.file) {
        *end = address;
        return (struct source_position){.scope = &outermost->source,
                                        .file = outermost->source.file,
                                        .line = outermost->source.first_line};
    }
    struct source_position position = line_at(info, unit, &outermost->source, address, end);
    position.scope = innermost;
    return position;
}

struct source_position debug_info_find_until(struct debug_info *info, uint64_t address,
                                             uint64_t *end)
{
    if (!info->indexed)
        index_units(info);
    const struct indexed_range *range = range_index_find_until(&info->unit_ranges, address, end);
    return range ? find_in_unit(info, &info->units.items[range->value], address, end)
                 : (struct source_position){0};
}

struct source_position debug_info_find(struct debug_info *info, uint64_t address)
{
    return debug_info_find_until(info, address, &(uint64_t){0});
}
