#include "sources/threads.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#include "sources/scaling.h"

void threads_deinit(struct threads *threads)
{
    array_for_each (thread, &threads->followed)
        bank_deinit(&thread->bank);
    array_deinit(&threads->followed);
    map_deinit(&threads->seen);
}

static void close_ended(struct threads *threads)
{
    array_for_each (thread, &threads->followed) {
        if (thread->open && tgkill(thread->pid, thread->tid, 0) != 0 && errno == ESRCH) {
            bank_close(&thread->bank);
            thread->open = false;
            threads->open_count--;
        }
    }
    threads->sweep_at = 2 * threads->open_count + 16;
}

// Half of the descriptors are left for all else.
static bool has_descriptors(const struct threads *threads)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (threads->open_count + 1) * threads->plan->events.count <= limit.rlim_cur / 2;
}

static void follow(struct threads *threads, pid_t pid, pid_t tid, enum bank_reach reach)
{
    bool added;
    map_insert(&threads->seen, (uint64_t)pid << 32 | (uint32_t)tid, &added);
    if (!added)
        return;
    if (threads->open_count >= threads->sweep_at)
        close_ended(threads);
    struct followed_thread *thread = array_push(&threads->followed);
    *thread = (struct followed_thread){.pid = pid, .tid = tid, .open = has_descriptors(threads)};
    if (thread->open) {
        bank_init(&thread->bank, threads->plan, tid, reach);
        threads->open_count++;
        return;
    }
    array_for_each (event, &threads->plan->events)
        *array_push(&thread->bank.counters) =
            (struct counter){.fd = -1, .refusal = perf_explain(EMFILE, &event->attr)};
}

void threads_init(struct threads *threads, const struct plan *plan, pid_t pid)
{
    *threads = (struct threads){.plan = plan};
    follow(threads, pid, pid, BANK_FIRST_THREAD);
}

void threads_follow(struct threads *threads, pid_t pid, pid_t tid)
{
    follow(threads, pid, tid, BANK_THREAD);
}

void threads_read(struct threads *threads)
{
    array_for_each (thread, &threads->followed)
        bank_read(&thread->bank);
}

void threads_visit(const struct threads *threads, const struct measure *measure,
                   struct reading total, counter_visitor *visit, void *context)
{
    const struct followed_thread *first = threads->followed.items;
    bool one_process = true;
    array_for_each (thread, &threads->followed) {
        one_process &= thread->pid == first->pid;
        struct reading reading = total;
        if (threads->followed.count > 1)
            reading = measure_reading(threads->plan, measure, thread->bank.counters.items);
        reading.partial = thread != first;
        visit(context, &(struct counter_reading){thread->pid, thread->tid, measure->name, reading});
    }
    if (one_process)
        visit(context, &(struct counter_reading){first->pid, 0, measure->name, total});
}
