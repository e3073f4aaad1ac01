#include "symbols/places.h"

#include "base/text.h"

void places_deinit(struct places *places)
{
    array_for_each (known, &places->known)
        free(known->place);
    array_deinit(&places->known);
    map_deinit(&places->number_by_hash);
}

// Several symbols at one address are aliases of one function, or functions with the same code that
// the linker has folded. The lines are those of the scope, so the name must be its own too, unless
// the symbol is just its public form: malloc for __libc_malloc.
static bool symbol_is_better(const struct function *function, const struct source_scope *scope)
{
    if (!scope->is_c || !function->symbol)
        return false;
    if (function->has_aliases)
        return scope->name[0] == '_' && strstr(scope->name, function->name);
    // The symbol was decoded with no knowledge of its language.
    return !starts_with(function->symbol, scope->name) ||
           !strchr(".@", function->symbol[strlen(scope->name)]);
}

static const char *frame_name(const struct function *function, const struct source_scope *scope)
{
    if (scope->caller)
        return scope->name ? scope->name : "[inlined]";
    return !scope->name || symbol_is_better(function, scope) ? function->name : scope->name;
}

static struct code_place *place_create(const struct function *function, struct source_position at)
{
    size_t depth = 1;
    for (const struct source_scope *scope = at.scope; scope && scope->caller; scope = scope->caller)
        depth++;
    struct code_place *place = memory_zeroed(1, sizeof *place + depth * sizeof place->frames[0]);
    if (!at.scope)
        place->frames[place->count++] =
            (struct code_frame){.function = function->name, .line_file = at.file, .line = at.line};
    for (const struct source_scope *scope = at.scope; scope; scope = scope->caller) {
        if (!scope->caller || !scope->is_artificial)
            place->frames[place->count++] = (struct code_frame){
                .function = frame_name(function, scope),
                .file = scope->file,
                .first_line = scope->first_line,
                .line_file = at.file,
                .line = at.line,
            };
        at.file = scope->call_file;
        at.line = at.file ? scope->call_line : 0;
    }
    return place;
}

static uint64_t hash_of(const struct function *function, struct source_position position)
{
    const uint64_t words[] = {(uintptr_t)function, (uintptr_t)position.scope,
                              (uintptr_t)position.file, position.line};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = (hash + words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

static bool is_place(const struct known_place *known, const struct function *function,
                     struct source_position position)
{
    return known->function == function && known->position.scope == position.scope &&
           known->position.file == position.file && known->position.line == position.line;
}

const struct code_place *places_intern(struct places *places, const struct function *function,
                                       struct source_position position)
{
    for (uint64_t key = hash_of(function, position); !is_place(&places->last, function, position);
         key++) {
        bool added = false;
        uint64_t *number = map_insert(&places->number_by_hash, key, &added);
        if (added) {
            struct code_place *place = place_create(function, position);
            *number = place->number = (uint32_t)places->known.count;
            *array_push(&places->known) = (struct known_place){function, position, place};
        }
        places->last = places->known.items[*number];
    }
    return places->last.place;
}
