// An address belongs to the first of these that holds it: a symbol with a size, a stub of the PLT,
// a range of the unwind tables, or the code from a label up to the next function. The unwind tables
// survive stripping, so a function with no symbol is still told from its neighbours, and is named
// by its module and offset. Functions are made when they are first asked for.
#include "symbols/functions.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "symbols/compressed.h"
#include "symbols/imports.h"
#include "symbols/names.h"
#include "symbols/range_index.h"
#include "symbols/unwind_ranges.h"

struct symbol_table {
    Elf *elf;
    Elf_Data *symbols;
    size_t string_section;
    uint32_t first_number;
};

struct functions {
    const struct elf_file *file;
    const char *module_name;
    struct elf_file *mini_debug_info;
    struct error *problem;
    // Symbols are numbered through both. MiniDebugInfo leaves out those that the file exports.
    struct symbol_table tables[2];
    size_t table_count;
    uint32_t symbol_count;
    bool has_local_symbols;
    uint64_t go_start; // Go's linker puts all of a file's Go code together
    uint64_t go_end;
    struct range_index sized;  // values are symbol numbers
    struct range_index labels; // symbols without a size, as assembly code has them
    struct unwind_ranges unwound;
    struct imports imports;
    ARRAY(struct function *) known;
    struct map known_by_start;
    // Instructions are mostly asked about in order.
    const struct function *last;
    struct function last_stretch; // from the last address to the next function's start
};

static const char *name_in(const struct symbol_table *table, const GElf_Sym *symbol)
{
    return elf_strptr(table->elf, table->string_section, symbol->st_name) ?: "";
}

static bool is_code_label(const struct symbol_table *table, const GElf_Sym *symbol)
{
    const char *name = name_in(table, symbol);
    GElf_Shdr section;
    // AArch64 marks stretches of code and data with "$x" and "$d".
    return *name && *name != '$' &&
           gelf_getshdr(elf_getscn(table->elf, symbol->st_shndx), &section) &&
           (section.sh_flags & SHF_EXECINSTR);
}

static void note_go_bounds(struct functions *functions, const char *name, uint64_t address)
{
    if (!strcmp(name, "runtime.text"))
        functions->go_start = address;
    else if (!strcmp(name, "runtime.etext"))
        functions->go_end = address;
}

static void index_symbols(struct functions *functions, const struct symbol_table *table)
{
    GElf_Sym symbol;
    GElf_Shdr header;
    bool has_go = elf_file_section(functions->file, ".go.buildinfo", &header);
    for (int i = 0; gelf_getsym(table->symbols, i, &symbol); i++) {
        uint32_t number = functions->symbol_count++;
        int type = GELF_ST_TYPE(symbol.st_info);
        bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
        if (has_go)
            note_go_bounds(functions, name_in(table, &symbol), symbol.st_value);
        if (symbol.st_shndx == SHN_UNDEF || (!is_function && type != STT_NOTYPE))
            continue;
        if (is_function && symbol.st_size)
            range_index_add(&functions->sized, symbol.st_value, symbol.st_value + symbol.st_size,
                            number);
        else if (is_code_label(table, &symbol))
            range_index_add(&functions->labels, symbol.st_value, symbol.st_value + 1, number);
    }
}

// Intel Fortran gives each module a symbol "NAME._", and its main program calls the other.
static bool shows_intel_fortran(const Elf_Data *names)
{
    static const char module[] = "._", call[] = "for_set_reentrancy";
    return names && names->d_buf &&
           (memmem(names->d_buf, names->d_size, module, sizeof module) ||
            memmem(names->d_buf, names->d_size, call, sizeof call));
}

static bool read_symbols(struct functions *functions, const struct elf_file *file, uint32_t type)
{
    GElf_Shdr header;
    Elf_Data *data = file ? elf_getdata(elf_file_section_of_type(file, type, &header), NULL) : NULL;
    // Asking for one name reads them all.
    if (!data || !elf_strptr(file->elf, header.sh_link, 0) || !elf_file_is_intact(file))
        return false;
    struct symbol_table *table = &functions->tables[functions->table_count++];
    *table = (struct symbol_table){file->elf, data, header.sh_link, functions->symbol_count};
    index_symbols(functions, table);
    return true;
}

// Few symbols look like Intel's, so the file is searched only for those.
static enum naming naming_of(const struct functions *functions, const struct function *function)
{
    if (function->start >= functions->go_start && function->start < functions->go_end)
        return NAMING_GO;
    const struct symbol_table *table = &functions->tables[0];
    bool is_intel =
        !name_is_mangled(function->symbol) && strstr(function->symbol, "_mp_") &&
        shows_intel_fortran(elf_getdata(elf_getscn(table->elf, table->string_section), NULL));
    return is_intel ? NAMING_ANY : NAMING_NOT_INTEL;
}

struct functions *functions_create(const struct elf_file *file, const struct elf_file *debug_file,
                                   const char *module_name)
{
    struct functions *functions = memory_zeroed(1, sizeof *functions);
    functions->file = functions->imports.file = functions->unwound.file = file;
    functions->module_name = module_name;
    functions->has_local_symbols = read_symbols(functions, debug_file, SHT_SYMTAB) ||
                                   read_symbols(functions, file, SHT_SYMTAB);
    if (!functions->has_local_symbols) {
        functions->problem = mini_debug_info_open(file, &functions->mini_debug_info);
        read_symbols(functions, functions->mini_debug_info, SHT_SYMTAB);
        read_symbols(functions, file, SHT_DYNSYM);
    }
    range_index_sort(&functions->sized);
    range_index_sort(&functions->labels);
    return functions;
}

const char *functions_problem(const struct functions *functions)
{
    return functions->problem ? functions->problem->message : NULL;
}

void functions_destroy(struct functions *functions)
{
    if (!functions)
        return;
    array_for_each (function, &functions->known) {
        free((*function)->name);
        free(*function);
    }
    array_deinit(&functions->known);
    map_deinit(&functions->known_by_start);
    imports_deinit(&functions->imports);
    range_index_deinit(&functions->sized);
    range_index_deinit(&functions->labels);
    unwind_ranges_deinit(&functions->unwound);
    elf_file_close(functions->mini_debug_info);
    error_destroy(functions->problem);
    free(functions);
}

// Of several names for one function, the public one: malloc, not __libc_malloc. Lower is better.
static size_t obscurity(const char *name, const GElf_Sym *symbol)
{
    bool is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
    bool is_weak = GELF_ST_BIND(symbol->st_info) == STB_WEAK;
    const char *version = strchr(name, '@');
    bool is_outdated = version && version[1] != '@';
    size_t rank = 8 * is_outdated + 4 * is_local + 2 * (name[0] == '_') + is_weak;
    return rank << 16 | MIN_OF(strcspn(name, "@"), UINT16_MAX);
}

static const char *best_alias(const struct functions *functions, const struct range_index *index,
                              const struct indexed_range *range)
{
    const char *best = NULL;
    size_t lowest = SIZE_MAX;
    for (uint64_t start = range->start; range && range->start == start;
         range = range_index_enclosing(index, range)) {
        const struct symbol_table *table = &functions->tables[functions->table_count - 1];
        if (range->value < table->first_number)
            table--;
        GElf_Sym symbol;
        gelf_getsym(table->symbols, (int)(range->value - table->first_number), &symbol);
        const char *name = name_in(table, &symbol);
        if (*name && obscurity(name, &symbol) < lowest) {
            lowest = obscurity(name, &symbol);
            best = name;
        }
    }
    return best;
}

static const char *symbol_at(const struct functions *functions, const struct range_index *index,
                             uint64_t address)
{
    const struct indexed_range *range = range_index_find(index, address);
    return range ? best_alias(functions, index, range) : NULL;
}

const char *functions_symbol_in_slot(struct functions *functions, uint64_t slot)
{
    struct import import = imports_find_slot(&functions->imports, slot);
    return import.resolver ? symbol_at(functions, &functions->sized, import.resolver)
                           : import.symbol;
}

// A label names the code up to the next function only if no symbol has been stripped.
static struct function extent_of_label(struct functions *functions, uint64_t address)
{
    const struct indexed_range *label = range_index_last_starting_by(&functions->labels, address);
    GElf_Shdr section;
    if (!functions->has_local_symbols || !label ||
        range_index_find(&functions->sized, label->start) ||
        unwind_ranges_find(&functions->unwound, label->start).end ||
        !elf_file_code_section(functions->file, label->start, &section))
        return (struct function){0};
    struct function extent = {.start = label->start, .end = section.sh_addr + section.sh_size};
    extent.end = MIN_OF(extent.end, range_index_next_start(&functions->sized, extent.start));
    extent.end = MIN_OF(extent.end, range_index_next_start(&functions->labels, extent.start));
    extent.end = MIN_OF(extent.end, unwind_ranges_next_start(&functions->unwound, extent.start));
    extent.symbol = best_alias(functions, &functions->labels, label);
    return address < extent.end ? extent : (struct function){0};
}

static struct function extent_without_size(struct functions *functions, uint64_t address)
{
    struct import_stub stub;
    if (imports_find_stub(&functions->imports, address, &stub))
        return (struct function){.start = stub.start,
                                 .end = stub.end,
                                 .symbol = functions_symbol_in_slot(functions, stub.slot),
                                 .is_stub = true};
    struct indexed_range range = unwind_ranges_find(&functions->unwound, address);
    if (!range.end)
        return extent_of_label(functions, address);
    return (struct function){.start = range.start,
                             .end = range.end,
                             .symbol = symbol_at(functions, &functions->labels, range.start)};
}

static char *name_of(const struct functions *functions, const struct function *function)
{
    const char *module_name = functions->module_name;
    if (!function->symbol && function->is_stub)
        return text_format("%s@plt", module_name);
    if (!function->symbol)
        return function->end ? text_format("%s+0x%" PRIx64, module_name, function->start)
                             : text_format("[unknown in %s]", module_name);
    CLEANUP_FREE char *name = name_readable_as(function->symbol, naming_of(functions, function));
    return function->is_stub ? text_format("%s@plt", name) : TAKE(name);
}

// Lowers `*end` to where the next symbol starts.
static const struct function *search(struct functions *functions, uint64_t address, uint64_t *end)
{
    const struct indexed_range *sized = range_index_find_until(&functions->sized, address, end);
    struct function extent = sized ? (struct function){.start = sized->start, .end = sized->end}
                                   : extent_without_size(functions, address);
    bool added = false;
    uint64_t *number = map_insert(&functions->known_by_start, extent.start, &added);
    if (added) {
        *number = extent.number = (uint32_t)functions->known.count;
        if (sized) {
            const struct indexed_range *other = range_index_enclosing(&functions->sized, sized);
            extent.has_aliases = other && other->start == sized->start;
            extent.symbol = best_alias(functions, &functions->sized, sized);
        }
        extent.name = name_of(functions, &extent);
        struct function *function = memory_zeroed(1, sizeof *function);
        *function = extent;
        *array_push(&functions->known) = function;
    }
    return functions->known.items[*number];
}

const struct function *functions_find(struct functions *functions, uint64_t address)
{
    if (address < functions->last_stretch.start || address >= functions->last_stretch.end) {
        uint64_t end = UINT64_MAX;
        functions->last = search(functions, address, &end);
        functions->last_stretch =
            (struct function){.start = address, .end = MIN_OF(end, functions->last->end)};
    }
    return functions->last;
}

uint64_t functions_reach(struct functions *functions, uint64_t address)
{
    functions_find(functions, address);
    return MAX_OF(functions->last_stretch.end, address + 1) - address;
}
