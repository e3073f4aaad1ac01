#include "analysis/scope.h"

#include "analysis/analysis.h"
#include "analysis/parallel/parallel.h"
#include "base/clock.h"
#include "profile/resources.h"

// A thread's clock is read a little before or after its process's usage.
#define CLOCKS_AGREE_SECONDS 0.001L

struct running_sum {
    bool recorded;
    struct reading reading;
};

static bool has_value(const struct running_sum *running)
{
    return running->recorded && reading_is_present(running->reading);
}

static void running_sum_add(struct running_sum *sum, struct reading more, bool is_peak)
{
    if (has_value(sum) && reading_is_present(more)) {
        long double value = sum->reading.value;
        value = is_peak ? MAX_OF(value, more.value) : value + more.value;
        float error_bound = sum->reading.error_bound + more.error_bound;
        sum->reading = reading_derive(value, sum->reading, more);
        sum->reading.error_bound = error_bound;
    } else if (!sum->recorded || (!has_value(sum) && reading_is_present(more))) {
        *sum = (struct running_sum){.recorded = true, .reading = more};
    }
}

static bool is_peak(const struct profile *profile, size_t quantity)
{
    const struct profile_resource *resource =
        profile_resource_find(profile->quantities.items[quantity]);
    return resource && resource->kind == PROFILE_RESOURCE_PEAK;
}

// Why a scope lacks what the one around it has.
static struct reading lacking(const struct scope *scope, struct reading outer)
{
    const struct scope *process = scope->parent->parent ? scope->parent : scope;
    if (!reading_is_present(outer))
        return outer;
    if (outer.source == READING_EXACT && process->native)
        return reading_absent(process->native->message, process->native->remedy);
    if (outer.source == READING_SIMULATED)
        return reading_absent(NOT_SIMULATED);
    return reading_absent(process == scope ? "it was not counted for this process by itself"
                                           : "it was not counted for this thread by itself",
                          NULL);
}

static bool lookup_recorded(const struct scope *scope, profile_id quantity, struct reading *reading)
{
    if (scope->running_sums[quantity].recorded) {
        *reading = scope->running_sums[quantity].reading;
        return true;
    }
    if (!scope->parent || !lookup_recorded(scope->parent, quantity, reading))
        return false;
    *reading = lacking(scope, *reading);
    return true;
}

// The kernel's sum leaves out processes that no one waited for, though their counts are in ours.
static struct reading cpu_seconds_of(const struct scope *scope)
{
    const struct profile *profile = scope->subject.analysis->profile;
    const struct running_sum *user = &scope->running_sums[quantity_find(profile, "user_seconds")];
    const struct running_sum *system =
        &scope->running_sums[quantity_find(profile, "system_seconds")];
    struct reading threads = scope->thread_cpu_seconds;
    if (!has_value(user) || !has_value(system))
        return threads;
    struct reading usage =
        reading_derive(user->reading.value + system->reading.value, user->reading, system->reading);
    bool lacks_some =
        reading_is_present(threads) && threads.value > usage.value + CLOCKS_AGREE_SECONDS;
    return lacks_some ? threads : usage;
}

static bool lookup(const struct subject *subject, const struct quantity *quantity,
                   struct reading *reading)
{
    const struct scope *scope = (const struct scope *)subject;
    if (quantity->kind == QUANTITY_WALL_SECONDS) {
        *reading = scope->wall_seconds;
        return true;
    }
    if (quantity->kind == QUANTITY_CPU_SECONDS) {
        *reading = cpu_seconds_of(scope);
        return true;
    }
    if (!scope->parent && parallel_lookup(subject->analysis->parallel, quantity->name, reading))
        return true;
    return lookup_recorded(scope, quantity->id, reading);
}

static void scope_init(struct analysis *analysis, struct scope *scope, struct scope *parent,
                       size_t id)
{
    size_t quantities = analysis->profile->quantities.count;
    *scope = (struct scope){
        .subject = {analysis, lookup},
        .id = (profile_id)id,
        .parent = parent,
        .thread_cpu_seconds = reading_absent("its CPU time was not recorded", NULL),
        .running_sums = arena_zeroed(&analysis->arena, quantities, sizeof *scope->running_sums),
    };
    if (parent) {
        scope->next_sibling = parent->first_child;
        parent->first_child = scope;
        parent->child_count++;
    }
}

static struct reading seconds_between(uint64_t start_ns, uint64_t end_ns)
{
    if (!start_ns || end_ns < start_ns)
        return reading_absent("its start or end was not seen", NULL);
    return reading_of(seconds_from_ns(end_ns - start_ns), READING_KERNEL);
}

// Scopes are made from the last to the first, since each is put before its siblings.
static void create_scopes(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    scope_init(analysis, &analysis->run, NULL, 0);
    analysis->run.wall_seconds = reading_of(seconds_from_ns(profile->run.wall_ns), READING_KERNEL);

    analysis->processes =
        arena_zeroed(&analysis->arena, profile->processes.count, sizeof(struct scope));
    for (size_t id = profile->processes.count - 1; id > 0; id--) {
        const struct profile_process *process = &profile->processes.items[id];
        scope_init(analysis, &analysis->processes[id], &analysis->run, id);
        analysis->processes[id].wall_seconds = seconds_between(process->start_ns, process->end_ns);
        analysis->translated |= process->translated;
    }

    analysis->threads =
        arena_zeroed(&analysis->arena, profile->threads.count, sizeof(struct scope));
    for (size_t id = profile->threads.count - 1; id > 0; id--) {
        const struct profile_thread *thread = &profile->threads.items[id];
        struct scope *scope = &analysis->threads[id];
        scope_init(analysis, scope, &analysis->processes[thread->process], id);
        uint64_t process_end_ns = profile->processes.items[thread->process].end_ns;
        scope->wall_seconds =
            seconds_between(thread->start_ns, thread->end_ns ? thread->end_ns : process_end_ns);
        if (thread->cpu_ns)
            scope->thread_cpu_seconds = reading_of(seconds_from_ns(thread->cpu_ns), READING_KERNEL);
    }
}

static void enter_reading(struct analysis *analysis, const struct profile_reading *row)
{
    struct scope *scope = &analysis->run;
    if (row->scope.thread)
        scope = &analysis->threads[row->scope.thread];
    else if (row->scope.process)
        scope = &analysis->processes[row->scope.process];

    running_sum_add(&scope->running_sums[row->quantity], reading_of_row(row),
                    is_peak(analysis->profile, (size_t)row->quantity));
}

static void enter_note(struct scope *process, const struct profile_note *note)
{
    if (note->kind == PROFILE_NOTE_NATIVE && !process->native)
        process->native = note;
    if (note->kind == PROFILE_NOTE_SLOWDOWN && process->parent) {
        name_list_add(&process->slowed_by, note->message);
        name_list_add(&process->parent->slowed_by, note->message);
    }
    process->is_daemon |= note->kind == PROFILE_NOTE_DAEMON;
    process->has_gaps |= note->kind == PROFILE_NOTE_NATIVE || note->kind == PROFILE_NOTE_PARTIAL;
}

// A scope keeps a value of its own, and a reason of its own if nothing inside it has a value.
static void settle(struct running_sum *own, struct running_sum sum, bool lacks_some)
{
    if (has_value(own) || (own->recorded && !has_value(&sum)))
        return;
    *own = sum;
    own->reading.partial |= lacks_some;
}

static void sum_children(struct scope *scope)
{
    const struct profile *profile = scope->subject.analysis->profile;
    for (size_t quantity = 1; quantity < profile->quantities.count; quantity++) {
        struct running_sum sum = {0};
        bool lacks_some = false;
        bool peak = is_peak(profile, quantity);
        for (const struct scope *child = scope->first_child; child; child = child->next_sibling) {
            lacks_some |= !has_value(&child->running_sums[quantity]);
            struct reading reading = child->running_sums[quantity].reading;
            // A daemon's counts lack the rest of its life, but nothing of the run.
            reading.partial &= !child->is_daemon || child->has_gaps;
            if (child->running_sums[quantity].recorded)
                running_sum_add(&sum, reading, peak);
        }
        settle(&scope->running_sums[quantity], sum, lacks_some);
    }

    struct running_sum cpu = {.recorded = true, .reading = scope->thread_cpu_seconds};
    bool lacks_some = false;
    for (const struct scope *child = scope->first_child; child; child = child->next_sibling) {
        lacks_some |= !reading_is_present(child->thread_cpu_seconds);
        running_sum_add(&cpu, child->thread_cpu_seconds, false);
        times_add(&scope->times, child->times);
    }
    scope->thread_cpu_seconds = cpu.reading;
    scope->thread_cpu_seconds.partial |= lacks_some;
}

void scopes_build(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    create_scopes(analysis);
    array_for_each (row, &profile->readings)
        enter_reading(analysis, row);
    array_for_each (row, &profile->times)
        times_add(&analysis->threads[row->thread].times, times_of_row(profile, row));
    array_for_each (note, &profile->notes)
        enter_note(&analysis->processes[note->process], note);

    for (struct scope *process = analysis->run.first_child; process;
         process = process->next_sibling)
        sum_children(process);
    sum_children(&analysis->run);
}

void scopes_deinit(struct analysis *analysis)
{
    for (struct scope *process = analysis->run.first_child; process;
         process = process->next_sibling)
        array_deinit(&process->slowed_by);
    array_deinit(&analysis->run.slowed_by);
}

struct reading scope_off_cpu_seconds(const struct scope *thread)
{
    long double rest = thread->wall_seconds.value - thread->thread_cpu_seconds.value;
    // The two clocks are not read at the same instant.
    return reading_derive(MAX_OF(rest, 0), thread->wall_seconds, thread->thread_cpu_seconds);
}

static int compare_cpu_times(const void *first, const void *second)
{
    long double a = (*(const struct scope *const *)first)->thread_cpu_seconds.value;
    long double b = (*(const struct scope *const *)second)->thread_cpu_seconds.value;
    return COMPARE(b, a);
}

scope_list scope_busiest_children(const struct scope *scope, size_t most)
{
    scope_list children = {0};
    for (const struct scope *child = scope->first_child; child; child = child->next_sibling)
        *array_push(&children) = child;
    if (children.count > most) {
        array_sort(&children, compare_cpu_times);
        children.count = most;
    }
    return children;
}
