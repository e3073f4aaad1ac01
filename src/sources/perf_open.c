#include "sources/perf_open.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "sources/cores.h"

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
    struct perf_event_attr copy = *attr; // the kernel writes to it when its size is wrong
    long fd = syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

const struct refusal refusal_no_pmu = {
    "this machine has no PMU",
    "use bare metal or a VM that has one",
};

const struct refusal refusal_busy = {
    "the counters are in use by something else",
    "stop other profilers, or free one with: sudo sysctl kernel.nmi_watchdog=0",
};

const struct refusal refusal_totals_first = {
    "the run's totals left no counter for it",
    "count fewer events, or free a counter with: sudo sysctl kernel.nmi_watchdog=0",
};

const struct refusal refusal_ended = {"it ended before it could be counted apart", NULL};

static bool read_setting(const char *path, int *value)
{
    CLEANUP_FCLOSE FILE *file = fopen(path, "re");
    char line[16];
    if (!file || !fgets(line, sizeof line, file))
        return false;
    *value = (int)strtol(line, NULL, 10);
    return true;
}

bool perf_paranoid_level(int *level)
{
    return read_setting("/proc/sys/kernel/perf_event_paranoid", level);
}

uint64_t perf_allowed_rate(uint64_t wanted)
{
    int most;
    bool is_known = read_setting("/proc/sys/kernel/perf_event_max_sample_rate", &most);
    return is_known && (uint64_t)most < wanted ? (uint64_t)most : wanted;
}

// The kernel checks flags before all else, so any other answer to wrong ones is a filter's.
static bool is_filtered(void)
{
    return syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno != EINVAL;
}

// Capabilities lift the setting, and only some distributions' kernels know levels above 2.
static bool may_count_itself(const struct perf_event_attr *like)
{
    const struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .exclude_kernel = like->exclude_kernel,
    };
    CLEANUP_CLOSE int fd = perf_open(&attr, 0, -1, -1);
    return fd != -EACCES;
}

static struct refusal explain_denial(const struct perf_event_attr *attr)
{
    int level = 0;
    if (!may_count_itself(attr))
        perf_paranoid_level(&level);
    if (level > 1 && !attr->exclude_kernel)
        return (struct refusal){"kernel.perf_event_paranoid forbids counting in the kernel",
                                "sudo sysctl kernel.perf_event_paranoid=1"};
    if (level > 2)
        return (struct refusal){"kernel.perf_event_paranoid forbids perf events to ordinary users",
                                "sudo sysctl kernel.perf_event_paranoid=2"};
    return (struct refusal){"a security policy denies access to the event or the process",
                            "run with CAP_PERFMON"};
}

// Each kind of core of a hybrid CPU, and any of Arm's, has a type of its own.
static bool is_core_event(const struct cores *cores, uint32_t type)
{
    array_for_each (kind, &cores->kinds)
        if (kind->type == type)
            return true;
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
}

static struct refusal explain_unsupported(int number, const struct perf_event_attr *attr)
{
    CLEANUP(cores_deinit) struct cores cores;
    cores_init(&cores);
    if (!is_core_event(&cores, attr->type))
        return (struct refusal){"the kernel does not support this event for a process", NULL};
    if (!cores.may_have_pmu)
        return refusal_no_pmu;
    if (number == EOPNOTSUPP && attr->sample_period)
        return (struct refusal){"this PMU can count but not sample: it has no interrupt",
                                "use bare metal, or a virtual machine that passes it on"};
    return (struct refusal){"this CPU does not support the event", "see: fathom list events"};
}

struct refusal perf_explain(int number, const struct perf_event_attr *attr)
{
    int level;
    if (number == ENOSYS && !perf_paranoid_level(&level))
        return (struct refusal){"this kernel has no perf_event_open",
                                "use a kernel built with CONFIG_PERF_EVENTS"};
    switch (number) {
    case EPERM:
    case EACCES:
    case ENOSYS:
        if (is_filtered())
            return (struct refusal){"a seccomp filter denies permission for perf_event_open",
                                    "in a container: docker run --cap-add PERFMON"};
        return explain_denial(attr);
    case EMFILE:
        return (struct refusal){"the limit on open file descriptors was reached",
                                "raise it with ulimit -n, or count fewer events"};
    case ENFILE:
        return (struct refusal){"the system's limit on open file descriptors was reached",
                                "raise it with: sudo sysctl fs.file-max"};
    case EBUSY:
    case ENOSPC:
        return refusal_busy;
    case ENOMEM:
        return (struct refusal){"the kernel had no memory for the event", NULL};
    case ESRCH:
        return refusal_ended;
    default:
        return explain_unsupported(number, attr);
    }
}
