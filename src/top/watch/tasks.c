#include "top/watch/tasks.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "top/watch/threads.h"

enum {
    // Ending or starting a program nearly always takes more than this, and waking up far less.
    STIR_NS = 150000,
    // After a stir, the status is read within so many rounds. A prime spreads the pids over them.
    STIR_ROUNDS = 7,
};

void process_detach(struct watched_process *process)
{
    array_for_each (thread, &process->threads)
        thread_detach(thread);
    live_ledger_close(TAKE(process->ledger));
    process->no_ledger = (struct refusal){0};
    process->script = (struct watched_script){0};
    mappings_deinit(&process->mappings);
}

static void process_forget(struct watched_process *process)
{
    process_detach(process);
    array_deinit(&process->threads);
    task_owner_deinit(&process->owner);
    *process = (struct watched_process){.pid = process->pid};
}

void tasks_deinit(struct tasks *tasks)
{
    array_for_each (process, &tasks->processes) {
        process_forget(*process);
        free(*process);
    }
    array_deinit(&tasks->processes);
}

static int compare_pid(const void *key, const void *item)
{
    return COMPARE(*(const pid_t *)key, (*(struct watched_process *const *)item)->pid);
}

static struct watched_process *find_process(const struct tasks *tasks, pid_t pid)
{
    struct watched_process **found =
        tasks->processes.count ? bsearch(&pid, tasks->processes.items, tasks->processes.count,
                                         sizeof(struct watched_process *), compare_pid)
                               : NULL;
    return found ? *found : NULL;
}

// A pid that was chosen stands for the process that had it then, and for no later one.
static void decide(struct tasks *tasks, struct watched_process *process)
{
    const struct task_choice *choice = tasks->choice;
    uid_t user;
    array_for_each (pid, &choice->pids)
        process->is_chosen |= *pid == process->pid && tasks->round == 1;
    const struct watched_process *parent = find_process(tasks, process->status.parent);
    process->shows_children = parent && parent->shows_children;
    process->is_watched = (!choice->pids.count || process->is_chosen || process->shows_children) &&
                          !process->status.is_kernel_thread && procfs_user(process->pid, &user) &&
                          (user == geteuid() || geteuid() == 0);
}

// `fathom run ./a & fathom top -p $!` is about the program.
static void describe(struct tasks *tasks, struct watched_process *process)
{
    task_owner_deinit(&process->owner);
    task_owner_init(&process->owner, process->pid, process->status.comm, false);
    bool is_launcher = strcmp(process->status.comm, "fathom") == 0 &&
                       fnmatch("*fathom run *", process->owner.command, 0) == 0;
    process->shows_children |= process->is_chosen && (tasks->choice->with_children || is_launcher);
    tasks->follows_children |= process->shows_children;
}

// False if it has ended.
static bool read_status(struct tasks *tasks, struct watched_process *process)
{
    struct task_status status;
    if (!procfs_status(process->pid, 0, &status) || (status.state == 'Z' && status.threads <= 1))
        return false;
    if (process->round && status.birth != process->status.birth)
        process_forget(process);
    // A process whose first thread has ended shows no image.
    process->changed_program = process->owner.command && status.state != 'Z' &&
                               (status.image != process->status.image ||
                                (process->ledger && !live_ledger_is_live(process->ledger)));
    bool renamed = strcmp(status.comm, process->status.comm) != 0;
    if (status.mapped_bytes != process->status.mapped_bytes)
        process->mappings.round = 0;
    process->ran = renamed || status.threads != process->status.threads || status.state == 'Z' ||
                   process->changed_program;
    process->status = status;
    if (process->changed_program)
        process_detach(process);
    if (process->is_watched && (renamed || process->changed_program))
        describe(tasks, process);
    return true;
}

static bool has_moved(const struct tasks *tasks, const struct watched_process *process,
                      uint64_t cpu_ns)
{
    bool is_due = process->is_chosen || (tasks->round + (uint64_t)process->pid) % STIR_ROUNDS == 0;
    return !process->round || cpu_ns - process->seen_cpu_ns >= (is_due ? 1 : STIR_NS);
}

// Most processes sleep, and their CPU clock tells so at a fraction of the cost of their files.
static bool read_process(struct tasks *tasks, struct watched_process *process)
{
    struct task_clock clock = {0};
    bool has_cpu = procfs_process_cpu(process->pid, &clock.cpu_ns);
    bool moved = !has_cpu || has_moved(tasks, process, clock.cpu_ns);
    process->ran = process->changed_program = false;
    if (moved && !read_status(tasks, process))
        return false;
    if (moved)
        process->seen_cpu_ns = clock.cpu_ns;
    process->round = tasks->round;
    if (!process->is_watched && (moved || tasks->follows_children))
        decide(tasks, process);
    if (!process->is_watched)
        return true;

    uint64_t now_ns = clock_monotonic_ns();
    bool is_new = !process->owner.command;
    if (is_new)
        describe(tasks, process);
    task_clock_take_ticks(&clock, &process->status, has_cpu);
    process->ran |=
        is_new || (moved && !task_clock_hardly_grew(process->clock.cpu_ns, clock.cpu_ns));
    process->times = (struct task_times){0};
    if (process->ran) {
        process->times = task_times_between(&process->clock, &clock,
                                            is_new ? 0 : now_ns - tasks->round_ns, UINT64_MAX);
        process->clock = clock;
        process_read_threads(tasks, process);
    } else {
        array_for_each (thread, &process->threads)
            thread_rest(thread, now_ns);
    }
    return true;
}

static int compare_processes(const void *a, const void *b)
{
    return compare_pid(&(*(struct watched_process *const *)a)->pid, b);
}

static void add_new_processes(struct tasks *tasks, const pid_list *pids)
{
    pid_list unknown = {0};
    array_for_each (pid, pids)
        if (!find_process(tasks, *pid))
            *array_push(&unknown) = *pid;
    array_for_each (pid, &unknown)
        (*array_push(&tasks->processes) = memory_zeroed(1, sizeof(struct watched_process)))->pid =
            *pid;
    if (unknown.count)
        array_sort(&tasks->processes, compare_processes);
    array_deinit(&unknown);
}

static void read_processes(struct tasks *tasks, const pid_list *pids, process_visitor *visit,
                           void *context)
{
    add_new_processes(tasks, pids);
    array_for_each (item, &tasks->processes) {
        struct watched_process *process = *item;
        if (process->round == tasks->round)
            continue;
        if (!read_process(tasks, process))
            process_forget(process);
        else if (process->is_watched)
            visit(context, process);
    }
}

void tasks_advance(struct tasks *tasks, process_visitor *visit, void *context)
{
    uint64_t start_ns = clock_monotonic_ns(), start_ticks = procfs_now_ticks();
    if (++tasks->round == 1) {
        tasks->round_ticks = start_ticks;
        read_processes(tasks, &tasks->choice->pids, visit, context);
    }
    pid_list pids = {0};
    if (!tasks->choice->pids.count || tasks->follows_children)
        procfs_list(0, &pids);
    read_processes(tasks, &pids, visit, context);
    array_deinit(&pids);

    size_t kept = 0;
    array_for_each (process, &tasks->processes) {
        if ((*process)->round)
            tasks->processes.items[kept++] = *process;
        else
            free(*process);
    }
    tasks->processes.count = kept;
    tasks->round_ns = start_ns;
    tasks->round_ticks = start_ticks;
}
