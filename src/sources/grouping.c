// The kernel accepts some groups that it can never schedule, as when its watchdog holds a counter.
// So each group is tried on this thread.
#include "sources/grouping.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "sources/bank.h"

struct trial {
    ARRAY(int) fds; // the leader's first
    size_t leader;
};

static void trial_close(struct trial *trial)
{
    while (trial->fds.count)
        close(trial->fds.items[--trial->fds.count]);
}

static bool gets_scheduled(int leader_fd)
{
    struct perf_count before = perf_count_read(leader_fd);
    ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0);
    ioctl(leader_fd, PERF_EVENT_IOC_DISABLE, 0);
    return perf_count_read(leader_fd).running_ns > before.running_ns;
}

static int open_alone(struct perf_event_attr attr)
{
    attr.disabled = true;
    attr.read_format = PERF_COUNT_FORMAT;
    return perf_open(&attr, 0, -1, -1);
}

static bool try_to_join(struct trial *trial, const struct perf_event_attr *attr)
{
    int fd = trial->fds.count ? perf_open(attr, 0, -1, trial->fds.items[0]) : -1;
    if (fd < 0)
        return false;
    if (!gets_scheduled(trial->fds.items[0])) {
        close(fd);
        return false;
    }
    *array_push(&trial->fds) = fd;
    return true;
}

// How many of the trial's events fit a second time, and a third.
static size_t count_spare(const struct plan *plan, struct trial *trial)
{
    size_t first = trial->fds.count;
    for (int round = 0; round < 2; round++) {
        array_for_each (event, &plan->events) {
            if (event->kind && !try_to_join(trial, &event->attr))
                return trial->fds.count - first;
        }
    }
    return trial->fds.count - first;
}

// A short region cannot take turns. Those who do need a counter to be left, and no group.
static void serve_regions_first(struct plan *plan, struct trial *trial)
{
    size_t needed = trial->fds.count, spare = count_spare(plan, trial);
    for (size_t i = 0; spare && i < plan->events.count; i++) {
        struct planned_event *event = &plan->events.items[i];
        event->leader = i;
        event->pinned_in_regions = event->kind != NULL;
        event->pinned = event->kind && spare > needed;
    }
}

void plan_group(struct plan *plan, bool has_regions)
{
    // A trial runs on one kind of core only. Left apart, as many events as fit are scheduled.
    if (plan->cores->kinds.count > 1)
        return;
    struct trial trial = {0};
    size_t groups = 0;
    for (size_t i = 0; i < plan->events.count; i++) {
        struct planned_event *event = &plan->events.items[i];
        if (!event->kind)
            continue;
        if (try_to_join(&trial, &event->attr)) {
            event->leader = trial.leader;
            continue;
        }
        int fd = open_alone(event->attr);
        if (fd < 0)
            continue;
        trial_close(&trial);
        *array_push(&trial.fds) = fd;
        trial.leader = i;
        groups++;
    }
    if (groups == 1 && gets_scheduled(trial.fds.items[0])) {
        if (has_regions)
            serve_regions_first(plan, &trial);
        else
            plan->events.items[trial.leader].pinned = true;
    }
    trial_close(&trial);
    array_deinit(&trial.fds);
}
