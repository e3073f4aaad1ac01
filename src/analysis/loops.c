#include "analysis/loops.h"

#include "analysis/analysis.h"
#include "analysis/source.h"
#include "analysis/stack.h"
#include "base/cleanup.h"

static profile_id module_of_range(const struct profile *profile,
                                  const struct profile_loop_range *range)
{
    profile_id loop = profile->compiled_loops.items[range->compiled_loop].loop;
    return profile->functions.items[profile->loops.items[loop].function].module;
}

struct address {
    profile_id module;
    uint64_t address;
    profile_id context;
};

static int compare_addresses(const void *first, const void *second)
{
    const struct address *a = first, *b = second;
    return COMPARE(a->module, b->module) ?: COMPARE(a->address, b->address);
}

// For each context, the range that its instruction is in, or NULL. Of several, which profiles of
// format 1 and merged ones may have, the shortest is that of the innermost loop.
static const struct profile_loop_range **ranges_of_contexts(const struct profile *profile)
{
    ARRAY(struct address) sampled = {0};
    for (profile_id id = 1; (size_t)id < profile->contexts.count; id++) {
        const struct profile_context *context = &profile->contexts.items[id];
        if (context->address)
            *array_push(&sampled) = (struct address){module_of_location(profile, context->location),
                                                     context->address, id};
    }
    array_sort(&sampled, compare_addresses);
    const struct profile_loop_range **ranges =
        memory_zeroed(profile->contexts.count, sizeof(void *));
    array_for_each (range, &profile->loop_ranges) {
        struct address start = {module_of_range(profile, range), range->start_address, 0};
        struct address end = {start.module, range->end_address, 0};
        size_t low = 0;
        for (size_t high = sampled.count; low < high;) {
            size_t middle = low + (high - low) / 2;
            if (compare_addresses(&sampled.items[middle], &start) < 0)
                low = middle + 1;
            else
                high = middle;
        }
        for (; low < sampled.count && compare_addresses(&sampled.items[low], &end) < 0; low++) {
            const struct profile_loop_range **best = &ranges[sampled.items[low].context];
            if (!*best ||
                end.address - start.address < (*best)->end_address - (*best)->start_address)
                *best = range;
        }
    }
    array_deinit(&sampled);
    return ranges;
}

static void add_time(struct loop *loop, const struct profile *profile,
                     const struct profile_context_time *time)
{
    const struct profile_process *process =
        &profile->processes.items[profile->threads.items[time->thread].process];
    unsigned bits = profile->hosts.items[process->host].vector_bits;
    loop->vector_bits = loop->row.self.cpu_ns ? MIN_OF(loop->vector_bits, bits) : bits;
    times_add(&loop->row.self, times_of_row(profile, time));
    if (!process->has_rank)
        return;
    for (size_t i = loop->ranks.count; i-- > 0;)
        if (loop->ranks.items[i] == process->rank)
            return;
    *array_push(&loop->ranks) = process->rank;
}

static void add_times(struct loops *loops, const struct profile *profile)
{
    CLEANUP_FREE const struct profile_loop_range **ranges = ranges_of_contexts(profile);
    for (size_t id = 1; id < profile->contexts.count; id++)
        loops->of_contexts[id] = ranges[id] ? &loops->versions[ranges[id]->compiled_loop] : NULL;
    array_for_each (time, &profile->times) {
        if (!ranges[time->context] || !time->cpu_ns)
            continue;
        struct loop_version *version = &loops->versions[ranges[time->context]->compiled_loop];
        times_add(&version->self, times_of_row(profile, time));
        add_time(&loops->by_id[version->compiled->loop], profile, time);
    }
}

// A recursive function may be inlined into its own loop.
static bool is_inside_itself(const struct profile *profile,
                             const struct profile_compiled_loop *compiled)
{
    for (profile_id id = compiled->parent; id; id = profile->compiled_loops.items[id].parent)
        if (profile->compiled_loops.items[id].loop == compiled->loop)
            return true;
    return false;
}

static void add_version(struct loops *loops, const struct profile *profile, profile_id id)
{
    const struct profile_compiled_loop *compiled = &profile->compiled_loops.items[id];
    struct loop *loop = &loops->by_id[compiled->loop];
    loops->versions[id].compiled = compiled;
    loop->is_counted = compiled->is_counted && (loop->is_counted || !loop->versions.count);
    loop->entries += compiled->source_entries;
    loop->iterations += compiled->iterations;
    loop->has_total |= compiled->has_total;
    loop->row.total.cpu_ns += is_inside_itself(profile, compiled) ? 0 : compiled->total_ns;
    *array_push(&loop->versions) = &loops->versions[id];
}

static int compare_versions(const void *first, const void *second)
{
    const struct loop_version *a = *(struct loop_version *const *)first;
    const struct loop_version *b = *(struct loop_version *const *)second;
    return COMPARE(b->self.cpu_ns, a->self.cpu_ns)
               ?: COMPARE(b->compiled->iterations, a->compiled->iterations) ?: COMPARE(a, b);
}

static int compare_ranks(const void *first, const void *second)
{
    int a = *(const int *)first, b = *(const int *)second;
    return COMPARE(a, b);
}

static profile_id busiest_location(const struct profile *profile, const struct loop *loop)
{
    const struct profile_location *locations = profile->locations.items;
    profile_id innermost = loop->versions.items[0]->compiled->busiest, own = innermost;
    while (own && locations[own].function != loop->source->function)
        own = locations[own].inlined_at;
    // The line to change is not in a header such as std::accumulate's, but where that is used.
    for (profile_id id = own ?: innermost; id; id = locations[id].inlined_at)
        if (!is_system_header(profile->files.items[locations[id].file].path))
            return id;
    return own ?: innermost;
}

// Copies that were inlined in different places can make two loops each other's parent.
static void set_parent(struct loops *loops, const struct profile *profile, struct loop *loop)
{
    profile_id around = loop->versions.items[0]->compiled->parent;
    struct loop *parent = around ? &loops->by_id[profile->compiled_loops.items[around].loop] : NULL;
    for (const struct loop *outer = parent; outer; outer = outer->parent)
        if (outer == loop)
            return;
    loop->parent = parent;
}

static void finish(struct analysis *analysis, struct loop *loop)
{
    const struct profile *profile = analysis->profile;
    array_sort(&loop->versions, compare_versions);
    array_sort(&loop->ranks, compare_ranks);
    loop->busiest = busiest_location(profile, loop);
    loop->row.total.cpu_ns = MAX_OF(loop->row.total.cpu_ns, loop->row.self.cpu_ns);
    loop->row.weight = subject_value(&loop->row.subject, "instructions");
    array_for_each (version, &loop->versions)
        loop->row.is_partial |=
            coverage_of(&analysis->coverage, profile, (*version)->compiled->busiest).lacks_loops;
    set_parent(&analysis->loops, profile, loop);
}

static int compare_loops(const void *first, const void *second)
{
    const struct code_row *a = &(*(struct loop *const *)first)->row;
    const struct code_row *b = &(*(struct loop *const *)second)->row;
    return COMPARE(times_work_ns(&b->self), times_work_ns(&a->self))
               ?: COMPARE(b->weight, a->weight)
                  ?: COMPARE(b->total.cpu_ns, a->total.cpu_ns) ?: COMPARE(a, b);
}

void loops_build(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct loops *loops = &analysis->loops;
    loops->by_id = arena_zeroed(&analysis->arena, profile->loops.count, sizeof *loops->by_id);
    loops->versions =
        arena_zeroed(&analysis->arena, profile->compiled_loops.count, sizeof *loops->versions);
    loops->of_contexts = arena_zeroed(&analysis->arena, profile->contexts.count, sizeof(void *));
    for (size_t id = 1; id < profile->loops.count; id++) {
        const struct profile_loop *source = &profile->loops.items[id];
        struct loop *loop = &loops->by_id[id];
        code_row_init(&loop->row, analysis, 0);
        loop->source = source;
        loop->row.module = profile->functions.items[source->function].module;
        loop->row.function = source->function;
        loop->row.file = source->file;
        loop->row.line = source->line;
    }
    for (profile_id id = 1; (size_t)id < profile->compiled_loops.count; id++)
        add_version(loops, profile, id);
    array_for_each (count, &profile->loop_counts)
        code_row_count(&loops->by_id[count->owner].row, analysis, count);
    add_times(loops, profile);
    for (size_t id = 1; id < profile->loops.count; id++) {
        if (!loops->by_id[id].versions.count)
            continue;
        finish(analysis, &loops->by_id[id]);
        *array_push(&loops->all) = &loops->by_id[id];
    }
    array_sort(&loops->all, compare_loops);
    loops->first_of_functions =
        arena_zeroed(&analysis->arena, profile->functions.count, sizeof(void *));
    for (size_t i = loops->all.count; i-- > 0;) {
        struct loop *loop = loops->all.items[i];
        loop->next_of_function = loops->first_of_functions[loop->source->function];
        loops->first_of_functions[loop->source->function] = loop;
    }
}

void loops_deinit(struct loops *loops)
{
    array_for_each (loop, &loops->all) {
        array_deinit(&(*loop)->versions);
        array_deinit(&(*loop)->accesses);
        array_deinit(&(*loop)->ranks);
    }
    array_deinit(&loops->all);
}

const struct loop_version *loops_version_at(const struct analysis *analysis, profile_id module,
                                            uint64_t address)
{
    const struct profile_loop_range *best = NULL;
    array_for_each (range, &analysis->profile->loop_ranges) {
        if (address >= range->start_address && address < range->end_address &&
            module_of_range(analysis->profile, range) == module &&
            (!best ||
             range->end_address - range->start_address < best->end_address - best->start_address))
            best = range;
    }
    return best ? &analysis->loops.versions[best->compiled_loop] : NULL;
}

bool loop_is_partial(const struct loop *loop)
{
    return loop->is_counted && subject_reading(&loop->row.subject, "instructions").partial;
}

const char *loops_why_none(const struct analysis *analysis)
{
    if (analysis->loops.all.count)
        return NULL;
    if (!analysis->code.has_exact_counts && analysis_why_no_times(analysis))
        return analysis_why_no_times(analysis);
    return "none was found in the code that took the run's time";
}
