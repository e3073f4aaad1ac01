#include "sources/bank.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    // Older kernels time software and hardware events apart.
    REFERENCE_SLACK_NS = 1000000,
    REFERENCE_SLACK_PARTS = 20,
};

struct perf_count perf_count_read(int fd)
{
    struct perf_count raw;
    return read(fd, &raw, sizeof raw) == sizeof raw ? raw : (struct perf_count){0};
}

static bool starts_now(enum bank_reach reach)
{
    return reach == BANK_RUNNING || reach == BANK_THREAD;
}

static bool inherits(enum bank_reach reach)
{
    return reach == BANK_PROGRAM || reach == BANK_RUNNING;
}

static struct counter open_counter(const struct plan *plan, size_t index, pid_t tid,
                                   enum bank_reach reach)
{
    const struct planned_event *event = &plan->events.items[index];
    if (event->kind && !inherits(reach) && plan->thread_counters == THREAD_COUNTERS_NEVER)
        return (struct counter){.fd = -1, .refusal = refusal_totals_first};
    bool is_pinned = event->pinned && inherits(reach);
    struct perf_event_attr attr = event->attr;
    attr.read_format = PERF_COUNT_FORMAT;
    attr.inherit = inherits(reach);
    attr.disabled = attr.enable_on_exec = !starts_now(reach);
    attr.pinned = is_pinned || event->clock == index;
    int fd = perf_open(&attr, tid, -1, -1);
    if (fd < 0)
        return (struct counter){.fd = -1, .refusal = perf_explain(-fd, &attr)};
    return (struct counter){.fd = fd, .is_pinned = is_pinned};
}

// The kernel takes turns in the order of opening, so each round has every event once. Half of the
// descriptors are left for what cannot do without one.
static void open_repeats(struct bank *bank, const struct plan *plan, pid_t tid,
                         enum bank_reach reach)
{
    struct rlimit limit = {0};
    unsigned rounds = 0;
    array_for_each (event, &plan->events)
        rounds = MAX_OF(rounds, event->repeats);
    getrlimit(RLIMIT_NOFILE, &limit);
    for (unsigned round = 0; round < rounds; round++) {
        for (size_t i = 0; i < plan->events.count; i++) {
            struct counter *counter = &bank->counters.items[i];
            if (round >= plan->events.items[i].repeats || counter->fd < 0)
                continue;
            int fd = open_counter(plan, i, tid, reach).fd;
            if (fd < 0)
                return;
            *array_push(&bank->repeats) = (struct repeat){i, fd};
            counter->is_repeated = true;
            if ((rlim_t)fd > limit.rlim_cur / 2)
                return;
        }
    }
}

static void open_reference(struct bank *bank, pid_t tid, enum bank_reach reach)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .read_format = PERF_COUNT_FORMAT,
        .inherit = inherits(reach),
        .disabled = !starts_now(reach),
        .enable_on_exec = !starts_now(reach),
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    bank->reference_fd = perf_open(&attr, tid, -1, -1);
    bank->has_reference = bank->reference_fd >= 0;
}

void bank_init(struct bank *bank, const struct plan *plan, pid_t tid, enum bank_reach reach)
{
    *bank = (struct bank){0};
    bool any_pinned = false;
    for (size_t i = 0; i < plan->events.count; i++) {
        struct counter counter = open_counter(plan, i, tid, reach);
        *array_push(&bank->counters) = counter;
        any_pinned |= counter.is_pinned;
    }
    // A pinned event that loses its counter stops for good, and so do its clocks. The kernel tells
    // only through the first thread's event, and only until that thread ends.
    if (any_pinned)
        open_reference(bank, tid, reach);
    if (inherits(reach))
        open_repeats(bank, plan, tid, reach);
}

void bank_init_deferred(struct bank *bank, const struct plan *plan, pid_t tid,
                        enum bank_reach reach)
{
    *bank = (struct bank){0};
    for (size_t i = 0; i < plan->events.count; i++)
        *array_push(&bank->counters) = plan->events.items[i].kind
                                           ? (struct counter){.fd = -1}
                                           : open_counter(plan, i, tid, reach);
    open_reference(bank, tid, reach);
}

void bank_complete(struct bank *bank, const struct plan *plan, pid_t tid)
{
    for (size_t i = 0; i < plan->events.count; i++)
        if (plan->events.items[i].kind)
            bank->counters.items[i] = open_counter(plan, i, tid, BANK_THREAD);
}

void bank_deinit(struct bank *bank)
{
    bank_close(bank);
    array_deinit(&bank->counters);
}

void bank_read(struct bank *bank)
{
    // It starts last and is read first, so it is never ahead of an event that has kept counting.
    if (bank->has_reference)
        bank->reference_ns = perf_count_read(bank->reference_fd).enabled_ns;
    uint64_t due_ns = bank->reference_ns;
    uint64_t slack_ns = REFERENCE_SLACK_NS + due_ns / REFERENCE_SLACK_PARTS;
    array_for_each (counter, &bank->counters) {
        if (counter->fd < 0)
            continue;
        counter->raw = perf_count_read(counter->fd);
        if (counter->is_pinned && counter->raw.enabled_ns + slack_ns < due_ns)
            counter->raw.enabled_ns = due_ns;
    }
    array_for_each (repeat, &bank->repeats) {
        struct perf_count more = perf_count_read(repeat->fd);
        struct perf_count *raw = &bank->counters.items[repeat->counter].raw;
        raw->count += more.count;
        raw->running_ns += more.running_ns;
    }
}

// A thread that ended before it could be counted has added nothing; any other leaves a hole.
static void add_refusal(struct refusal *sum, struct refusal part)
{
    if (!sum->reason && part.reason != refusal_ended.reason)
        *sum = part;
}

void bank_add(struct bank *sum, const struct bank *part)
{
    for (size_t i = 0; i < sum->counters.count; i++) {
        struct perf_count *raw = &sum->counters.items[i].raw;
        const struct perf_count *added = &part->counters.items[i].raw;
        add_refusal(&sum->counters.items[i].refusal, part->counters.items[i].refusal);
        raw->count += added->count;
        raw->enabled_ns += added->enabled_ns;
        raw->running_ns += added->running_ns;
    }
}

void bank_close(struct bank *bank)
{
    bank_read(bank);
    array_for_each (counter, &bank->counters) {
        if (counter->fd >= 0)
            close(counter->fd);
        counter->fd = -1;
    }
    array_for_each (repeat, &bank->repeats)
        close(repeat->fd);
    array_deinit(&bank->repeats);
    if (bank->has_reference)
        close(bank->reference_fd);
    bank->has_reference = false;
}
