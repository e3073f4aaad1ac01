#include "analysis/placement.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/ranges.h"

// A thread is crowded if it lost this share of its life, and this much of the run.
#define CROWDED_SHARE 0.1L
#define NOTICEABLE_SHARE 0.02L
#define NOTICEABLE_SECONDS 0.05L
#define REMOTE_SHARE 0.3
// Not measured: a usual loss of code that works on remote memory.
#define REMOTE_LOSS 0.2

enum {
    CPU_LIMIT = 1 << 16,
    MOST_RANGES = 6,
    BEYOND_CACHES_BYTES = 64 << 20,
};

static const char *list_text(struct arena *arena, number_list *numbers, size_t most)
{
    number_list_settle(numbers);
    return numbers->count ? arena_keep(arena, number_list_text(numbers, most)) : NULL;
}

static void sum_threads(struct placements *places, size_t index)
{
    CLEANUP(number_list_deinit) number_list binding = {0}, seen_on = {0};
    struct placed *process = &places->all.items[index];
    struct profile_thread_placement *sum = &process->cpus;
    for (const struct placed *thread = process + 1; thread < places->all.items + places->all.count;
         thread++) {
        if (!thread->was_seen)
            continue;
        process->was_seen = true;
        number_list_parse(&binding, thread->cpus.binding ?: "", CPU_LIMIT);
        number_list_parse(&seen_on, thread->cpus.seen_on ?: "", CPU_LIMIT);
        number_list_settle(&binding);
        if (thread->cpus.migrations < 0 || sum->migrations < 0 ||
            __builtin_add_overflow(sum->migrations, thread->cpus.migrations, &sum->migrations))
            sum->migrations = -1;
        sum->crowded_ns += thread->cpus.crowded_ns;
    }
    sum->binding = list_text(&places->arena, &binding, SIZE_MAX);
    sum->seen_on = list_text(&places->arena, &seen_on, SIZE_MAX);
}

static int compare_ranks(const void *first, const void *second)
{
    const struct profile_process *a = ((const struct placed *)first)->process;
    const struct profile_process *b = ((const struct placed *)second)->process;
    return COMPARE(b->has_rank, a->has_rank) ?: COMPARE(a->rank, b->rank) ?: COMPARE(a, b);
}

void placements_init(struct placements *places, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    size_t count = profile->processes.count;
    CLEANUP_FREE struct placed *processes = memory_zeroed(count, sizeof *processes);
    CLEANUP_FREE struct placed *threads = memory_zeroed(profile->threads.count, sizeof *threads);
    *places = (struct placements){0};
    for (size_t id = 1; id < count; id++)
        processes[id].process = &profile->processes.items[id];
    array_for_each (row, &profile->process_placements)
        processes[row->process].memory = row;
    array_for_each (row, &profile->thread_placements)
        threads[row->thread] = (struct placed){.was_seen = true, .cpus = *row};
    qsort(processes + 1, count - 1, sizeof *processes, compare_ranks);
    for (const struct placed *process = processes + 1; process < processes + count; process++) {
        size_t index = places->all.count;
        *array_push(&places->all) = *process;
        const struct scope *scope =
            &analysis->processes[process->process - profile->processes.items];
        for (scope = scope->first_child; scope; scope = scope->next_sibling) {
            struct placed *thread = array_push(&places->all);
            *thread = threads[scope->id];
            thread->process = process->process;
            thread->thread = &profile->threads.items[scope->id];
        }
        sum_threads(places, index);
    }
}

void placements_deinit(struct placements *places)
{
    arena_deinit(&places->arena);
    array_deinit(&places->all);
}

const char *placed_why_unknown(const struct placed *place)
{
    if (!place->was_seen)
        return "it ended before fathom had looked at it";
    if (place->cpus.migrations < 0)
        return "this kernel does not count migrations";
    if (!place->thread && !(place->memory && place->memory->has_io))
        return "the kernel did not tell of its input and output";
    return NULL;
}

// Those who share one finding.
struct group {
    struct finding finding;
    number_list ranks;
    size_t count;
    size_t sharers; // the threads over which the finding's seconds are summed
    const struct placed *worst;
    double worst_seconds;
};

static void group_add(struct group *group, const struct placed *place, double seconds,
                      size_t threads)
{
    if (place->process->has_rank)
        *array_push(&group->ranks) = place->process->rank;
    group->count++;
    group->sharers += MAX_OF(threads, 1);
    group->finding.seconds += seconds;
    if (!group->worst || seconds > group->worst_seconds) {
        group->worst = place;
        group->worst_seconds = seconds;
    }
}

// " of ranks 0-3", or nothing.
static const char *group_ranks(struct group *group, struct arena *arena)
{
    const char *text = list_text(arena, &group->ranks, MOST_RANGES);
    return text ? arena_format(arena, " of rank%s %s", group->ranks.count > 1 ? "s" : "", text)
                : "";
}

static void group_conclude(struct group *group, struct analysis *analysis)
{
    struct finding *finding = &group->finding;
    finding->message =
        arena_format(&analysis->arena, "%s: %s.", finding->headline, finding->evidence);
    finding->speedup = findings_speedup(finding->seconds / (double)group->sharers,
                                        (double)analysis->run.wall_seconds.value);
    array_for_each (rank, &group->ranks)
        *array_push(&finding->ranks) = *rank;
    array_deinit(&group->ranks);
    *array_push(&analysis->findings) = *finding;
}

static const char *host_of(const struct analysis *analysis, const struct placed *place)
{
    return analysis->profile->hosts.items[place->process->host].name;
}

static void find_shared_cores(struct analysis *analysis, const struct placements *places)
{
    struct group group = {
        .finding = {
            .kind = "shared_core",
            .headline = "Threads share a core while others idle",
            .advice = "Give each thread a core of its own: widen the launcher's binding (mpirun "
                      "--map-by slot:PE=N, srun --cpus-per-task=N), and set OMP_PLACES=cores and "
                      "OMP_PROC_BIND=spread. 'fathom report --placement' shows the bindings.",
        }};
    long double least =
        MAX_OF(NOTICEABLE_SECONDS, NOTICEABLE_SHARE * analysis->run.wall_seconds.value);
    array_for_each (place, &places->all) {
        if (!place->thread || !place->was_seen)
            continue;
        long double lost = seconds_from_ns(place->cpus.crowded_ns);
        if (lost >= least &&
            lost >= CROWDED_SHARE * analysis->threads[place->cpus.thread].wall_seconds.value)
            group_add(&group, place, (double)lost, 1);
    }
    if (!group.count)
        return;
    struct arena *arena = &analysis->arena;
    group.finding.evidence = arena_format(
        arena, "%zu thread%s%s lost time; the worst, on %s, may use CPUs %s and was seen on %s",
        group.count, group.count > 1 ? "s" : "", group_ranks(&group, arena),
        host_of(analysis, group.worst), group.worst->cpus.binding ?: "?",
        group.worst->cpus.seen_on ?: "?");
    group_conclude(&group, analysis);
}

static void find_remote_memory(struct analysis *analysis, const struct placements *places)
{
    struct group group = {
        .finding = {
            .kind = "remote_memory",
            .headline = "Memory on a remote node",
            .advice =
                "Bind each rank to one node from its start, and let each thread be the first to "
                "write the data that it works on; failing that, try numactl --interleave=all.",
        }};
    array_for_each (place, &places->all) {
        const struct profile_process_placement *memory = place->memory;
        if (!memory || memory->located_bytes < BEYOND_CACHES_BYTES)
            continue;
        double share = (double)memory->remote_bytes / (double)memory->located_bytes;
        long double cpu_seconds = analysis->processes[memory->process].thread_cpu_seconds.value;
        if (share >= REMOTE_SHARE && cpu_seconds >= NOTICEABLE_SECONDS)
            group_add(&group, place, REMOTE_LOSS * share * (double)cpu_seconds,
                      analysis->processes[memory->process].child_count);
    }
    if (!group.count)
        return;
    struct arena *arena = &analysis->arena;
    const struct profile_process_placement *worst = group.worst->memory;
    group.finding.evidence = arena_format(
        arena,
        "%zu process%s%s; the worst, on %s, runs on node %s and has its %.0f MB on node %s, so "
        "at least %.0f%% is remote (the seconds are a rough guess)",
        group.count, group.count > 1 ? "es" : "", group_ranks(&group, arena),
        host_of(analysis, group.worst), worst->cpu_nodes ?: "?", (double)worst->located_bytes / 1e6,
        worst->memory_nodes ?: "?",
        100 * (double)worst->remote_bytes / (double)worst->located_bytes);
    group_conclude(&group, analysis);
}

void placement_find(struct analysis *analysis)
{
    if (!analysis->profile->thread_placements.count)
        return;
    CLEANUP(placements_deinit) struct placements places;
    placements_init(&places, analysis);
    find_shared_cores(analysis, &places);
    find_remote_memory(analysis, &places);
}
