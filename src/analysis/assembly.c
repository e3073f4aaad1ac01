#include "analysis/assembly.h"

#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "base/text.h"

static uint64_t key_of(const struct profile *profile, profile_id location, uint64_t address)
{
    return address + (uint64_t)module_of_location(profile, location) * UINT64_C(0x9e3779b97f4a7c15);
}

// By the id of each instruction.
static struct times *times_of_instructions(const struct profile *profile)
{
    CLEANUP(map_deinit) struct map ids = {0};
    for (size_t id = 1; id < profile->instructions.count; id++) {
        const struct profile_instruction *row = &profile->instructions.items[id];
        *map_insert(&ids, key_of(profile, row->location, row->address), NULL) = id;
    }
    struct times *times = memory_zeroed(profile->instructions.count, sizeof *times);
    array_for_each (time, &profile->times) {
        const struct profile_context *context = &profile->contexts.items[time->context];
        const uint64_t *id = map_find(&ids, key_of(profile, context->location, context->address));
        if (id && time->cpu_ns)
            times_add(&times[*id], times_of_row(profile, time));
    }
    return times;
}

static int compare_lines(const void *first, const void *second)
{
    const struct assembly_line *a = first, *b = second;
    return COMPARE(a->instruction->address, b->instruction->address)
               ?: COMPARE(a->instruction, b->instruction);
}

static int compare_functions(const void *first, const void *second)
{
    const struct assembly_function *a = first, *b = second;
    return COMPARE(times_work_ns(&b->self), times_work_ns(&a->self))
               ?: COMPARE(b->executions, a->executions) ?: COMPARE(a->function, b->function);
}

// Drops the functions that have no lines.
static void sum_and_sort(assembly *functions)
{
    size_t kept = 0;
    array_for_each (function, functions) {
        function->self = (struct times){0};
        function->executions = 0;
        array_for_each (line, &function->lines) {
            times_add(&function->self, line->self);
            function->executions += line->instruction->executions;
        }
        array_sort(&function->lines, compare_lines);
        if (function->lines.count)
            functions->items[kept++] = *function;
        else
            array_deinit(&function->lines);
    }
    functions->count = kept;
    array_sort(functions, compare_functions);
}

assembly assembly_build(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP_FREE struct times *times = times_of_instructions(profile);
    CLEANUP(map_deinit) struct map indexes = {0};
    assembly functions = {0};
    for (size_t id = 1; id < profile->instructions.count; id++) {
        const struct profile_instruction *row = &profile->instructions.items[id];
        profile_id function = outermost_function(profile, row->location);
        bool is_new;
        uint64_t *index = map_insert(&indexes, (uint64_t)function, &is_new);
        if (is_new)
            *index = functions.count;
        struct assembly_function *own =
            *index < functions.count ? &functions.items[*index] : array_push(&functions);
        own->function = function;
        own->is_partial = analysis->coverage.by_function[function].lacks_instructions;
        *array_push(&own->lines) = (struct assembly_line){row, times[id]};
    }
    sum_and_sort(&functions);
    return functions;
}

void assembly_deinit(assembly *functions)
{
    array_for_each (function, functions)
        array_deinit(&function->lines);
    array_deinit(functions);
}

enum match {
    MATCH_NONE,
    MATCH_PART,
    MATCH_END, // "compute" for "Pair::compute"
    MATCH_WHOLE,
};

static enum match match_of(const char *whole, const char *name)
{
    const char *found = strcasestr(whole, name);
    if (!found)
        return MATCH_NONE;
    const char *end = whole + strlen(whole) - strlen(name);
    // An OpenMP region is a part of its function.
    bool is_region = found == whole && starts_with(whole + strlen(name), " [OpenMP");
    if (strcmp(whole, name) == 0 || is_region)
        return MATCH_WHOLE;
    return strcasecmp(end, name) == 0 && (end == whole || end[-1] == ':') ? MATCH_END : MATCH_PART;
}

static enum match match_at(const struct profile *profile, profile_id location, const char *name)
{
    enum match best = MATCH_NONE;
    for (; location; location = profile->locations.items[location].inlined_at) {
        profile_id function = profile->locations.items[location].function;
        best = MAX_OF(best, match_of(profile->functions.items[function].name, name));
    }
    return best;
}

struct error *assembly_select(assembly *functions, const struct profile *profile, const char *name)
{
    enum match best = MATCH_NONE;
    for (size_t id = 1; id < profile->functions.count; id++)
        best = MAX_OF(best, match_of(profile->functions.items[id].name, name));
    if (best == MATCH_NONE)
        return error_create("the profile has no function named '%s'; --flat lists them", name);
    array_for_each (function, functions) {
        size_t kept = 0;
        array_for_each (line, &function->lines)
            if (match_at(profile, line->instruction->location, name) == best)
                function->lines.items[kept++] = *line;
        function->lines.count = kept;
    }
    sum_and_sort(functions);
    return functions->count ? NULL
                            : error_create("the profile has no instructions of '%s', which took "
                                           "too little of the run",
                                           name);
}
