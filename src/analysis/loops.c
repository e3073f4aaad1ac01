#include "analysis/loops.h"

#include "analysis/analysis.h"
#include "analysis/source.h"
#include "base/cleanup.h"

enum {
    HOT_PERCENT = 5, // of the run's work
    HOT_SAMPLES = 5,
};

static profile_id module_of(const struct profile *profile, profile_id location)
{
    return profile->functions.items[profile->locations.items[location].function].module;
}

// The line to change is not in a system header, such as std::accumulate's, but where that is used.
static profile_id own_location(const struct profile *profile, profile_id location)
{
    for (profile_id id = location; id; id = profile->locations.items[id].inlined_at)
        if (!is_system_header(profile->files.items[profile->locations.items[id].file].path))
            return id;
    return location;
}

// The smallest loop around the context's instruction, or 0.
static size_t loop_of(const struct profile *profile, const struct profile_context *context)
{
    size_t best = 0;
    uint64_t best_size = UINT64_MAX;
    for (size_t id = 1; id < profile->loops.count; id++) {
        const struct profile_loop *loop = &profile->loops.items[id];
        uint64_t size = loop->end_address - loop->start_address;
        if (context->address - loop->start_address < size && size < best_size &&
            module_of(profile, loop->location) == module_of(profile, context->location)) {
            best = id;
            best_size = size;
        }
    }
    return best;
}

static int compare_ranks(const void *first, const void *second)
{
    int a = *(const int *)first, b = *(const int *)second;
    return COMPARE(a, b);
}

static void add_time(struct hot_loop *loop, const struct profile *profile,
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

static bool is_hot(const struct hot_loop *loop, const struct analysis *analysis)
{
    uint64_t threshold_ns = times_work_ns(&analysis->run.times) / 100 * HOT_PERCENT;
    return loop->row.self.samples >= HOT_SAMPLES && times_work_ns(&loop->row.self) >= threshold_ns;
}

hot_loop_list hot_loops_find(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP_FREE struct hot_loop *loops = memory_zeroed(profile->loops.count, sizeof *loops);
    for (size_t id = 1; id < profile->loops.count; id++)
        code_row_init(&loops[id].row, analysis,
                      own_location(profile, profile->loops.items[id].location));
    array_for_each (count, &profile->loop_counts)
        code_row_count(&loops[count->owner].row, analysis, count);

    CLEANUP_FREE size_t *around = memory_zeroed(profile->contexts.count, sizeof *around);
    for (size_t id = 1; id < profile->contexts.count; id++)
        if (profile->contexts.items[id].address)
            around[id] = loop_of(profile, &profile->contexts.items[id]);
    array_for_each (time, &profile->times)
        if (around[time->context] && time->cpu_ns)
            add_time(&loops[around[time->context]], profile, time);

    hot_loop_list hot = {0};
    for (size_t id = 1; id < profile->loops.count; id++) {
        array_sort(&loops[id].ranks, compare_ranks);
        if (is_hot(&loops[id], analysis))
            *array_push(&hot) = loops[id];
        else
            array_deinit(&loops[id].ranks);
    }
    return hot;
}

void hot_loops_deinit(hot_loop_list *loops)
{
    array_for_each (loop, loops)
        array_deinit(&loop->ranks);
    array_deinit(loops);
}
