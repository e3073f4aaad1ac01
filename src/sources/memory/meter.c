// Each channel has one group of perf events, for reads and writes or for both together, opened on
// the CPU that its PMU names. A reading is the difference from the one before, times the bytes of
// an event, and scaled up if the group had to share its counters. A channel that cannot be opened
// or read, or whose count is impossible, is absent with its reason, and the others go on.
#include "sources/memory/meter.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/clock.h"

// Ten times what any one channel carries today.
#define IMPOSSIBLE_BYTES_PER_SECOND 1e13

struct channel_counter {
    int fds[2]; // the first leads the group
    struct channel_counts last;
    struct channel_counts sum;
    bool lost_some;
};

const struct refusal refusal_no_controllers = {
    "the kernel shows no memory controllers",
    "use bare metal, since virtual machines hide them; there, try: sudo modprobe -a intel-uncore "
    "amd-uncore"};

static const char jumped[] = "its counter was reset or jumped";

static int open_event(const struct event_code *code, int cpu, int leader)
{
    // These PMUs refuse exclude bits and sampling.
    const struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = code->type,
        .config = code->config[0],
        .config1 = code->config[1],
        .config2 = code->config[2],
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = leader < 0,
    };
    return perf_open(&attr, -1, cpu, leader);
}

// 0, or the error number.
static int open_channel(const struct controller_channel *channel, struct channel_counter *counter)
{
    for (size_t i = 0; i < channel->event_count; i++) {
        counter->fds[i] = open_event(&channel->codes[i], channel->cpu, i ? counter->fds[0] : -1);
        if (counter->fds[i] < 0)
            return -counter->fds[i];
    }
    return ioctl(counter->fds[0], PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP) ? errno : 0;
}

static bool is_denial(int number)
{
    return number == EACCES || number == EPERM || number == ENOSYS;
}

static struct refusal explain(int number, const struct controller_channel *channel,
                              struct arena *arena)
{
    int level;
    if (number == EACCES && perf_paranoid_level(&level) && level > 0)
        return (struct refusal){
            arena_format(arena,
                         "no permission: memory controllers count for the whole machine, which "
                         "kernel.perf_event_paranoid=%d forbids",
                         level),
            "sudo sysctl kernel.perf_event_paranoid=0, or run as root or with CAP_PERFMON"};
    if (is_denial(number) || number == EMFILE || number == ENFILE || number == EBUSY)
        return perf_explain(number, &(struct perf_event_attr){.exclude_kernel = true});
    if (number == ENODEV || channel->cpu >= sysconf(_SC_NPROCESSORS_CONF))
        return (struct refusal){arena_format(arena, "CPU %d is offline or absent", channel->cpu),
                                "bring it online"};
    return (struct refusal){arena_format(arena, "the kernel refused the events of %s: %s",
                                         channel->pmu, strerror(number)),
                            "try a newer kernel"};
}

static struct refusal open_all(struct memory_meter *meter)
{
    struct controllers *controllers = &meter->controllers;
    struct refusal refusal = {0};
    bool any = false;
    for (size_t i = 0; i < controllers->channels.count; i++) {
        struct controller_channel *channel = &controllers->channels.items[i];
        if (channel->problem) {
            refusal = (struct refusal){channel->problem, "bring it online"};
            continue;
        }
        int number = open_channel(channel, &meter->counters[i]);
        any |= !number;
        if (!number)
            continue;
        refusal = explain(number, channel, &controllers->arena);
        channel->problem = refusal.reason;
        if (is_denial(number) && !any)
            break;
    }
    return any ? (struct refusal){0} : refusal;
}

static struct refusal explain_none(struct controllers *controllers)
{
    if (controllers->problems.count)
        return (struct refusal){arena_format(&controllers->arena,
                                             "the memory controllers cannot be used: %s",
                                             controllers->problems.items[0]),
                                "try a newer kernel, or describe them in a data file"};
    return refusal_no_controllers;
}

struct error *memory_meter_init(struct memory_meter *meter, const struct catalog *catalog)
{
    *meter = (struct memory_meter){0};
    struct controllers *controllers = &meter->controllers;
    TRY(controllers_init(controllers, catalog));
    if (!controllers->description) {
        meter->refusal = explain_none(controllers);
        return NULL;
    }
    array_for_each (problem, &controllers->problems)
        *array_push(&controllers->notes) =
            arena_format(&controllers->arena, "the totals lack %s", *problem);
    meter->counters = memory_zeroed(controllers->channels.count, sizeof *meter->counters);
    for (size_t i = 0; i < controllers->channels.count; i++)
        meter->counters[i].fds[0] = meter->counters[i].fds[1] = -1;
    meter->refusal = open_all(meter);
    if (!meter->refusal.reason)
        memory_meter_restart(meter);
    return NULL;
}

void memory_meter_deinit(struct memory_meter *meter)
{
    for (size_t i = 0; meter->counters && i < meter->controllers.channels.count; i++) {
        cleanup_close(&meter->counters[i].fds[1]);
        cleanup_close(&meter->counters[i].fds[0]);
    }
    free(meter->counters);
    controllers_deinit(&meter->controllers);
}

// The kernel widens counters to 64 bits, and unsigned subtraction is right when those wrap.
static struct channel_counts counts_between(const struct channel_counts *before,
                                            const struct channel_counts *after)
{
    return (struct channel_counts){
        .enabled_ns = after->enabled_ns - before->enabled_ns,
        .running_ns = after->running_ns - before->running_ns,
        .values = {after->values[0] - before->values[0], after->values[1] - before->values[1]},
    };
}

static struct channel_traffic absent(const struct controller_channel *channel, const char *reason)
{
    return (struct channel_traffic){.socket = channel->socket,
                                    .channel = channel->number,
                                    .memory = channel->memory,
                                    .reason = reason};
}

struct channel_traffic channel_traffic_between(const struct controller_channel *channel,
                                               const struct channel_counts *before,
                                               const struct channel_counts *after)
{
    size_t events = channel->event_count;
    struct channel_counts counts = counts_between(before, after);
    if (channel->problem)
        return absent(channel, channel->problem);
    if (!counts.running_ns)
        return absent(channel, "it had no counter in this time; they are taken, or take turns");
    double stretch = (double)counts.enabled_ns / (double)counts.running_ns, bytes[2] = {0};
    for (size_t i = 0; i < events; i++)
        bytes[i] = (double)counts.values[i] * channel->bytes[i] * stretch;
    struct channel_traffic traffic = {
        .socket = channel->socket,
        .channel = channel->number,
        .memory = channel->memory,
        .seconds = seconds_from_ns(counts.enabled_ns),
        .total_bytes = bytes[0] + bytes[1],
        .split = events == 2,
        .read_bytes = bytes[0],
        .write_bytes = bytes[1],
        .estimate = counts.running_ns < counts.enabled_ns,
    };
    return traffic.total_bytes > IMPOSSIBLE_BYTES_PER_SECOND * traffic.seconds
               ? absent(channel, jumped)
               : traffic;
}

static struct channel_traffic read_channel(const struct controller_channel *channel,
                                           struct channel_counter *counter)
{
    size_t events = channel->event_count;
    struct {
        uint64_t events;
        struct channel_counts counts;
    } group = {0};
    if (channel->problem)
        return absent(channel, channel->problem);
    if (read(counter->fds[0], &group, sizeof group) <= 0 || group.events != events) {
        counter->lost_some = true;
        return absent(channel, "its counter cannot be read; its CPU may have gone offline");
    }
    struct channel_counts more = counts_between(&counter->last, &group.counts);
    struct channel_traffic traffic =
        channel_traffic_between(channel, &counter->last, &group.counts);
    counter->last = group.counts;
    if (traffic.reason == jumped) {
        counter->lost_some = true;
        return traffic;
    }
    counter->sum.enabled_ns += more.enabled_ns;
    counter->sum.running_ns += more.running_ns;
    for (size_t i = 0; i < events; i++)
        counter->sum.values[i] += more.values[i];
    return traffic;
}

// A running machine always uses its memory, so counters that all stay at 0 are not counting.
static void reject_if_stuck(channel_list *channels)
{
    array_for_each (channel, channels)
        if (!channel->reason && channel->total_bytes > 0)
            return;
    array_for_each (channel, channels)
        channel->reason = channel->reason ?: "the memory controllers count nothing";
}

void memory_meter_read(struct memory_meter *meter, channel_list *interval)
{
    const struct controllers *controllers = &meter->controllers;
    interval->count = 0;
    for (size_t i = 0; i < controllers->channels.count; i++)
        *array_push(interval) = read_channel(&controllers->channels.items[i], &meter->counters[i]);
    reject_if_stuck(interval);
}

void memory_meter_totals(const struct memory_meter *meter, channel_list *totals)
{
    const struct controllers *controllers = &meter->controllers;
    totals->count = 0;
    for (size_t i = 0; i < controllers->channels.count; i++) {
        struct channel_traffic *traffic = array_push(totals);
        *traffic = channel_traffic_between(&controllers->channels.items[i],
                                           &(struct channel_counts){0}, &meter->counters[i].sum);
        traffic->partial = meter->counters[i].lost_some;
    }
    reject_if_stuck(totals);
}

void memory_meter_restart(struct memory_meter *meter)
{
    CLEANUP(channel_list_deinit) channel_list discarded = {0};
    memory_meter_read(meter, &discarded);
    for (size_t i = 0; i < discarded.count; i++) {
        meter->counters[i].sum = (struct channel_counts){0};
        meter->counters[i].lost_some = false;
    }
}

struct machine_traffic memory_meter_describe(const struct memory_meter *meter)
{
    const struct controllers *controllers = &meter->controllers;
    struct machine_traffic traffic = {
        .controllers = controllers->description,
        .reason = meter->refusal.reason,
        .remedy = meter->refusal.remedy,
        .lacks_channels = controllers->problems.count > 0,
    };
    array_for_each (note, &controllers->notes)
        *array_push(&traffic.notes) = *note;
    return traffic;
}
