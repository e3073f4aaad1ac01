#include "sources/bank.h"

#include <sys/ioctl.h>
#include <unistd.h>

struct tally tally_read(int fd)
{
    struct tally tally;
    return read(fd, &tally, sizeof tally) == sizeof tally ? tally : (struct tally){0};
}

static bool starts_now(enum bank_reach reach)
{
    return reach == BANK_RUNNING || reach == BANK_THREAD;
}

static struct counter open_counter(const struct bank *bank, const struct plan *plan, size_t index,
                                   pid_t tid, enum bank_reach reach)
{
    const struct planned_event *event = &plan->events.items[index];
    // If the leader was refused, the others count on their own.
    int leader_fd = event->leader == index ? -1 : bank->counters.items[event->leader].fd;
    struct perf_event_attr attr = event->attr;
    attr.read_format = TALLY_FORMAT;
    attr.inherit = reach == BANK_PROGRAM || reach == BANK_RUNNING;
    attr.disabled = leader_fd < 0;
    attr.enable_on_exec = leader_fd < 0 && !starts_now(reach);
    attr.pinned = event->clock == index || (event->pinned && attr.inherit);
    int fd = perf_open(&attr, tid, -1, leader_fd);
    if (fd < 0)
        return (struct counter){.fd = -1, .refusal = perf_explain(-fd, &attr)};
    return (struct counter){.fd = fd};
}

void bank_init(struct bank *bank, const struct plan *plan, pid_t tid, enum bank_reach reach)
{
    *bank = (struct bank){0};
    for (size_t i = 0; i < plan->events.count; i++) {
        struct counter counter = open_counter(bank, plan, i, tid, reach);
        *array_push(&bank->counters) = counter;
    }
    // Only now, so that a group starts whole.
    if (starts_now(reach))
        array_for_each (counter, &bank->counters)
            if (counter->fd >= 0)
                ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void bank_deinit(struct bank *bank)
{
    bank_close(bank);
    array_deinit(&bank->counters);
}

void bank_read(struct bank *bank)
{
    array_for_each (counter, &bank->counters)
        if (counter->fd >= 0)
            counter->tally = tally_read(counter->fd);
}

void bank_add(struct bank *sum, const struct bank *part)
{
    for (size_t i = 0; i < sum->counters.count; i++) {
        struct tally *tally = &sum->counters.items[i].tally;
        const struct tally *added = &part->counters.items[i].tally;
        tally->count += added->count;
        tally->enabled_ns += added->enabled_ns;
        tally->running_ns += added->running_ns;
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
}
