#include "sources/threads.h"

#include <errno.h>
#include <math.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/raw_syscall.h"
#include "sources/scaling.h"

void threads_deinit(struct threads *threads)
{
    array_for_each (thread, &threads->followed)
        bank_deinit(&thread->bank);
    array_deinit(&threads->followed);
    array_deinit(&threads->early);
    map_deinit(&threads->seen);
}

static void close_ended(struct threads *threads)
{
    array_for_each (thread, &threads->followed) {
        if (thread->open && raw_syscall(SYS_tgkill, thread->pid, thread->tid, 0) == -ESRCH) {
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

static void end_solitude(struct threads *threads)
{
    struct followed_thread *first = threads->followed.items;
    struct bank *totals = TAKE(threads->totals);
    if (!first->open)
        return;
    bank_read(totals);
    array_for_each (counter, &totals->counters)
        *array_push(&threads->early) = *counter;
    bank_read(&first->bank);
    threads->early_ns = first->bank.reference_ns;
    bank_complete(&first->bank, threads->plan, first->tid);
}

static void follow(struct threads *threads, pid_t pid, pid_t tid, enum bank_reach reach)
{
    bool added;
    map_insert(&threads->seen, (uint64_t)pid << 32 | (uint32_t)tid, &added);
    if (!added)
        return;
    if (threads->totals && threads->followed.count)
        end_solitude(threads);
    if (threads->open_count >= threads->sweep_at)
        close_ended(threads);
    struct followed_thread *thread = array_push(&threads->followed);
    *thread = (struct followed_thread){.pid = pid, .tid = tid, .open = has_descriptors(threads)};
    if (thread->open) {
        (threads->totals ? bank_init_deferred : bank_init)(&thread->bank, threads->plan, tid,
                                                           reach);
        threads->open_count++;
        return;
    }
    array_for_each (event, &threads->plan->events)
        *array_push(&thread->bank.counters) =
            (struct counter){.fd = -1, .refusal = perf_explain(EMFILE, &event->attr)};
}

void threads_init(struct threads *threads, const struct plan *plan, pid_t pid,
                  enum bank_reach reach, struct bank *totals)
{
    bool waits = plan->thread_counters == THREAD_COUNTERS_UNLESS_ALONE;
    *threads = (struct threads){.plan = plan, .totals = waits ? totals : NULL};
    follow(threads, pid, pid, reach);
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

// Other threads ran for a moment before they were seen. They are taken to have worked at the first
// one's rate.
static struct reading early_reading(const struct threads *threads, const struct measure *measure)
{
    struct reading reading = measure_reading(threads->plan, measure, threads->early.items);
    uint64_t all_ns = 0;
    array_for_each (counter, &threads->early)
        all_ns = MAX_OF(all_ns, counter->raw.enabled_ns);
    if (all_ns > threads->early_ns)
        reading.value = roundl(reading.value * threads->early_ns / all_ns);
    reading.estimate = true;
    return reading;
}

static struct reading own_reading(const struct threads *threads,
                                  const struct followed_thread *thread,
                                  const struct measure *measure)
{
    struct reading own = measure_reading(threads->plan, measure, thread->bank.counters.items);
    own.partial = thread != threads->followed.items;
    if (own.partial || !threads->early.count || !measure->parts.items[0].kind)
        return own;
    struct reading early = early_reading(threads, measure);
    if (early.reason || !threads->early_ns) {
        own.partial = true;
        return own;
    }
    early.partial = own.reason && thread->bank.reference_ns > threads->early_ns;
    return own.reason ? early : reading_derive(early.value + own.value, early, own);
}

void threads_visit(const struct threads *threads, const struct measure *measure,
                   struct reading total, counter_visitor *visit, void *context)
{
    const struct followed_thread *first = threads->followed.items;
    bool one_process = true;
    array_for_each (thread, &threads->followed) {
        one_process &= thread->pid == first->pid;
        struct reading reading =
            threads->followed.count > 1 ? own_reading(threads, thread, measure) : total;
        visit(context, &(struct counter_reading){thread->pid, thread->tid, measure->name, reading});
    }
    if (one_process)
        visit(context, &(struct counter_reading){first->pid, 0, measure->name, total});
}
