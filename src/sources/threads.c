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
    array_deinit(&threads->root_alone);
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

static void open_thread(struct threads *threads, pid_t pid, pid_t tid)
{
    if (threads->open_count >= threads->sweep_at)
        close_ended(threads);
    struct followed_thread *thread = array_push(&threads->followed);
    *thread = (struct followed_thread){.pid = pid, .tid = tid, .open = has_descriptors(threads)};
    if (thread->open) {
        bank_init(&thread->bank, threads->plan, tid, BANK_THREAD);
        threads->open_count++;
        return;
    }
    array_for_each (event, &threads->plan->events)
        *array_push(&thread->bank.counters) =
            (struct counter){.fd = -1, .refusal = perf_explain(EMFILE, &event->attr)};
}

void threads_follow(struct threads *threads, pid_t pid, pid_t tid)
{
    bool added;
    map_insert(&threads->seen, (uint64_t)pid << 32 | (uint32_t)tid, &added);
    if (!added || tid == threads->root)
        return;
    if (threads->followed.count == 0) {
        open_thread(threads, threads->root, threads->root);
        bank_read(threads->totals);
        array_for_each (counter, &threads->totals->counters)
            *array_push(&threads->root_alone) = counter->tally;
    }
    open_thread(threads, pid, tid);
}

void threads_read(struct threads *threads)
{
    array_for_each (thread, &threads->followed)
        bank_read(&thread->bank);
}

// What was counted before the second thread was seen is the first one's, but for a few
// milliseconds.
static struct reading root_reading(const struct threads *threads, const struct measure *measure)
{
    struct bank sum = {0};
    const struct tally *before = threads->root_alone.items;
    array_for_each (own, &threads->followed.items[0].bank.counters) {
        *array_push(&sum.counters) = (struct counter){
            .refusal = own->refusal,
            .tally = {own->tally.count + before->count, own->tally.enabled_ns + before->enabled_ns,
                      own->tally.running_ns + before->running_ns},
        };
        before++;
    }
    struct reading reading = measure_reading(threads->plan, measure, sum.counters.items);
    array_deinit(&sum.counters);
    reading.estimate = true;
    return reading;
}

static struct reading thread_reading(const struct threads *threads,
                                     const struct followed_thread *thread,
                                     const struct measure *measure)
{
    if (thread == threads->followed.items)
        return root_reading(threads, measure);
    struct reading reading = measure_reading(threads->plan, measure, thread->bank.counters.items);
    reading.partial = true;
    return reading;
}

void threads_visit(const struct threads *threads, const struct measure *measure,
                   struct reading total, counter_visitor *visit, void *context)
{
    pid_t root = threads->root;
    bool one_process = true;
    array_for_each (thread, &threads->followed) {
        one_process &= thread->pid == root;
        visit(context, &(struct counter_reading){thread->pid, thread->tid, measure->name,
                                                 thread_reading(threads, thread, measure)});
    }
    if (threads->followed.count == 0)
        visit(context, &(struct counter_reading){root, root, measure->name, total});
    if (one_process)
        visit(context, &(struct counter_reading){root, 0, measure->name, total});
}
