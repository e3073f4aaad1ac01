#include "top/watch/threads.h"

#include "base/cleanup.h"
#include "base/clock.h"

enum {
    // The kernel brings the time of a running thread up to date at each tick.
    LAG_NS = 10000000,
};

void thread_detach(struct watched_thread *thread)
{
    bank_deinit(&thread->bank);
    address_ring_close(&thread->ring);
    thread->no_pmu = thread->no_ring = (struct refusal){0};
}

void thread_rest(struct watched_thread *thread, uint64_t now_ns)
{
    thread->times =
        (struct task_times){.elapsed_seconds = seconds_from_ns(now_ns - thread->read_ns)};
    thread->read_ns = now_ns;
    thread->load = 0;
}

void thread_restart_interval(const struct watched_process *process, struct watched_thread *thread)
{
    struct task_status status;
    if (!procfs_status(process->pid, thread->tid, &status) || status.birth != thread->status.birth)
        return;
    CLEANUP_CLOSE int threads_fd = procfs_open_threads(process->pid);
    task_clock_take_ticks(&thread->clock, &status,
                          procfs_thread_cpu(threads_fd, thread->tid, &thread->clock));
    thread->read_ns = clock_monotonic_ns();
}

static double guess_load(const struct tasks *tasks, const struct watched_thread *thread)
{
    uint64_t age_ns = proc_ticks_ns(excess_ns(tasks->round_ticks, thread->status.birth) + 10);
    return (thread->status.state == 'R') / 2.0 + (double)thread->clock.cpu_ns / (double)age_ns / 2;
}

// False if it has ended. A thread that is new has only its id.
static bool read_thread(const struct tasks *tasks, const struct watched_process *process,
                        int threads_fd, struct watched_thread *thread)
{
    struct task_clock clock = {0};
    struct task_status status;
    bool has_cpu = procfs_thread_cpu(threads_fd, thread->tid, &clock);
    uint64_t now_ns = clock_monotonic_ns();
    if (has_cpu && thread->read_ns && !process->changed_program &&
        task_clock_hardly_grew(thread->clock.cpu_ns, clock.cpu_ns) &&
        (thread->tid != process->pid || process->status.state != 'Z')) {
        thread_rest(thread, now_ns);
        return true;
    }
    if (!procfs_status(process->pid, thread->tid, &status) || strchr("ZX", status.state))
        return false;
    task_clock_take_ticks(&clock, &status, has_cpu);
    if (!thread->read_ns || status.birth != thread->status.birth) {
        thread_detach(thread);
        // One that was born in this interval started it with no time.
        bool is_young = tasks->round > 1 && status.birth >= tasks->round_ticks;
        *thread =
            (struct watched_thread){.tid = thread->tid, .read_ns = is_young ? tasks->round_ns : 0};
    }
    uint64_t elapsed_ns = thread->read_ns ? now_ns - thread->read_ns : 0;
    // The thread that calls exec takes over the id of the first, and brings its own times.
    uint64_t most_cpu_ns = elapsed_ns + (process->changed_program ? 0 : LAG_NS);
    thread->times = task_times_between(&thread->clock, &clock, elapsed_ns, most_cpu_ns);
    thread->status = status;
    thread->clock = clock;
    thread->read_ns = now_ns;
    thread->load = elapsed_ns ? (thread->times.user_seconds + thread->times.system_seconds) /
                                    thread->times.elapsed_seconds
                              : guess_load(tasks, thread);
    return true;
}

void process_read_threads(const struct tasks *tasks, struct watched_process *process)
{
    CLEANUP_CLOSE int threads_fd = procfs_open_threads(process->pid);
    pid_list tids = {0};
    if (process->status.threads == 1)
        *array_push(&tids) = process->pid;
    else
        procfs_list(process->pid, &tids);
    __typeof__(process->threads) before = process->threads;
    size_t next = 0;
    process->threads = (__typeof__(before)){0};
    array_for_each (tid, &tids) {
        while (next < before.count && before.items[next].tid < *tid)
            thread_detach(&before.items[next++]);
        struct watched_thread thread = {.tid = *tid};
        if (next < before.count && before.items[next].tid == *tid)
            thread = before.items[next++];
        if (read_thread(tasks, process, threads_fd, &thread))
            *array_push(&process->threads) = thread;
        else
            thread_detach(&thread);
    }
    while (next < before.count)
        thread_detach(&before.items[next++]);
    array_deinit(&before);
    array_deinit(&tids);
}
