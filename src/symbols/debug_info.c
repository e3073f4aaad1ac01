// An address is looked up in two steps: among the ranges of all compilation units, and then among
// those of that unit's scopes. A scope is a function or an inlined call, and leads to the scope
// that it was inlined into, so the innermost one gives the whole chain. The line comes from the
// unit's line table.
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
#include "symbols/dwarf_file.h"
#include "symbols/line_table.h"
#include "symbols/range_index.h"

// Units are indexed when first asked about, and scopes are named then too: a library's DWARF is far
// larger than the part that one run touches.

enum {
    NO_SCOPE = UINT32_MAX,
    MAX_NESTING = 1024, // against damaged files
};

struct scope {
    struct source_scope source;
    Dwarf_Die die;
    uint64_t outlined_at; // its entry, if it is declared nowhere
    uint32_t caller;
    bool described;
};

struct unit {
    Dwarf_Die die;     // has the addresses and lines
    Dwarf_Die entries; // the same, or its counterpart in a .dwo file
    bool indexed;
    ARRAY(struct scope) scopes;
    struct range_index scope_ranges;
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
    struct map text_by_source; // keyed by the address of libdw's file name, or of an entry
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
        array_deinit(&unit->scopes);
        line_table_deinit(&unit->lines);
        range_index_deinit(&unit->scope_ranges);
    }
    array_for_each (text, &info->texts)
        free(*text);
    array_deinit(&info->texts);
    array_deinit(&info->units);
    range_index_deinit(&info->unit_ranges);
    map_deinit(&info->text_by_source);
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

static void index_children(struct unit *unit, struct map *starts, Dwarf_Die *parent,
                           uint32_t caller, int depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die))
        return;
    do {
        int tag = dwarf_tag(&die);
        uint32_t inner = caller;
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
            inner = NO_SCOPE;
            bool is_inlined = tag == DW_TAG_inlined_subroutine;
            if (dwarf_hasattr(&die, DW_AT_declaration) || (is_inlined && caller == NO_SCOPE))
                continue;
            if ((is_inlined || !is_folded(starts, &die)) &&
                add_ranges(&unit->scope_ranges, &die, unit->scopes.count)) {
                inner = (uint32_t)unit->scopes.count;
                *array_push(&unit->scopes) =
                    (struct scope){.die = die, .caller = is_inlined ? caller : NO_SCOPE};
            }
        }
        index_children(unit, starts, &die, inner, depth + 1);
    } while (!dwarf_siblingof(&die, &die));
}

static void index_scopes(struct debug_info *info, struct unit *unit)
{
    CLEANUP_FREE char *cause = dwarf_file_entries(&info->file, &unit->die, &unit->entries);
    if (cause) {
        note_gap(info, text_format("its inlined calls are unknown: %s", cause));
        return;
    }
    CLEANUP(map_deinit) struct map starts = {0};
    index_children(unit, &starts, &unit->entries, NO_SCOPE, 0);
    range_index_sort(&unit->scope_ranges);
}

static void index_lines(struct debug_info *info, struct unit *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if (dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset))
        return;
    if (dwarf_getsrcfiles(&unit->die, &unit->files, NULL))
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
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(die_attribute(die, name, &attribute), &index) ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
        return NULL;
    return path_of(info, &unit, dwarf_filesrc(files, index, NULL, NULL));
}

struct source_position debug_info_declaration(struct debug_info *info, Dwarf_Die *die)
{
    return (struct source_position){.file = file_attribute(info, die, DW_AT_decl_file),
                                    .line = number_attribute(die, DW_AT_decl_line)};
}

static const char *name_of(struct debug_info *info, Dwarf_Die *die)
{
    // All inlined copies of a function share the entry that names it.
    Dwarf_Die origin;
    if (!dwarf_hasattr(die, DW_AT_abstract_origin) || !die_origin(die, &origin))
        origin = *die;
    char **name = text_for(info, origin.addr);
    if (!*name)
        *name = die_function_name(die);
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

static const struct source_scope *describe(struct debug_info *info, struct unit *unit,
                                           uint32_t index)
{
    if (index == NO_SCOPE)
        return NULL;
    struct scope *scope = &unit->scopes.items[index];
    if (!scope->described) {
        scope->described = true;
        scope->source = (struct source_scope){
            .caller = describe(info, unit, scope->caller),
            .name = name_of(info, &scope->die),
            .file = file_attribute(info, &scope->die, DW_AT_decl_file),
            .first_line = number_attribute(&scope->die, DW_AT_decl_line),
            .call_file = file_attribute(info, &scope->die, DW_AT_call_file),
            .call_line = number_attribute(&scope->die, DW_AT_call_line),
            .is_artificial = is_artificial(&scope->die),
            .is_c = die_is_c(&scope->die),
        };
        if (!scope->source.file)
            place_at_entry(info, unit, scope);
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
// functions' lines are meant, there is none.
static struct source_position line_at(struct debug_info *info, struct unit *unit,
                                      const struct source_scope *function, uint64_t address)
{
    const struct line_table *lines = &unit->lines;
    const struct indexed_range *first = line_table_sequence(lines, address);
    if (!first)
        return (struct source_position){0};
    struct source_position best = line_of(info, unit, line_table_row(lines, first, address));
    const struct indexed_range *twin = line_table_twin(lines, first);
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

struct source_position debug_info_find(struct debug_info *info, uint64_t address)
{
    if (!info->indexed)
        index_units(info);
    const struct indexed_range *range = range_index_find(&info->unit_ranges, address);
    if (!range)
        return (struct source_position){0};
    struct unit *unit = &info->units.items[range->value];
    if (!unit->indexed) {
        unit->indexed = true;
        index_lines(info, unit);
        index_scopes(info, unit);
    }
    range = range_index_find(&unit->scope_ranges, address);
    const struct source_scope *innermost = describe(info, unit, range ? range->value : NO_SCOPE);
    const struct scope *outermost = range ? &unit->scopes.items[range->value] : NULL;
    while (outermost && outermost->caller != NO_SCOPE)
        outermost = &unit->scopes.items[outermost->caller];

    // The entry of an OpenMP region stands for its directive, whatever was inlined there.
    if (outermost && outermost->outlined_at == address && outermost->source.file)
        return (struct source_position){&outermost->source, outermost->source.file,
                                        outermost->source.first_line};
    struct source_position position =
        line_at(info, unit, outermost ? &outermost->source : NULL, address);
    position.scope = innermost;
    return position;
}
