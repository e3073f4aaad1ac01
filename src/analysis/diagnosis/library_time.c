// A sample's stack is cut at the innermost frame that the user wrote. What lies inside the cut is
// read from the outside in, and the first function with a known name says what the time was for:
// the memcpy inside realloc is allocation. Two things change that. Time that a stream or the
// allocator spends in the kernel has another fix, and so another kind. And a function that is not
// known hides what it calls, since the memcpy inside a BLAS routine is nothing to be changed.
#include "analysis/diagnosis/library_time.h"

#include "analysis/diagnosis/call_instructions.h"
#include "analysis/diagnosis/diagnosis.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/source_files.h"
#include "base/text.h"

enum {
    LONGEST_WRAPPER = 6, // lines from the head of a function to its call of the allocator
};

struct known_function {
    const char *name; // plain; NULL until it is needed
    struct library_function function;
    uint64_t caller; // the file and line of a call of it
    bool has_other_callers;
};

struct search {
    struct analysis *analysis;
    const struct profile *profile;
    struct known_function *functions; // by id
    struct map runtime_callees;       // by location: the name of what it calls most in libgfortran
    struct tail_calls tails;
    location_list stack;
};

static uint64_t line_of(const struct profile_location *location)
{
    return (uint64_t)location->file << 32 | location->line;
}

static const struct profile_location *frame_at(const struct search *search, size_t depth)
{
    return &search->profile->locations.items[search->stack.items[depth]];
}

static enum library_module module_of(const struct search *search,
                                     const struct profile_location *frame)
{
    return search->analysis
        ->library_modules[search->profile->functions.items[frame->function].module];
}

static const struct known_function *known(struct search *search,
                                          const struct profile_location *frame)
{
    struct known_function *function = &search->functions[frame->function];
    if (!function->name) {
        function->name = library_plain_name(&search->analysis->arena,
                                            search->profile->functions.items[frame->function].name);
        function->function = library_function_named(function->name);
    }
    return function;
}

static bool is_template(const struct profile *profile, const struct profile_location *frame)
{
    const char *name = profile->functions.items[frame->function].name;
    return is_system_header(profile->files.items[frame->file].path) || starts_with(name, "std::") ||
           starts_with(name, "__gnu_cxx::");
}

static bool may_be_own(const struct search *search, const struct profile_location *frame)
{
    return module_of(search, frame) == LIBRARY_NONE && !is_template(search->profile, frame) &&
           !strstr(search->profile->functions.items[frame->function].name, "@plt");
}

// The depth of the innermost frame that the user wrote, or that of the whole stack.
static size_t own_depth(struct search *search)
{
    size_t count = search->stack.count;
    for (size_t depth = 0; depth < count; depth++)
        if (frame_at(search, depth)->line && may_be_own(search, frame_at(search, depth)))
            return depth;
    // Without lines, only the program itself is taken for the user's, and not a library of theirs.
    for (size_t depth = 0; depth < count; depth++) {
        const struct profile_location *frame = frame_at(search, depth);
        profile_id module = search->profile->functions.items[frame->function].module;
        if (may_be_own(search, frame) && !known(search, frame)->function.work &&
            !strstr(path_file_name(search->profile->modules.items[module].path), ".so"))
            return depth;
    }
    return count;
}

static void note_caller(struct search *search, profile_id callee, profile_id caller)
{
    const struct profile_location *locations = search->profile->locations.items;
    struct known_function *function = &search->functions[locations[callee].function];
    function->has_other_callers |=
        function->caller && function->caller != line_of(&locations[caller]);
    function->caller = line_of(&locations[caller]);
}

static void note_callers(struct search *search)
{
    const struct profile *profile = search->profile;
    for (profile_id id = 1; (size_t)id < profile->locations.count; id++)
        if (profile->locations.items[id].inlined_at)
            note_caller(search, id, profile->locations.items[id].inlined_at);
    array_for_each (context, &profile->contexts) {
        profile_id outermost = context->location;
        while (profile->locations.items[outermost].inlined_at)
            outermost = profile->locations.items[outermost].inlined_at;
        if (context->parent)
            note_caller(search, outermost, profile->contexts.items[context->parent].location);
    }
}

// A program's own xmalloc is no more the place to change than malloc is.
static bool wraps_allocator(const struct search *search, const struct profile_location *frame)
{
    const struct profile_function *function = &search->profile->functions.items[frame->function];
    return search->functions[frame->function].has_other_callers && function->line &&
           frame->line - function->line <= LONGEST_WRAPPER &&
           (strcasestr(function->name, "alloc") || strcasestr(function->name, "free") ||
            strcasestr(function->name, "release"));
}

// Fortran's library is stripped, and its public functions jump to others that have no name.
static void note_runtime_callees(struct search *search)
{
    array_for_each (instruction, &search->profile->instructions) {
        if (!instruction->callee || !starts_with(instruction->callee, "_gfortran_"))
            continue;
        const char *name = library_plain_name(&search->analysis->arena, instruction->callee);
        uint64_t *kept =
            map_insert(&search->runtime_callees, (uint64_t)instruction->location, NULL);
        // A function that has no finding, such as matmul, wins over the others on its line, since
        // the time may be its own.
        if (!*kept || !library_function_named(name).work)
            *kept = (uintptr_t)name;
    }
}

static bool is_in_fortran_runtime(const struct profile *profile,
                                  const struct profile_location *frame)
{
    profile_id module = profile->functions.items[frame->function].module;
    return starts_with(path_file_name(profile->modules.items[module].path), "libgfortran");
}

static void take_function(struct library_call *call, const char *name,
                          struct library_function function)
{
    if (call->function.work == WORK_FORMATTING && function.detail == SYSTEM_FLUSH)
        call->through = SYSTEM_FLUSH;
    if (!function.work ||
        (call->function.work && !work_leads_to(call->function.work, function.work)))
        return;
    call->is_buffered = call->function.work == WORK_FORMATTING;
    call->through = call->through ?: call->function.detail;
    // The line that frees is not the one that allocates, whichever call of the kernel it leads to.
    function.ends = call->function.work ? call->function.ends : function.ends;
    call->function = function;
    call->name = name;
}

// Reads the frames inside `own`. False if their time is none of the user's concern.
static bool read_frames(struct search *search, size_t own, struct library_call *call)
{
    bool is_hidden = false, is_wrapped = false;
    for (size_t depth = own; depth-- > 0;) {
        const struct profile_location *frame = frame_at(search, depth);
        enum library_module module = module_of(search, frame);
        if (module == LIBRARY_FATHOM && depth == 0)
            return false;
        is_wrapped |= module == LIBRARY_FATHOM;
        const struct known_function *function = known(search, frame);
        const char *name = function->name;
        struct library_function does = function->function;
        if (!call->function.work && !does.work) {
            if (is_template(search->profile, frame)) {
                call->is_in_container = true;
                continue;
            }
            const uint64_t *callee = map_find(&search->runtime_callees, (uint64_t)call->site);
            bool is_fortran = is_in_fortran_runtime(search->profile, frame);
            if (is_fortran && callee && !is_hidden) {
                name = (const char *)*callee; // NOLINT(performance-no-int-to-ptr)
                does = library_function_named(name);
            } else if (module != LIBRARY_RUNTIME && module != LIBRARY_FATHOM) {
                return false;
            }
            is_hidden |= !does.work && module != LIBRARY_FATHOM;
        }
        if (!is_hidden || does.work == WORK_FORMATTING || does.work == WORK_SYSTEM_CALL)
            take_function(call, name, does);
    }
    // The other calls that fathom wraps are a parallel runtime's, which have findings of their own.
    if (is_wrapped || frame_at(search, 0)->spinning)
        return call->function.work == WORK_LOCKING;
    return call->function.work != WORK_OTHER;
}

// Finds the call instruction. False if there is none, since all inside `own` was inlined.
static bool find_site(struct search *search, size_t own, struct library_call *call)
{
    size_t depth = own;
    while (depth && frame_at(search, depth - 1)->inlined_at)
        depth--;
    if (!depth)
        return false;
    call->own = search->stack.items[own];
    call->site = search->stack.items[depth];
    call->callee = known(search, frame_at(search, depth - 1))->name;
    return true;
}

// Puts the frames of a tail call back into the stack, inside the call at `site`.
static void restore_frames(struct search *search, profile_id site, profile_id jump)
{
    location_list stack = {0};
    array_for_each (location, &search->stack) {
        if (*location == site)
            for (; jump; jump = search->profile->locations.items[jump].inlined_at)
                *array_push(&stack) = jump;
        *array_push(&stack) = *location;
    }
    array_deinit(&search->stack);
    search->stack = stack;
}

static bool read_context(struct search *search, profile_id context, struct library_call *call)
{
    stack_of_context(search->profile, context, &search->stack);
    size_t own = own_depth(search);
    if (own == search->stack.count || !find_site(search, own, call))
        return false;
    profile_id jump =
        search->tails.all.count ? tail_calls_find(&search->tails, call->site, call->callee) : 0;
    if (jump) {
        restore_frames(search, call->site, jump);
        own = own_depth(search);
        find_site(search, own, call);
    }
    if (!read_frames(search, own, call))
        return false;
    bool allocates = call->function.work == WORK_ALLOCATION || call->function.work == WORK_MAPPING;
    while (allocates && own + 1 < search->stack.count &&
           wraps_allocator(search, frame_at(search, own)) &&
           may_be_own(search, frame_at(search, own + 1)))
        find_site(search, ++own, call);
    for (; own < search->stack.count && !call->loop; own++)
        if (may_be_own(search, frame_at(search, own)))
            call->loop = loop_around_location(search->analysis, search->stack.items[own]);
    return true;
}

static void add_time(const struct analysis *analysis, struct library_call *call,
                     const struct profile_context_time *time)
{
    const struct profile *profile = analysis->profile;
    profile_id process = profile->threads.items[time->thread].process;
    call->cpu_seconds += seconds_from_ns(time->cpu_ns);
    call->blocked_seconds += seconds_from_ns(row_blocked_ns(time));
    call->samples += time->samples;
    if (call->last_thread == time->thread)
        return;
    call->is_threaded |= profile->threads.items[call->last_thread].process == process;
    call->last_thread = time->thread;
    call->threads++;
    if (profile->processes.items[process].has_rank)
        *array_push(&call->ranks) = profile->processes.items[process].rank;
}

static int compare_calls(const void *first, const void *second)
{
    const struct library_call *a = first, *b = second;
    return COMPARE(b->cpu_seconds, a->cpu_seconds)
               ?: COMPARE(a->own, b->own) ?: strcmp(a->name, b->name);
}

// What a context's time belongs to.
struct context_call {
    bool is_read;
    size_t number; // one more than the index of the call, or 0
    const struct loop *loop;
};

static struct context_call call_of_context(struct search *search, profile_id context,
                                           struct map *numbers, library_call_list *calls)
{
    struct library_call call = {0};
    if (!read_context(search, context, &call))
        return (struct context_call){.is_read = true};
    const struct profile_location *own = &search->profile->locations.items[call.own];
    uint64_t key = map_key_of_text(call.name) ^ (line_of(own) * 0x9e3779b97f4a7c15) ^
                   ((uint64_t)own->function << 8 | call.through);
    uint64_t *number = map_insert(numbers, key, NULL);
    if (!*number || !calls->items) {
        *array_push(calls) = call;
        *number = calls->count;
    }
    return (struct context_call){true, *number, call.loop};
}

// `sums` has the CPU time so far of each call in each loop.
static void weigh_loop(struct library_call *call, const struct context_call *context,
                       uint64_t cpu_ns, struct map *sums)
{
    uint64_t key = hash_mix(hash_mix(0, context->number), (uintptr_t)context->loop);
    uint64_t sum = *map_insert(sums, key, NULL) += cpu_ns;
    if (sum > call->ns_in_loop) {
        call->ns_in_loop = sum;
        call->loop = context->loop;
    }
}

library_call_list library_calls_find(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct search search = {
        .analysis = analysis,
        .profile = profile,
        .functions = memory_zeroed(profile->functions.count, sizeof *search.functions),
    };
    tail_calls_init(&search.tails, analysis);
    note_callers(&search);
    note_runtime_callees(&search);

    library_call_list calls = {0};
    CLEANUP(map_deinit) struct map numbers = {0}, loop_sums = {0};
    CLEANUP_FREE struct context_call *contexts =
        memory_zeroed(profile->contexts.count, sizeof *contexts);
    array_for_each (time, &profile->times) {
        struct context_call *context = &contexts[time->context];
        if (!context->is_read)
            *context = call_of_context(&search, time->context, &numbers, &calls);
        if (!context->number || !calls.items)
            continue;
        add_time(analysis, &calls.items[context->number - 1], time);
        weigh_loop(&calls.items[context->number - 1], context, time->cpu_ns, &loop_sums);
    }
    array_sort(&calls, compare_calls);
    tail_calls_deinit(&search.tails);
    array_deinit(&search.stack);
    map_deinit(&search.runtime_callees);
    free(search.functions);
    return calls;
}

void library_calls_deinit(library_call_list *calls)
{
    array_for_each (call, calls)
        array_deinit(&call->ranks);
    array_deinit(calls);
}
