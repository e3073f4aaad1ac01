#include "sources/trial.h"

#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "sources/bank.h"

bool counter_trial_init(struct counter_trial *trial, const struct core_kind *kind)
{
    *trial = (struct counter_trial){.kept_fd = -1};
    if (!kind->hybrid)
        return true;
    if (sched_getaffinity(0, sizeof trial->affinity, &trial->affinity) != 0)
        return false;
    cpu_set_t cpus = core_kind_cpus(kind);
    trial->has_moved = sched_setaffinity(0, sizeof cpus, &cpus) == 0;
    return trial->has_moved;
}

void counter_trial_deinit(struct counter_trial *trial)
{
    counter_trial_cut(trial, 0);
    array_deinit(&trial->fds);
    cleanup_close(&trial->kept_fd);
    if (trial->has_moved)
        sched_setaffinity(0, sizeof trial->affinity, &trial->affinity);
}

static int open_alone(struct perf_event_attr attr)
{
    attr.disabled = true;
    attr.read_format = PERF_COUNT_FORMAT;
    return perf_open(&attr, 0, -1, -1);
}

// One event stays open, since the kernel sets the PMU up for its first event and takes it down
// after its last, which is slow.
bool counter_trial_opens(struct counter_trial *trial, const struct perf_event_attr *attr)
{
    int fd = open_alone(*attr);
    if (fd < 0)
        return false;
    cleanup_close(&trial->kept_fd);
    trial->kept_fd = fd;
    return true;
}

static bool gets_scheduled(int leader_fd)
{
    struct perf_count before = perf_count_read(leader_fd);
    ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0);
    ioctl(leader_fd, PERF_EVENT_IOC_DISABLE, 0);
    return perf_count_read(leader_fd).running_ns > before.running_ns;
}

bool counter_trial_add(struct counter_trial *trial, const struct perf_event_attr *attr)
{
    int fd = trial->fds.count ? perf_open(attr, 0, -1, trial->fds.items[0]) : open_alone(*attr);
    if (fd < 0)
        return false;
    *array_push(&trial->fds) = fd;
    if (gets_scheduled(trial->fds.items[0]))
        return true;
    counter_trial_cut(trial, trial->fds.count - 1);
    return false;
}

void counter_trial_cut(struct counter_trial *trial, size_t count)
{
    while (trial->fds.count > count)
        close(trial->fds.items[--trial->fds.count]);
}
