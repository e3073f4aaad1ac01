// An address is looked up in two steps: among the ranges of all compilation units, and then among
// those of that unit's scopes. A scope is a function or an inlined call, and leads to the scope
// that it was inlined into, so the innermost one gives the whole chain. The line comes from the
// unit's line table.
#include "symbols/debug_info.h"

#include <dwarf.h>

#include "base/map.h"
#include "symbols/die_names.h"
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

// A function that the linker dropped. Its line rows remain, from address 0 to `end`.
struct dropped {
    Dwarf_Die die;
    uint64_t end;
};

struct unit {
    Dwarf_Die die;     // has the addresses and lines
    Dwarf_Die entries; // the same, or its counterpart in a .dwo file
    bool indexed;
    ARRAY(struct scope) scopes;
    struct range_index scope_ranges;
    ARRAY(struct dropped) dropped;
    uint64_t dropped_end; // of the longest
};

struct debug_info {
    Dwarf *dwarf;
    bool indexed;
    ARRAY(struct unit) units;
    struct range_index unit_ranges;
    ARRAY(char *) texts;
    struct map text_by_source; // keyed by the address of libdw's file name, or of an entry
};

struct debug_info *debug_info_create(const struct elf_file *file)
{
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (!dwarf || !elf_file_is_intact(file)) {
        dwarf_end(dwarf);
        return NULL;
    }
    struct debug_info *info = memory_zeroed(1, sizeof *info);
    info->dwarf = dwarf;
    return info;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    array_for_each (unit, &info->units) {
        array_deinit(&unit->scopes);
        array_deinit(&unit->dropped);
        range_index_deinit(&unit->scope_ranges);
    }
    array_for_each (text, &info->texts)
        free(*text);
    array_deinit(&info->texts);
    array_deinit(&info->units);
    range_index_deinit(&info->unit_ranges);
    map_deinit(&info->text_by_source);
    dwarf_end(info->dwarf);
    free(info);
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
    return info->dwarf;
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
    for (Dwarf_CU *unit = NULL; !dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL);)
        if (die.addr && add_ranges(&info->unit_ranges, &die, info->units.count))
            array_push(&info->units)->die = die;
    range_index_sort(&info->unit_ranges);
}

static void note_if_dropped(struct unit *unit, Dwarf_Die *die)
{
    Dwarf_Addr base = 0, start = 0, end = 0;
    if (dwarf_ranges(die, 0, &base, &start, &end) <= 0 || start > 1)
        return;
    *array_push(&unit->dropped) = (struct dropped){*die, end};
    unit->dropped_end = MAX_OF(unit->dropped_end, end);
}

static void index_children(struct unit *unit, Dwarf_Die *parent, uint32_t caller, int depth)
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
            if (add_ranges(&unit->scope_ranges, &die, unit->scopes.count)) {
                inner = (uint32_t)unit->scopes.count;
                *array_push(&unit->scopes) =
                    (struct scope){.die = die, .caller = is_inlined ? caller : NO_SCOPE};
            } else if (!is_inlined) {
                note_if_dropped(unit, &die);
            }
        }
        index_children(unit, &die, inner, depth + 1);
    } while (!dwarf_siblingof(&die, &die));
}

static void index_scopes(struct unit *unit)
{
    unit->indexed = true;
    uint8_t type = 0;
    if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &unit->entries, NULL, NULL, NULL) ||
        type != DW_UT_skeleton || !unit->entries.addr)
        unit->entries = unit->die;
    index_children(unit, &unit->entries, NO_SCOPE, 0);
    range_index_sort(&unit->scope_ranges);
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
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0
                                                                                 : (uint32_t)number;
}

// Unlike dwarf_decl_file, this knows call sites, and file 0 of DWARF 5.
static const char *file_attribute(struct debug_info *info, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Half version = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) ||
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
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &link), &origin))
        origin = *die;
    char **name = text_for(info, origin.addr);
    if (!*name)
        *name = die_function_name(&origin);
    return *name;
}

// GCC marks lambdas and OpenMP bodies so too, though they hold what people wrote.
static bool is_artificial(Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    return dwarf_hasattr_integrate(die, DW_AT_artificial) && name && !strstr(name, "operator()") &&
           !strchr(name, '.');
}

static struct source_position line_of(struct debug_info *info, struct unit *unit, Dwarf_Line *row)
{
    int line = 0;
    if (!row || dwarf_lineno(row, &line) || line <= 0)
        return (struct source_position){0};
    return (struct source_position){
        .file = path_of(info, &unit->die, dwarf_linesrc(row, NULL, NULL)),
        .line = (uint32_t)line,
    };
}

static size_t count_rows_before(Dwarf_Lines *rows, size_t count, uint64_t address)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        Dwarf_Addr at;
        if (!dwarf_lineaddr(dwarf_onesrcline(rows, middle), &at) && at < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Of several rows at one address, libdw gives the last.
static Dwarf_Line *first_statement_at(struct unit *unit, uint64_t address)
{
    Dwarf_Lines *rows;
    Dwarf_Addr at;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &rows, &count))
        return NULL;
    for (size_t low = count_rows_before(rows, count, address); low < count; low++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, low);
        bool begins = false, ends = false;
        if (dwarf_lineaddr(row, &at) || at != address)
            break;
        if (!dwarf_linebeginstatement(row, &begins) && !dwarf_lineendsequence(row, &ends) &&
            begins && !ends)
            return row;
    }
    return dwarf_getsrc_die(&unit->die, address);
}

// What the compiler outlined, such as an OpenMP region, is declared nowhere, but starts somewhere.
static void place_at_entry(struct debug_info *info, struct unit *unit, struct scope *scope)
{
    Dwarf_Addr base, start, end;
    if (dwarf_ranges(&scope->die, 0, &base, &start, &end) <= 0)
        return;
    struct source_position entry = line_of(info, unit, first_statement_at(unit, start));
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

// The line is in the scope's file, and no dropped function that reaches `address` begins nearer.
static bool is_line_of(struct debug_info *info, struct unit *unit, const struct source_scope *scope,
                       struct source_position at, uint64_t address)
{
    if (!at.file || !scope->file || strcmp(at.file, scope->file) != 0 ||
        at.line < scope->first_line)
        return false;
    array_for_each (dropped, &unit->dropped) {
        uint32_t line =
            dropped->end < address ? 0 : number_attribute(&dropped->die, DW_AT_decl_line);
        if (line > scope->first_line && line <= at.line &&
            strcmp(file_attribute(info, &dropped->die, DW_AT_decl_file) ?: "", at.file) == 0)
            return false;
    }
    return true;
}

// libdw sorts a unit's rows by address and forgets their sequences, so a dropped function's mingle
// with those of the code that lies low in a position-independent file.
static struct source_position line_among_dropped(struct debug_info *info, struct unit *unit,
                                                 const struct range *range, uint64_t address)
{
    const struct source_scope *scope = describe(info, unit, range->value);
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &rows, &count))
        return (struct source_position){0};
    size_t first = count_rows_before(rows, count, range->start);
    for (size_t next = count_rows_before(rows, count, address + 1); next > first; next--) {
        Dwarf_Line *row = dwarf_onesrcline(rows, next - 1);
        struct source_position at = line_of(info, unit, row);
        bool ends = false;
        if (!dwarf_lineendsequence(row, &ends) && !ends &&
            is_line_of(info, unit, scope, at, range->start))
            return at;
    }
    return (struct source_position){0};
}

struct source_position debug_info_find(struct debug_info *info, uint64_t address)
{
    struct source_position position = {0};
    if (!info->indexed)
        index_units(info);
    const struct range *range = range_index_find(&info->unit_ranges, address);
    if (!range)
        return position;
    struct unit *unit = &info->units.items[range->value];
    if (!unit->indexed)
        index_scopes(unit);
    range = range_index_find(&unit->scope_ranges, address);
    position = range && range->start <= unit->dropped_end
                   ? line_among_dropped(info, unit, range, address)
                   : line_of(info, unit, dwarf_getsrc_die(&unit->die, address));
    position.scope = describe(info, unit, range ? range->value : NO_SCOPE);

    // The entry of an OpenMP region stands for its directive, whatever was inlined there.
    const struct scope *outermost = range ? &unit->scopes.items[range->value] : NULL;
    while (outermost && outermost->caller != NO_SCOPE)
        outermost = &unit->scopes.items[outermost->caller];
    if (outermost && outermost->outlined_at == address && outermost->source.file)
        return (struct source_position){&outermost->source, outermost->source.file,
                                        outermost->source.first_line};
    return position;
}
