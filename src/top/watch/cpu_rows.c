#include "top/watch/cpu_rows.h"

#include "base/clock.h"

#define WRAP_IT "start it with fathom run"
#define UNSEEN_SHARE 0.05

static struct reading refused(struct refusal refusal)
{
    return reading_absent(refusal.reason, refusal.remedy);
}

// Why a thread has no source at all, or something present if one was tried for it.
static struct reading why_unattached(const struct watched_process *process,
                                     const struct watched_thread *thread)
{
    if (process->no_ledger.reason)
        return refused(process->no_ledger);
    if (process->changed_program)
        return reading_absent("it started another program in this interval", NULL);
    if (thread->no_pmu.reason || thread->bank.counters.count)
        return reading_of(0, READING_KERNEL);
    return reading_absent("it was new or idle when this interval began", NULL);
}

static void count_with_pmu(const struct row_maker *maker, struct watched_thread *thread,
                           struct task_row *row)
{
    if (!thread->bank.counters.count) {
        struct refusal refusal = thread->no_pmu;
        row_fill_counts(
            row,
            reading_absent(refusal.reason, refusal.reason == refusal_no_pmu.reason && HAS_TRANSLATOR
                                               ? WRAP_IT
                                               : refusal.remedy));
        row->counts[COUNT_LLC_ACCESSES] = row->counts[COUNT_LLC_MISSES] = refused(refusal);
        return;
    }
    row_fill_counts(row, reading_absent("the PMU does not count it", NULL));
    pmu_read(maker->pmu, &thread->bank, row_cpu_seconds(row) > 0, row);
    row->source = SOURCE_PMU;
}

// What the counts lack of the three vector columns, the samples would have given.
static void blame_samples(struct task_row *row, struct reading absent)
{
    static const enum task_count counts[] = {COUNT_VECTOR_INSTRUCTIONS, COUNT_VECTOR_ELEMENTS,
                                             COUNT_VECTOR_SECONDS};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (row->counts[counts[i]].reason)
            row->counts[counts[i]] = absent;
}

static void add_samples(const struct row_maker *maker, struct watched_process *process,
                        struct watched_thread *thread, address_list *addresses,
                        struct task_row *row)
{
    if (!thread->ring.page && !process->ledger) {
        if (thread->no_ring.reason)
            blame_samples(row, refused(thread->no_ring));
        return;
    }
    if (thread->ring.page && row_cpu_seconds(row) > 0)
        address_ring_drain(&thread->ring, addresses);
    const char *trouble = code_files_describe(maker->files, &process->mappings, addresses, row);
    if (trouble)
        blame_samples(row, reading_absent(trouble, NULL));
    row->source = MIN_OF(row->source, SOURCE_SAMPLED);
}

static void set_times(struct task_row *row, const struct task_times *times, uint64_t user_ticks)
{
    row->counts[COUNT_USER_SECONDS] = reading_of(times->user_seconds, READING_KERNEL);
    row->counts[COUNT_SYSTEM_SECONDS] = reading_of(times->system_seconds, READING_KERNEL);
    row->total_user_seconds = seconds_from_ns(proc_ticks_ns(user_ticks));
}

static void fill_row(const struct row_maker *maker, struct watched_process *process,
                     struct watched_thread *thread, struct task_row *row)
{
    address_list addresses = {0};
    struct reading unattached = why_unattached(process, thread);
    set_times(row, &thread->times, thread->clock.user_ticks);
    if (unattached.reason)
        row_fill_counts(row, unattached);
    else
        count_with_pmu(maker, thread, row);
    bool is_damaged =
        process->ledger && !live_ledger_fill(process->ledger, row, &addresses, maker->texts);
    if (!is_damaged)
        add_samples(maker, process, thread, &addresses, row);
    array_deinit(&addresses);
    // A process may have thousands of threads that only wait.
    if (!row_is_idle(row) || thread->tid == process->pid)
        script_lines_fill(&process->script, &process->mappings, process->ledger, row, maker->texts);
    row->counts[COUNT_PORT_CONFLICT_SECONDS] =
        reading_absent("only a vector engine measures this time", NULL);
    if (row->source != SOURCE_LEDGER)
        row->counts[COUNT_L1_MISS_SECONDS] = reading_absent(
            "this time is only simulated", "start the program under fathom run, with exact counts");
    row_derive(row);
}

// Threads that came and went within the interval have no row, but their time is the process's.
static void add_process_row(const struct watched_process *process, const struct task_row *threads,
                            size_t count, task_row_list *rows)
{
    struct task_row *row = array_push(rows);
    *row = row_of_process(threads, count);
    double unseen_seconds =
        process->times.user_seconds + process->times.system_seconds - row_cpu_seconds(row);
    row->comm = process->status.comm;
    row->birth = process->status.birth;
    if (unseen_seconds > UNSEEN_SHARE * row->elapsed_seconds && process->times.elapsed_seconds) {
        set_times(row, &process->times, 0);
        row->metrics[COLUMN_EFFTIME].value =
            process->times.user_seconds / process->times.elapsed_seconds;
        for (size_t i = COUNT_INSTRUCTIONS; i < TASK_COUNT_TOTAL; i++)
            row->counts[i].partial = true;
        row->metrics[COLUMN_MOPS].partial = row->metrics[COLUMN_MFLOPS].partial = true;
    }
    row->total_user_seconds = seconds_from_ns(proc_ticks_ns(process->clock.user_ticks));
    row->metrics[COLUMN_USRSEC].value = row->total_user_seconds;
}

void cpu_rows_add(void *context, struct watched_process *process)
{
    const struct row_maker *maker = context;
    task_row_list *rows = &maker->interval->threads;
    size_t first = rows->count;
    if (process->ledger)
        live_ledger_advance(process->ledger, process->ran);
    array_for_each (thread, &process->threads) {
        if (!thread->times.elapsed_seconds)
            continue;
        struct task_row *row = array_push(rows);
        row->pid = process->pid;
        row->tid = thread->tid;
        row->threads = 1;
        row->birth = thread->status.birth;
        row->node = nodes_of_cpu(maker->interval->nodes, thread->status.cpu);
        row->comm = thread->tid == process->pid ? process->status.comm : thread->status.comm;
        row->owner = &process->owner;
        row->source = SOURCE_KERNEL;
        row->elapsed_seconds = thread->times.elapsed_seconds;
        row->runnable_seconds = thread->times.runnable_seconds;
        fill_row(maker, process, thread, row);
    }
    if (rows->count > first)
        add_process_row(process, &rows->items[first], rows->count - first,
                        &maker->interval->processes);
}
