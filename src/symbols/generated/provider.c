#include "symbols/generated/provider.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/generated/gdb_object.h"
#include "symbols/generated/jit_names.h"
#include "symbols/module_parts.h"

// Above all real addresses. Each moved function is out of the reach of the others' branches.
#define FIRST_SPARE_ADDRESS (UINT64_C(1) << 52)
#define SPARE_STEP (UINT64_C(1) << 33)

struct generated_function {
    struct function function;
    uint64_t real_start;
    uint8_t *code;
    struct source_scope scope; // as its name tells
    struct gdb_object *object; // or NULL
    struct announced_line *rows;
    size_t row_count;
    bool is_julia;
};

struct generated_functions {
    ARRAY(struct generated_function *) all; // in address order, and disjoint
    uint64_t moved;
    struct map texts;  // equal ones have one address, by which places are told apart
    struct map scopes; // those that stand for an object's own
    struct arena arena;
};

void generated_functions_destroy(struct generated_functions *functions)
{
    if (!functions)
        return;
    array_for_each (function, &functions->all)
        gdb_object_release((*function)->object);
    array_deinit(&functions->all);
    map_deinit(&functions->texts);
    map_deinit(&functions->scopes);
    arena_deinit(&functions->arena);
    free(functions);
}

static char *intern(struct generated_functions *functions, const char *text)
{
    if (!text || !*text)
        return NULL;
    uint64_t *known = map_insert(&functions->texts, map_key_of_text(text), NULL);
    if (!*known)
        *known = (uintptr_t)arena_keep(&functions->arena, text_copy(text));
    return (char *)*known;
}

static size_t first_ending_after(const struct generated_functions *functions, uint64_t address)
{
    size_t low = 0, high = functions->all.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (functions->all.items[middle]->function.end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static struct generated_function *find(const struct generated_functions *functions, uint64_t start,
                                       uint64_t end)
{
    size_t index = functions ? first_ending_after(functions, start) : 0;
    return functions && index < functions->all.count &&
                   functions->all.items[index]->function.start < end
               ? functions->all.items[index]
               : NULL;
}

static void describe(struct generated_functions *functions, struct generated_function *function,
                     const struct announcement *announcement)
{
    struct jit_name name = jit_name_read(announcement->symbol);
    function->function.name =
        intern(functions, name.function) ?: intern(functions, announcement->symbol);
    function->scope =
        (struct source_scope){.file = intern(functions, name.file), .first_line = name.line};
    free(name.function);
    free(name.file);
    function->is_julia =
        starts_with(announcement->symbol, "julia_") || starts_with(announcement->symbol, "japi");
    function->object = gdb_object_hold(announcement->object);
    function->row_count = announcement->row_count;
    function->rows =
        arena_zeroed(&functions->arena, function->row_count + 1, sizeof *function->rows);
    for (size_t i = 0; i < function->row_count; i++) {
        function->rows[i] = announcement->rows[i];
        function->rows[i].file = intern(functions, announcement->rows[i].file);
    }
    if (!function->scope.file)
        function->scope.file = function->rows[0].file;
}

uint64_t generated_provider_add(struct module *module, uint64_t start, uint8_t *code, size_t size,
                                const struct announcement *announcement)
{
    if (!module->generated)
        module->generated = memory_zeroed(1, sizeof *module->generated);
    struct generated_functions *functions = module->generated;
    struct generated_function *added = arena_zeroed(&functions->arena, 1, sizeof *added);
    added->real_start = start;
    added->code = arena_keep(&functions->arena, code);
    if (announcement)
        describe(functions, added, announcement);
    else
        added->function.name = arena_keep(
            &functions->arena, text_format("[generated code at 0x%jx]", (uintmax_t)start));
    if (!start || start >= FIRST_SPARE_ADDRESS - size || find(functions, start, start + size))
        start = FIRST_SPARE_ADDRESS + functions->moved++ * SPARE_STEP + (uint32_t)start;
    added->function.start = start;
    added->function.end = start + size;
    added->function.number = (uint32_t)functions->all.count;
    size_t index = first_ending_after(functions, start);
    array_push(&functions->all);
    memmove(&functions->all.items[index + 1], &functions->all.items[index],
            (functions->all.count - 1 - index) * sizeof(struct generated_function *));
    functions->all.items[index] = added;
    return start;
}

const struct function *generated_provider_function(struct module *module, uint64_t offset)
{
    const struct generated_function *found = find(module->generated, offset, offset + 1);
    return found ? &found->function : NULL;
}

size_t generated_provider_read(const struct module *module, uint64_t offset, void *to, size_t size)
{
    const struct generated_function *found = find(module->generated, offset, offset + 1);
    if (!found)
        return 0;
    size = MIN_OF(size, found->function.end - offset);
    memcpy(to, found->code + (offset - found->function.start), size);
    return size;
}

// In Julia even `+` is a function, of its Base library, whose files have no folder.
static bool is_in_julias_base(const char *file)
{
    return !file || file[0] != '/';
}

// The argument of a macro, as the loop of `@simd for`, is a part of the function that it stands in.
static const struct source_scope *around_macro(const struct source_scope *scope, const char *file)
{
    if (!scope->caller || is_in_julias_base(file) ||
        !starts_with(scope->name ?: "", "macro expansion"))
        return scope;
    const struct source_scope *inner = scope;
    while (inner->caller->caller && is_in_julias_base(inner->call_file))
        inner = inner->caller;
    return strcmp(inner->call_file ?: "", file) == 0 ? around_macro(inner->caller, file) : scope;
}

// The same chain with our names. What is part of the language counts on the line that uses it.
// `file` holds the scope's present line: Julia does not say where an inlined function is defined.
static const struct source_scope *own_scope(struct generated_functions *functions,
                                            const struct generated_function *function,
                                            const struct source_scope *scope, const char *file)
{
    scope = function->is_julia ? around_macro(scope, file) : scope;
    const uint64_t *known = map_find(&functions->scopes, (uintptr_t)scope);
    if (known)
        return (const struct source_scope *)*known;
    struct source_scope *copy = arena_zeroed(&functions->arena, 1, sizeof *copy);
    *copy = *scope;
    copy->name = NULL;
    if (scope->caller) {
        // Julia ends the name of an inlined function with a semicolon.
        CLEANUP_FREE char *name = text_copy(scope->name ?: "");
        copy->name = intern(functions, text_trim(name, ";"));
        copy->caller = own_scope(functions, function, scope->caller, scope->call_file);
    }
    if (scope->caller && function->is_julia) {
        copy->is_artificial = is_in_julias_base(file);
        copy->file = file;
        copy->first_line = 0;
    }
    *map_insert(&functions->scopes, (uintptr_t)scope, NULL) = (uintptr_t)copy;
    return copy;
}

static struct source_position position_in_rows(const struct generated_function *function,
                                               uint64_t address)
{
    size_t low = 0;
    for (size_t high = function->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (function->rows[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct announced_line *row = low ? &function->rows[low - 1] : NULL;
    return row && row->file && row->line
               ? (struct source_position){&function->scope, row->file, row->line}
               : (struct source_position){.scope = &function->scope};
}

struct source_position generated_provider_position(struct module *module, uint64_t offset)
{
    const struct generated_function *function = find(module->generated, offset, offset + 1);
    uint64_t address = offset - function->function.start + function->real_start;
    if (!function->object)
        return position_in_rows(function, address);
    struct source_position position = gdb_object_position(function->object, address);
    if (position.scope)
        position.scope = own_scope(module->generated, function, position.scope, position.file);
    return position;
}
