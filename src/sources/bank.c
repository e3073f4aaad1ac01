#include "sources/bank.h"

#include <sys/ioctl.h>
#include <unistd.h>

struct tally tally_read(int fd)
{
    struct tally tally;
    return read(fd, &tally, sizeof tally) == sizeof tally ? tally : (struct tally){0};
}

static struct counter open_counter(const struct bank *bank, const struct plan *plan, size_t index,
                                   pid_t tid, enum bank_reach reach)
{
    const struct planned_event *event = &plan->events.items[index];
    // If the leader was refused, the others count on their own.
    int leader_fd = event->leader == index ? -1 : bank->counters.items[event->leader].fd;
    struct perf_event_attr attr = event->attr;
    attr.read_format = TALLY_FORMAT;
    attr.inherit = reach == BANK_PROGRAM;
    attr.disabled = leader_fd < 0;
    attr.enable_on_exec = leader_fd < 0 && reach != BANK_THREAD;
    attr.pinned = event->clock == index || (event->pinned && reach == BANK_PROGRAM);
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
    if (reach == BANK_THREAD)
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

void bank_close(struct bank *bank)
{
    bank_read(bank);
    array_for_each (counter, &bank->counters) {
        if (counter->fd >= 0)
            close(counter->fd);
        counter->fd = -1;
    }
}
