#include "sources/bank.h"

#include <sys/ioctl.h>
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

static struct counter open_counter(const struct bank *bank, const struct plan *plan, size_t index,
                                   pid_t tid, enum bank_reach reach)
{
    const struct planned_event *event = &plan->events.items[index];
    // If the leader was refused, the others count on their own.
    int leader_fd = event->leader == index ? -1 : bank->counters.items[event->leader].fd;
    struct perf_event_attr attr = event->attr;
    attr.read_format = PERF_COUNT_FORMAT;
    attr.inherit = inherits(reach);
    attr.disabled = leader_fd < 0;
    attr.enable_on_exec = leader_fd < 0 && !starts_now(reach);
    attr.pinned = event->clock == index || (event->pinned && attr.inherit);
    int fd = perf_open(&attr, tid, -1, leader_fd);
    if (fd < 0)
        return (struct counter){.fd = -1, .refusal = perf_explain(-fd, &attr)};
    bool is_pinned = attr.inherit && plan->events.items[event->leader].pinned;
    return (struct counter){.fd = fd, .is_pinned = is_pinned};
}

// A pinned group that loses its counters stops for good, and so do its clocks. The kernel tells
// only through the first thread's leader, and only until that thread ends.
static void open_reference(struct bank *bank, pid_t tid, enum bank_reach reach)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .read_format = PERF_COUNT_FORMAT,
        .inherit = true,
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
        struct counter counter = open_counter(bank, plan, i, tid, reach);
        *array_push(&bank->counters) = counter;
        any_pinned |= counter.is_pinned;
    }
    // Only now, so that a group starts whole.
    if (starts_now(reach))
        array_for_each (counter, &bank->counters)
            if (counter->fd >= 0)
                ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
    if (any_pinned)
        open_reference(bank, tid, reach);
}

void bank_deinit(struct bank *bank)
{
    bank_close(bank);
    array_deinit(&bank->counters);
}

void bank_read(struct bank *bank)
{
    // It starts last and is read first, so it is never ahead of a group that has kept counting.
    uint64_t due_ns = bank->has_reference ? perf_count_read(bank->reference_fd).enabled_ns : 0;
    uint64_t slack_ns = REFERENCE_SLACK_NS + due_ns / REFERENCE_SLACK_PARTS;
    array_for_each (counter, &bank->counters) {
        if (counter->fd < 0)
            continue;
        counter->raw = perf_count_read(counter->fd);
        if (counter->is_pinned && counter->raw.enabled_ns + slack_ns < due_ns)
            counter->raw.enabled_ns = due_ns;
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
    if (bank->has_reference)
        close(bank->reference_fd);
    bank->has_reference = false;
}
