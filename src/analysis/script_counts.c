// Exact FLOPs come shared out by the collector. Every other count is known for each native
// function, and goes to the Python frames by their part of the function's time. The interpreter is
// taken as one function, since its frames are folded away. Threads that run no Python, in a process
// that does, are taken to work for those that do.
//
// Time alone would give memory traffic to a line whose arrays stay in the cache, if another line
// runs the same function on large ones. So there, time is weighted by how often the line's accesses
// missed in the bursts of simulation that fell into it.
#include "analysis/script_counts.h"

#include "analysis/analysis.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "base/python_paths.h"

#define INTERPRETER 0         // in place of the id of a function
#define PRIOR_ACCESSES 10000. // a line with fewer has about the rate of the whole run

struct sharing {
    const struct analysis *analysis;
    bool *is_interpreter; // by module
    bool *has_python;     // by process
    struct map lines;     // by location: one more than an index of `seen`
    ARRAY(struct seen_accesses {
        double accesses;
        double misses;
    }) seen;
    struct seen_accesses all_seen;
    struct script_counts *counts;  // by function
    struct script_counts *weights; // likewise
};

static void add_row(struct script_counts *sum, const struct code_row *row, unsigned wanted)
{
    for (int count = 0; row->values && count < SCRIPT_COUNTS; count++) {
        struct reading reading = subject_reading(&row->subject, script_count_names[count]);
        if (wanted >> count & 1 && reading_is_present(reading)) {
            sum->of[count] += (double)reading.value;
            sum->known |= 1U << count;
        }
    }
}

static void note_accesses(struct sharing *sharing)
{
    const struct profile *profile = sharing->analysis->profile;
    array_for_each (work, &profile->script_work) {
        uint64_t *number = map_insert(
            &sharing->lines, (uint64_t)profile->contexts.items[work->context].location, NULL);
        if (!*number) {
            array_push(&sharing->seen);
            *number = sharing->seen.count;
        }
        sharing->seen.items[*number - 1].accesses += (double)work->filtered_accesses;
        sharing->seen.items[*number - 1].misses += (double)work->filtered_misses;
        sharing->all_seen.accesses += (double)work->filtered_accesses;
        sharing->all_seen.misses += (double)work->filtered_misses;
    }
}

// Relative to that of all lines.
static double miss_rate(const struct sharing *sharing, profile_id frame)
{
    const struct profile *profile = sharing->analysis->profile;
    const uint64_t *number =
        map_find(&sharing->lines, (uint64_t)profile->contexts.items[frame].location);
    if (!number || !(sharing->all_seen.misses > 0 && sharing->all_seen.accesses > 0))
        return 1;
    struct seen_accesses seen = sharing->seen.items[*number - 1];
    double usual = sharing->all_seen.misses / sharing->all_seen.accesses;
    return (seen.misses / usual + PRIOR_ACCESSES) / (seen.accesses + PRIOR_ACCESSES);
}

static profile_id function_of(const struct sharing *sharing, profile_id context)
{
    const struct profile *profile = sharing->analysis->profile;
    profile_id function =
        profile->locations.items[profile->contexts.items[context].location].function;
    return sharing->is_interpreter[profile->functions.items[function].module] ? INTERPRETER
                                                                              : function;
}

static struct script_counts weights_of(const struct sharing *sharing,
                                       const struct profile_context_time *time)
{
    const struct analysis *analysis = sharing->analysis;
    profile_id frame = analysis->scripts.frames[time->context];
    bool is_helper = !frame && function_of(sharing, time->context) != INTERPRETER &&
                     sharing->has_python[analysis->profile->threads.items[time->thread].process];
    double ns = is_helper || !time->context ? 0 : (double)time->cpu_ns;
    double traffic = ns * miss_rate(sharing, frame);
    return (struct script_counts){.of = {[SCRIPT_FLOPS] = ns,
                                         [SCRIPT_INSTRUCTIONS] = ns,
                                         [SCRIPT_DRAM_READ_BYTES] = traffic,
                                         [SCRIPT_DRAM_WRITE_BYTES] = traffic}};
}

static void weigh(struct sharing *sharing, unsigned wanted)
{
    const struct analysis *analysis = sharing->analysis;
    const struct profile *profile = analysis->profile;
    for (size_t id = 1; id < profile->modules.count; id++)
        sharing->is_interpreter[id] = (profile_id)id == analysis->scripts.module ||
                                      python_path_is_interpreter(profile->modules.items[id].path);
    array_for_each (time, &profile->times)
        if (analysis->scripts.frames[time->context])
            sharing->has_python[profile->threads.items[time->thread].process] = true;
    array_for_each (row, &analysis->code.modules)
        if (sharing->is_interpreter[row->module])
            add_row(&sharing->counts[INTERPRETER], row, wanted);
    array_for_each (row, &analysis->code.functions)
        if (row->self.cpu_ns)
            add_row(&sharing->counts[row->function], row, wanted);
    note_accesses(sharing);
    array_for_each (time, &profile->times) {
        struct script_counts weights = weights_of(sharing, time);
        for (int count = 0; count < SCRIPT_COUNTS; count++)
            sharing->weights[function_of(sharing, time->context)].of[count] += weights.of[count];
    }
}

static void share_out(const struct sharing *sharing, const struct profile_context_time *time,
                      struct script_counts *to)
{
    profile_id function = function_of(sharing, time->context);
    const struct script_counts *whole = &sharing->counts[function];
    struct script_counts weights = weights_of(sharing, time);
    to->known |= whole->known;
    for (int count = 0; count < SCRIPT_COUNTS; count++)
        if (weights.of[count] > 0)
            to->of[count] +=
                whole->of[count] * weights.of[count] / sharing->weights[function].of[count];
}

struct script_counts *script_counts_by_context(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct script_counts *counts = memory_zeroed(profile->contexts.count, sizeof *counts);
    CLEANUP_FREE bool *is_interpreter = memory_zeroed(profile->modules.count, sizeof(bool));
    CLEANUP_FREE bool *has_python = memory_zeroed(profile->processes.count, sizeof(bool));
    CLEANUP_FREE struct script_counts *of_functions =
        memory_zeroed(2 * profile->functions.count, sizeof *of_functions);
    struct sharing sharing = {
        .analysis = analysis,
        .is_interpreter = is_interpreter,
        .has_python = has_python,
        .counts = of_functions,
        .weights = of_functions + profile->functions.count,
    };
    unsigned exact = analysis->code.has_exact_counts ? 1U << SCRIPT_FLOPS : 0;
    weigh(&sharing, ~exact);
    array_for_each (time, &profile->times) {
        profile_id frame = analysis->scripts.frames[time->context];
        if (!frame || !time->cpu_ns)
            continue;
        share_out(&sharing, time, &counts[frame]);
        if (profile->processes.items[profile->threads.items[time->thread].process].translated)
            counts[frame].known |= exact;
    }
    array_for_each (work, &profile->script_work) {
        profile_id frame = analysis->scripts.frames[work->context];
        counts[frame].of[SCRIPT_FLOPS] += (double)work->flops;
        counts[frame].known |= work->flops ? 1U << SCRIPT_FLOPS : 0;
    }
    map_deinit(&sharing.lines);
    array_deinit(&sharing.seen);
    return counts;
}
