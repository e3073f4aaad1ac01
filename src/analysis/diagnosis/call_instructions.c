#include "analysis/diagnosis/call_instructions.h"

#include "analysis/stack.h"
#include "base/cleanup.h"
#include "isa/data_flow.h"

// The frame of `function` among those that were inlined at a location, or 0.
static profile_id frame_in(const struct profile *profile, profile_id location, profile_id function)
{
    while (location && profile->locations.items[location].function != function)
        location = profile->locations.items[location].inlined_at;
    return location;
}

// The compiler may have made several call instructions of one call in the source.
static uint64_t count_instructions(struct analysis *analysis, const struct library_call *call)
{
    const struct profile *profile = analysis->profile;
    const struct profile_location *own = &profile->locations.items[call->own];
    CLEANUP(map_deinit) struct map by_callee = {0};
    uint64_t of_callee = 0, of_likes = 0;
    array_for_each (instruction, &profile->instructions) {
        profile_id frame =
            instruction->callee ? frame_in(profile, instruction->location, own->function) : 0;
        if (!frame || profile->locations.items[frame].line != own->line)
            continue;
        const char *name = library_plain_name(&analysis->arena, instruction->callee);
        uint64_t *sum = map_insert(&by_callee, map_key_of_text(name), NULL);
        *sum += instruction->executions;
        enum library_work work = library_function_named(name).work;
        if (strcmp(name, call->callee) == 0)
            of_callee = *sum;
        else if (work == call->function.work || work_leads_to(work, call->function.work))
            of_likes = MAX_OF(of_likes, *sum);
    }
    return of_callee ?: of_likes;
}

uint64_t library_call_count(struct analysis *analysis, const struct library_call *call)
{
    const struct profile *profile = analysis->profile;
    uint64_t count = count_instructions(analysis, call);
    if (count || !analysis->code.has_exact_counts)
        return count;
    // A function that does little itself may have no instructions in the profile.
    profile_id calls = quantity_find(profile, "calls");
    array_for_each (row, &profile->location_counts)
        if (row->owner == call->site && row->quantity == calls)
            count += row->value;
    return count;
}

struct library_call library_allocation_before(struct analysis *analysis, profile_id own)
{
    const struct profile *profile = analysis->profile;
    const struct profile_location *locations = profile->locations.items;
    struct library_call last = {0};
    array_for_each (instruction, &profile->instructions) {
        if (!instruction->callee || (instruction->is_counted && instruction->executions < 2))
            continue;
        profile_id frame = frame_in(profile, instruction->location, locations[own].function);
        if (!frame || locations[frame].line > locations[own].line ||
            locations[frame].line <= locations[last.own].line)
            continue;
        const char *name = library_plain_name(&analysis->arena, instruction->callee);
        struct library_function function = library_function_named(name);
        if ((function.work == WORK_ALLOCATION || function.work == WORK_MAPPING) && !function.ends)
            last = (struct library_call){.own = frame,
                                         .site = instruction->location,
                                         .callee = name,
                                         .name = name,
                                         .function = function};
    }
    return last;
}

// Besides the keys of names and of work, a location has one if it calls through a pointer.
enum {
    THROUGH_POINTER = 255
};

static uint64_t callee_key(profile_id location, uint64_t callee)
{
    return (uint64_t)location * 0x9e3779b97f4a7c15 ^ callee;
}

void tail_calls_init(struct tail_calls *tails, struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    *tails = (struct tail_calls){0};
    array_for_each (row, &profile->instructions) {
        struct data_flow flow;
        if (!row->code ||
            !data_flow_decode(row->machine, row->code, row->size, row->address, &flow))
            continue;
        if (!row->callee) {
            if (flow.control == CONTROL_CALL)
                map_insert(&tails->callees, callee_key(row->location, THROUGH_POINTER), NULL);
            continue;
        }
        const char *name = library_plain_name(&analysis->arena, row->callee);
        enum library_work work = library_function_named(name).work;
        map_insert(&tails->callees, callee_key(row->location, work), NULL);
        map_insert(&tails->callees, callee_key(row->location, map_key_of_text(row->callee)), NULL);
        if (work && flow.control == CONTROL_JUMP &&
            analysis->library_modules[module_of_location(profile, row->location)] == LIBRARY_NONE)
            *array_push(&tails->all) = (struct tail_call){
                row->location, work, name,
                profile->functions.items[outermost_function(profile, row->location)].name,
                row->executions};
    }
}

void tail_calls_deinit(struct tail_calls *tails)
{
    array_deinit(&tails->all);
    map_deinit(&tails->callees);
}

profile_id tail_calls_find(const struct tail_calls *tails, profile_id site, const char *name)
{
    enum library_work work = library_function_named(name).work;
    if (!work || map_find(&tails->callees, callee_key(site, work)))
        return 0;
    bool is_indirect = map_find(&tails->callees, callee_key(site, THROUGH_POINTER));
    const struct tail_call *busiest = NULL;
    array_for_each (tail, &tails->all) {
        if (tail->work == work &&
            map_find(&tails->callees, callee_key(site, map_key_of_text(tail->maker))))
            return tail->location;
        if (is_indirect && strcmp(tail->name, name) == 0 &&
            (!busiest || tail->executions > busiest->executions))
            busiest = tail;
    }
    return busiest ? busiest->location : 0;
}
