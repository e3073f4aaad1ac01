#include "machine/background.h"

#include <math.h>
#include <sched.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "machine/surroundings.h"
#include "machine/team.h"
#include "sources/machine_cache.h"

// The last is for a thorough measurement only.
static const struct length {
    double seconds;
    unsigned repeats;
} lengths[] = {{0.01, 6}, {0.06, 3}, {0.4, 3}};

static void spin(void *context, unsigned member)
{
    (void)member;
    for (uint64_t end_ns = *(const uint64_t *)context; clock_monotonic_ns() < end_ns;)
        continue;
}

static void keep_busy(struct team *team, unsigned cpus, double seconds)
{
    uint64_t end_ns = clock_monotonic_ns() + (uint64_t)(seconds * 1e9);
    if (cpus)
        team_run(team, cpus, spin, &end_ns);
    else
        usleep((useconds_t)(seconds * 1e6));
}

static void add_point(struct memory_meter *meter, struct team *team, unsigned cpus,
                      const struct length *length, background *points)
{
    struct background_point point = {.cpus = cpus, .seconds = length->seconds, .least = INFINITY};
    CLEANUP(channel_list_deinit) channel_list channels = {0};
    for (unsigned repeat = 0; repeat < length->repeats; repeat++) {
        memory_meter_restart(meter);
        keep_busy(team, cpus, length->seconds);
        memory_meter_read(meter, &channels);
        double sum = 0;
        array_for_each (channel, &channels) {
            double rate = channel->reason ? 0 : channel->total_bytes / channel->seconds;
            point.most_in_a_channel = fmax(point.most_in_a_channel, rate);
            sum += rate;
        }
        point.least = fmin(point.least, sum);
        point.most = fmax(point.most, sum);
    }
    if (point.most > 0)
        *array_push(points) = point;
}

struct error *background_measure(struct memory_meter *meter, bool thorough, background *points)
{
    cpu_set_t allowed;
    unsigned all = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? (unsigned)CPU_COUNT(&allowed)
                       : (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
    struct team *team;
    TRY(team_create(all, &team));
    struct load_watch load = load_watch_start();
    const unsigned counts[] = {0, 1, MAX_OF(all / 2, 1), all};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (i && counts[i] == counts[i - 1])
            continue;
        for (size_t j = 0; j < COUNT_OF(lengths) - !thorough; j++)
            add_point(meter, team, counts[i], &lengths[j], points);
    }
    bool busy = load_watch_saw_others(&load);
    array_for_each (point, points)
        point->busy = busy;
    team_destroy(team);
    return NULL;
}

struct error *background_obtain(struct memory_meter *meter, background *points)
{
    machine_cache_read_background(&meter->controllers, points);
    if (points->count)
        return NULL;
    TRY(background_measure(meter, false, points));
    if (points->count && !points->items[0].busy)
        error_destroy(machine_cache_write_background(&meter->controllers, points));
    return NULL;
}
