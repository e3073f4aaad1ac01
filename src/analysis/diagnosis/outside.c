// One change usually removes all the calls of one kind of work in a loop: the malloc with its free,
// the sine with its cosine. So those make one group, and one finding at the group's busiest line.
#include "analysis/diagnosis/outside.h"

#include <math.h>

#include "analysis/diagnosis/call_instructions.h"
#include "analysis/diagnosis/library_advice.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

#define LEAST_SHARE 0.01 // of the run's work, for a group to be examined
// Data that passes through the kernel is copied, and on its way out it also fills fresh pages.
#define READ_BANDWIDTH 4e9
#define WRITE_BANDWIDTH 1e9
#define LONGEST_SMALL_CALL_SECONDS 50e-6

enum {
    FEWEST_SAMPLES = 5,
    FEWEST_CALLS = 8, // of each thread; the time of fewer lies in their size, which may be needed
    LONGEST_NAME = 40,
    SMALLEST_BLOCK_BYTES = 32,
};

struct group {
    const struct loop *loop;
    profile_id function;
    enum library_work work;
    const struct library_call *busiest; // one that ends something only if all do
    const struct library_call *second;  // the busiest with another name
    double cpu_seconds;
    double blocked_seconds;
    uint64_t samples;
    bool is_undone;
    bool has_other_lines; // that make the busiest's call too
};

typedef ARRAY(struct group) group_list;

const char *count_in_words(struct arena *arena, double count)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    size_t prefix = 0;
    for (; count >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        count /= 1000;
    return arena_format(arena, "%.3g%s", count, prefixes[prefix]);
}

// The name that the user knows the call by.
static const char *name_of(const struct library_call *call)
{
    const char *name = call->is_buffered && !strchr(call->callee, '+') ? call->callee : call->name;
    if (call->function.work == WORK_MAPPING && !strstr(call->callee, "::"))
        name = call->callee;
    if (starts_with(name, "_gfortran_st_") || starts_with(name, "_gfortran_transfer_"))
        return "Fortran's input and output";
    if (call->function.detail == MATH_VECTOR)
        return strchr(name + 1, '_') + 1;
    if (starts_with(name, "_gfortran_"))
        return name + strlen("_gfortran_");
    if (!strstr(name, "::") && strlen(name) <= LONGEST_NAME)
        return starts_with(name, "operator ") ? strstr(name, "new") ? "new" : "delete" : name;
    if (call->is_buffered || call->function.work == WORK_FORMATTING)
        return call->through == SYSTEM_FLUSH ? "a stream's flush" : "a stream's operators";
    return call->function.detail == ALLOCATION_GROWTH ? "a container's reallocation" : call->name;
}

const char *calls_in_words(struct analysis *analysis, const struct library_call *call,
                           uint64_t count)
{
    struct arena *arena = &analysis->arena;
    if (!count)
        return arena_format(arena, "calls of %s", name_of(call));
    bool is_partial = subject_reading(&analysis->run.subject, "instructions").partial;
    return arena_format(arena, "%s%s call%s of %s", is_partial ? "at least " : "",
                        count_in_words(arena, (double)count), count > 1 ? "s" : "", name_of(call));
}

struct finding finding_of_call(const struct analysis *analysis, const struct library_call *call)
{
    const struct profile_location *own = &analysis->profile->locations.items[call->own];
    struct finding finding = {.function = own->function, .file = own->file, .line = own->line};
    CLEANUP(number_list_deinit) number_list ranks = {0};
    array_for_each (rank, &call->ranks)
        *array_push(&ranks) = *rank;
    number_list_settle(&ranks);
    array_for_each (rank, &ranks)
        *array_push(&finding.ranks) = *rank;
    return finding;
}

static struct group *group_of(const struct analysis *analysis, group_list *groups,
                              const struct library_call *call)
{
    struct group wanted = {
        .loop = call->loop,
        .function = analysis->profile->locations.items[call->own].function,
        .work = call->function.work,
        .busiest = call,
    };
    array_for_each (group, groups)
        if (group->work == wanted.work && group->loop == wanted.loop &&
            (wanted.loop || group->function == wanted.function))
            return group;
    array_for_each (group, groups)
        if (group->work == wanted.work && group->function == wanted.function && call->function.ends)
            return group;
    struct group *added = array_push(groups);
    *added = wanted;
    return added;
}

// Other waits in the kernel, such as for a pipe or a disk, would not end if calls were fewer.
static bool blocks_needlessly(const struct library_call *call)
{
    return call->function.work == WORK_LOCKING || call->function.detail == SYSTEM_SYNC ||
           call->function.detail == SYSTEM_OPEN || call->function.detail == MATH_RANDOM;
}

static void add_call(struct group *group, const struct library_call *call)
{
    group->cpu_seconds += call->cpu_seconds;
    group->blocked_seconds += blocks_needlessly(call) ? call->blocked_seconds : 0;
    group->samples += call->samples;
    group->is_undone |= call->function.ends && call->loop == group->loop;
    // Growth is the reason for the allocations beside it.
    if (call->function.detail == ALLOCATION_GROWTH &&
        call->cpu_seconds > group->busiest->cpu_seconds / 2 &&
        group->busiest->function.detail != ALLOCATION_GROWTH)
        group->busiest = call;
    if (strcmp(name_of(call), name_of(group->busiest)) == 0)
        group->has_other_lines |= call != group->busiest;
    else
        group->second = group->second ?: call;
}

// What is freed in another function goes away with the allocations, whichever of them made it.
static void share_out_frees(group_list *groups)
{
    double freeing = 0, allocating = 0;
    array_for_each (group, groups)
        if (group->work == WORK_ALLOCATION)
            *(group->busiest->function.ends ? &freeing : &allocating) += group->cpu_seconds;
    if (allocating <= 0)
        return;
    array_for_each (group, groups)
        if (group->work == WORK_ALLOCATION)
            group->cpu_seconds *= group->busiest->function.ends ? 0 : 1 + freeing / allocating;
}

// An object that is copied is also allocated, and the same change saves both.
static void join_copies(const struct analysis *analysis, group_list *groups)
{
    const struct profile_location *locations = analysis->profile->locations.items;
    array_for_each (copy, groups) {
        if (copy->work != WORK_COPYING)
            continue;
        array_for_each (other, groups) {
            if (other->work != WORK_ALLOCATION || other->function != copy->function ||
                locations[other->busiest->own].line != locations[copy->busiest->own].line)
                continue;
            struct group *larger = copy->cpu_seconds > other->cpu_seconds ? copy : other;
            double both = copy->cpu_seconds + other->cpu_seconds;
            copy->cpu_seconds = other->cpu_seconds = 0;
            larger->cpu_seconds = both;
        }
    }
}

static group_list groups_of(const struct analysis *analysis, const library_call_list *calls)
{
    group_list groups = {0};
    double least = LEAST_SHARE / 10 * seconds_from_ns(times_work_ns(&analysis->run.times));
    // Calls that end something come last, to join the groups of those that began it.
    for (int ends = 0; ends <= 1; ends++)
        array_for_each (call, calls)
            if (call->function.ends == ends && call->function.work != WORK_MAPPING &&
                call->cpu_seconds + call->blocked_seconds >= least)
                add_call(group_of(analysis, &groups, call), call);
    share_out_frees(&groups);
    join_copies(analysis, &groups);
    return groups;
}

static bool enters_kernel(const struct library_call *call)
{
    return call->function.work == WORK_SYSTEM_CALL && call->function.detail != SYSTEM_CLOCK;
}

// The parts of the time sampled in system calls that no change of the program would remove.
struct kernel_shares {
    double own;  // the translator's, which handles each call in user mode
    double data; // of transfers: what moving their bytes takes, however large the pieces
};

static struct kernel_shares kernel_shares_of(const struct analysis *analysis,
                                             const library_call_list *calls)
{
    double sampled = 0, transferring = 0, moving = 0;
    array_for_each (call, calls) {
        sampled += enters_kernel(call) ? call->cpu_seconds : 0;
        transferring += call->function.detail == SYSTEM_TRANSFER ? call->cpu_seconds : 0;
    }
    // A process's bytes include those of its children.
    const struct profile *profile = analysis->profile;
    array_for_each (row, &profile->process_placements)
        if (analysis->processes[row->process].times.samples >= FEWEST_SAMPLES)
            moving += (double)row->read_bytes / READ_BANDWIDTH +
                      (double)row->written_bytes / WRITE_BANDWIDTH;
    struct kernel_shares shares = {.data = transferring > 0 ? fmin(1, moving / transferring) : 0};
    struct reading system = subject_reading(&analysis->run.subject, "system_seconds");
    if (analysis->translated && reading_is_present(system) && sampled > 0)
        shares.own = fmax(0, 1 - (double)system.value / sampled);
    return shares;
}

// Threads that no longer block gain only as far as there are CPUs for them.
static double idle_seconds(const struct analysis *analysis)
{
    double cpus = 0;
    array_for_each (host, &analysis->profile->hosts)
        cpus += host->cpus;
    return fmax(0, fmax(cpus, 1) * findings_run_seconds(analysis) -
                       seconds_from_ns(analysis->run.times.cpu_ns));
}

static const char *duration_in_words(struct arena *arena, double seconds)
{
    if (seconds < 999.5e-9)
        return arena_format(arena, "%.0f ns", fmax(1, seconds * 1e9));
    if (seconds < 999.5e-6)
        return arena_format(arena, "%.*f us", seconds < 1e-5, seconds * 1e6);
    return arena_format(arena, "%.*f ms", seconds < 1e-2, seconds * 1e3);
}

static const char *evidence_of(struct analysis *analysis, const struct group *group, uint64_t count,
                               double seconds)
{
    struct arena *arena = &analysis->arena;
    const char *with = "", *each = "", *where = "";
    if (group->second)
        with = arena_format(arena, ", with those of %s,", name_of(group->second));
    else if (group->has_other_lines)
        with = ", with more on other lines of the loop,";
    if (count > 1 && !group->has_other_lines)
        each = arena_format(arena, ", %s each", duration_in_words(arena, seconds / (double)count));
    if (group->busiest->is_buffered)
        where = " in the kernel";
    else if (seconds > 2 * group->cpu_seconds)
        where = ", most of it blocked";
    return arena_format(arena, "%s%s take %.*f s%s%s",
                        calls_in_words(analysis, group->busiest, count), with, seconds < 10 ? 2 : 1,
                        seconds, where, each);
}

// A thread that is preempted while it holds a lock makes the others wait for longer. That part of
// their wait comes from the busy machine, and is no gain for a change to the code.
static double preempted_share(const struct analysis *analysis)
{
    double preempted = seconds_from_ns(analysis->run.times.preempted_ns);
    return preempted > 0 ? preempted / (preempted + seconds_from_ns(analysis->run.times.cpu_ns))
                         : 0;
}

static void examine(struct diagnosis *diagnosis, const struct group *group,
                    struct kernel_shares shares)
{
    struct analysis *analysis = diagnosis->analysis;
    const struct library_call *call = group->busiest;
    double own = enters_kernel(call) ? shares.own * group->cpu_seconds : 0;
    if (group->cpu_seconds + group->blocked_seconds <
            LEAST_SHARE * seconds_from_ns(times_work_ns(&analysis->run.times)) ||
        (group->samples < FEWEST_SAMPLES && group->blocked_seconds < SHORTEST_DIAGNOSED_SECONDS))
        return;
    double blocked = fmin(group->blocked_seconds, idle_seconds(analysis));
    double seconds = group->cpu_seconds - own + blocked;
    uint64_t count = library_call_count(analysis, call);
    if (count && count < FEWEST_CALLS * call->threads && group->work != WORK_LOCKING)
        return;
    double needed = group->work == WORK_LOCKING ? preempted_share(analysis) * blocked : 0;
    if (call->function.detail == SYSTEM_TRANSFER) {
        needed = shares.data * group->cpu_seconds;
        bool is_large = count && seconds / (double)count > LONGEST_SMALL_CALL_SECONDS;
        if (is_large || needed > seconds / 2)
            return;
    }
    // More blocks than the program's memory could hold at once were given back meanwhile.
    bool is_undone =
        group->is_undone || (double)count * SMALLEST_BLOCK_BYTES >
                                1024 * subject_value(&analysis->run.subject, "max_rss_kb");
    struct remedy remedy = remedy_for(analysis, call, is_undone);
    struct finding finding = finding_of_call(analysis, call);
    finding.kind = remedy.kind;
    finding.headline = remedy.headline;
    finding.advice = remedy.advice;
    finding.evidence = evidence_of(analysis, group, count, seconds);
    finding.seconds = remedy.share * (seconds - needed);
    finding.at_stake_seconds = seconds;
    finding.is_of_blocking = blocks_needlessly(call);
    double threads = blocked > group->cpu_seconds / 2
                         ? (double)call->threads
                         : findings_threads_sharing(analysis, finding.function);
    finding.speedup =
        findings_speedup(finding.seconds / threads, findings_run_seconds(analysis) - own / threads);
    diagnosis_offer(diagnosis, group->loop, finding);
}

void outside_find(struct diagnosis *diagnosis)
{
    struct analysis *analysis = diagnosis->analysis;
    if (seconds_from_ns(times_all_ns(&analysis->run.times)) < SHORTEST_DIAGNOSED_SECONDS / 2)
        return;
    CLEANUP(library_calls_deinit) library_call_list calls = library_calls_find(analysis);
    page_faults_find(diagnosis, &calls);
    struct kernel_shares shares = kernel_shares_of(analysis, &calls);
    group_list groups = groups_of(analysis, &calls);
    array_for_each (group, &groups)
        examine(diagnosis, group, shares);
    array_deinit(&groups);
}
