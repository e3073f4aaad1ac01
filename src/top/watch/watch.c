#include "top/watch/watch.h"

#include <errno.h>
#include <math.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "top/watch/attach.h"
#include "top/watch/cpu_rows.h"
#include "top/watch/engines.h"

enum {
    SAMPLES_PER_INTERVAL = 200,    // a ring holds 256
    SHORTEST_PERIOD_NS = 10000000, // on a virtual machine, a sample can cost the task 40 us
    PERIOD_ODDITY_NS = 12347,      // so that samples keep step with no program's timer
    FEWEST_DESCRIPTORS = 2,        // for a task's folder and a file in it
};

struct watch {
    const struct watch_options *options;
    struct task_choice choice;
    struct nodes nodes;
    struct engines engines;
    struct tasks tasks;
    struct pmu pmu;
    struct code_files files;
    struct histories thread_histories;
    struct histories process_histories;
    struct interval interval;
    struct arena texts; // of the interval
};

static struct error *cannot_read_tasks(int number)
{
    return error_create("cannot read the tasks in /proc: %s%s", strerror(number),
                        number == EMFILE ? "; raise ulimit -Hn" : "");
}

static struct error *choose_pid(struct task_choice *choice, pid_t id)
{
    uid_t user;
    struct task_status status;
    pid_t pid = procfs_process_of(id);
    if (!procfs_user(pid, &user) || !procfs_status(pid, 0, &status))
        return error_create("there is no process %d", id);
    if (user != geteuid() && geteuid() != 0)
        return error_create("process %d belongs to another user; only root may watch it", id);
    if (status.is_kernel_thread)
        return error_create("process %d is a thread of the kernel, which has no user time", id);
    array_for_each (known, &choice->pids)
        if (*known == pid)
            return NULL;
    *array_push(&choice->pids) = pid;
    return NULL;
}

static struct error *prepare(struct watch *watch)
{
    const struct watch_options *options = watch->options;
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
    if (access("/proc/self/stat", R_OK) != 0)
        return error_create("cannot watch any task: /proc is not mounted");
    if (!descriptors_are_free(FEWEST_DESCRIPTORS))
        return cannot_read_tasks(errno);
    TRY(pmu_init(&watch->pmu));
    array_for_each (pid, &options->pids)
        TRY(choose_pid(&watch->choice, *pid));
    // The next reading says so if the library keeps failing.
    error_destroy(engines_init(&watch->engines, &watch->nodes));
    if (!options->prefers_engines || !watch->nodes.all.count)
        nodes_add_numa(&watch->nodes);
    return nodes_choose(&watch->nodes, &options->nodes);
}

struct error *watch_create(const struct watch_options *options, struct watch **result)
{
    struct watch *watch = memory_zeroed(1, sizeof *watch);
    watch->options = options;
    watch->choice.with_children = options->with_children;
    watch->tasks.choice = &watch->choice;
    watch->interval.nodes = &watch->nodes;
    watch->interval.sample_period_ns =
        MAX_OF(options->delay_ns / SAMPLES_PER_INTERVAL, SHORTEST_PERIOD_NS) + PERIOD_ODDITY_NS;
    struct error *error = prepare(watch) ?: watch_advance(watch);
    if (error) {
        watch_destroy(watch);
        return error;
    }
    *result = watch;
    return NULL;
}

void watch_destroy(struct watch *watch)
{
    if (!watch)
        return;
    tasks_deinit(&watch->tasks);
    engines_deinit(&watch->engines);
    code_files_deinit(&watch->files);
    pmu_deinit(&watch->pmu);
    nodes_deinit(&watch->nodes);
    histories_deinit(&watch->thread_histories);
    histories_deinit(&watch->process_histories);
    array_deinit(&watch->choice.pids);
    array_deinit(&watch->interval.threads);
    array_deinit(&watch->interval.processes);
    array_deinit(&watch->interval.notices);
    arena_deinit(&watch->texts);
    free(watch);
}

#define add_notice(watch, ...) \
    name_list_add(&(watch)->interval.notices, arena_format(&(watch)->texts, __VA_ARGS__))

static bool is_chosen(const struct watch *watch, pid_t pid)
{
    array_for_each (process, &watch->tasks.processes)
        if ((*process)->pid == pid)
            return (*process)->is_watched;
    return false;
}

static void read_engines(struct watch *watch)
{
    task_row_list rows = {0};
    struct error *error = engines_read(&watch->engines, &watch->nodes, &rows);
    if (error)
        add_notice(watch, "%s", error->message);
    error_destroy(error);
    for (size_t first = 0, end = 0; first < rows.count; first = end) {
        const struct task_row *row = &rows.items[first];
        while (end < rows.count && rows.items[end].pid == row->pid &&
               rows.items[end].node == row->node)
            end++;
        if (watch->choice.pids.count && !is_chosen(watch, row->pid))
            continue;
        for (size_t i = first; i < end; i++)
            *array_push(&watch->interval.threads) = rows.items[i];
        *array_push(&watch->interval.processes) = row_of_process(row, end - first);
    }
    array_deinit(&rows);
}

static void skip_process(void *context, struct watched_process *process)
{
    (void)context, (void)process;
}

static void notice_shortage(struct watch *watch, struct refusal refusal)
{
    add_notice(watch, "%s, so the busiest come first; %s", refusal.reason, refusal.remedy);
}

static void read_cpus(struct watch *watch)
{
    if (!nodes_show_cpus(&watch->nodes)) {
        if (watch->choice.pids.count)
            tasks_advance(&watch->tasks, skip_process, NULL);
        return;
    }
    code_files_start_round(&watch->files, watch->tasks.round + 1);
    tasks_advance(&watch->tasks, cpu_rows_add,
                  &(struct row_maker){&watch->pmu, &watch->files, &watch->interval, &watch->texts});
    unsigned shortages =
        attach_sources(&watch->tasks, &watch->nodes, &watch->pmu, watch->interval.sample_period_ns);
    if (shortages & SHORT_OF_DESCRIPTORS || watch->files.lacked_descriptors)
        notice_shortage(watch, refusal_no_descriptors);
    if (shortages & SHORT_OF_LOCKED_MEMORY)
        notice_shortage(watch, refusal_no_locked_memory);
}

// A setting that keeps busy tasks from being sampled is named without being asked for.
static void notice_gaps(struct watch *watch)
{
    array_for_each (process, &watch->tasks.processes) {
        array_for_each (thread, &(*process)->threads) {
            struct refusal refusal = thread->no_ring;
            if (refusal.remedy && refusal.reason != refusal_no_locked_memory.reason && thread->load)
                add_notice(watch, "tasks cannot be sampled: %s; %s", refusal.reason,
                           refusal.remedy);
        }
    }
    array_for_each (row, &watch->interval.threads)
        if (slow_limits_miss(&watch->options->slow, row) &&
            !isnan(row->history->efftime[HISTORY_LENGTH - 2]))
            add_notice(watch,
                       "some busy tasks cannot be marked as slow: their source lacks the figure");
}

static int compare_rows(const void *first, const void *second)
{
    const struct task_row *a = first, *b = second;
    return COMPARE(a->node, b->node) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
}

static void arrange(const struct nodes *nodes, task_row_list *rows)
{
    size_t kept = 0;
    bool in_order = true;
    array_for_each (row, rows) {
        if (!nodes->all.items[row->node].is_shown)
            continue;
        in_order &= !kept || compare_rows(&rows->items[kept - 1], row) < 0;
        if (row != &rows->items[kept++])
            rows->items[kept - 1] = *row;
    }
    rows->count = kept;
    if (!in_order)
        array_sort(rows, compare_rows);
}

static void add_to_sum(struct reading *sum, const struct task_row *row, enum task_column column)
{
    struct reading more = row->metrics[column];
    bool lacks_some = sum->partial || (more.reason && !row_is_idle(row));
    if (!more.reason)
        *sum = sum->reason ? more : reading_derive(sum->value + more.value, *sum, more);
    sum->partial |= lacks_some;
}

static void sum_nodes(struct nodes *nodes, const task_row_list *threads)
{
    array_for_each (node, &nodes->all)
        node->mops = node->mflops = reading_absent("none of its tasks has this figure", NULL);
    array_for_each (row, threads) {
        add_to_sum(&nodes->all.items[row->node].mops, row, COLUMN_MOPS);
        add_to_sum(&nodes->all.items[row->node].mflops, row, COLUMN_MFLOPS);
    }
}

// A task that could not be read looks like one that has ended.
static struct error *check_for_missed_tasks(struct watch *watch)
{
    int number = proc_take_failure();
    if (!number)
        return NULL;
    struct error *error = cannot_read_tasks(number);
    if (!watch->interval.threads.count)
        return error;
    add_notice(watch, "some tasks may be missing: %s", error->message);
    error_destroy(error);
    return NULL;
}

const struct interval *watch_interval(const struct watch *watch)
{
    return &watch->interval;
}

struct error *watch_advance(struct watch *watch)
{
    struct interval *interval = &watch->interval;
    interval->start_ns = interval->end_ns;
    interval->end_ns = clock_monotonic_ns();
    interval->threads.count = interval->processes.count = interval->notices.count = 0;
    arena_deinit(&watch->texts);
    read_cpus(watch);
    read_engines(watch);
    arrange(&watch->nodes, &interval->threads);
    arrange(&watch->nodes, &interval->processes);
    histories_advance(&watch->thread_histories, &interval->threads, &watch->options->slow);
    histories_advance(&watch->process_histories, &interval->processes, &watch->options->slow);
    sum_nodes(&watch->nodes, &interval->threads);
    notice_gaps(watch);
    interval->is_last = watch->choice.pids.count;
    array_for_each (process, &watch->tasks.processes)
        interval->is_last &= !(*process)->is_watched;
    return check_for_missed_tasks(watch);
}
