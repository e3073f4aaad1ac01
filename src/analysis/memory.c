#include "analysis/memory.h"

#include <math.h>

#include "analysis/analysis.h"
#include "base/clock.h"
#include "base/map.h"

// Of the CPU time in the stretches in which a function ran.
#define NEARLY_ALONE 0.8
#define CACHE_LINE 64

// One host's traffic over time, which is read from front to back.
struct traffic_course {
    ARRAY(const struct profile_series_point *) points;
    size_t next;
    struct map cpu_points; // the host's CPU time, by the start of its stretch
};

static double bytes_between(struct traffic_course *course, uint64_t start_ns, uint64_t end_ns)
{
    while (course->next < course->points.count &&
           course->points.items[course->next]->end_ns <= start_ns)
        course->next++;
    double bytes = 0;
    for (size_t i = course->next; i < course->points.count; i++) {
        const struct profile_series_point *point = course->points.items[i];
        uint64_t from = MAX_OF(point->start_ns, start_ns), to = MIN_OF(point->end_ns, end_ns);
        if (point->start_ns >= end_ns)
            break;
        if (to > from)
            bytes += point->value * (double)(to - from) / (double)(point->end_ns - point->start_ns);
    }
    return bytes;
}

static bool is_cpu_time(const struct profile_series *series)
{
    return !series->device && strcmp(series->quantity, "cpu_seconds") == 0;
}

static void add_claim(struct memory *memory, const struct profile_series *series,
                      const struct profile_series_point *point, struct traffic_course *course)
{
    const uint64_t *all = map_find(&course->cpu_points, point->start_ns + 1);
    if (!all || !course->points.count || !(point->value > 0))
        return;
    double share =
        point->value /
        fmax(((const struct profile_series_point *)(uintptr_t)*all)->value, point->value);
    double background_bytes = memory->hosts.items[series->host - 1].traffic.background.least *
                              seconds_from_ns(point->end_ns - point->start_ns);
    struct traffic_claim *claim = &memory->claims[series->function];
    claim->dram_bytes +=
        share * fmax(0, bytes_between(course, point->start_ns, point->end_ns) - background_bytes);
    claim->cpu_seconds += point->value;
    claim->alone_seconds += share * point->value;
}

static void share_out_traffic(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct memory *memory = &analysis->memory;
    memory->claims =
        arena_zeroed(&analysis->arena, profile->functions.count, sizeof *memory->claims);
    struct traffic_course *courses = memory_zeroed(profile->hosts.count, sizeof *courses);
    array_for_each (point, &profile->points) {
        const struct profile_series *series = &profile->series.items[point->series];
        if (series->device && strcmp(series->quantity, MEMORY_QUANTITY) == 0)
            *array_push(&courses[series->host].points) = point;
        else if (is_cpu_time(series) && !series->function)
            *map_insert(&courses[series->host].cpu_points, point->start_ns + 1, NULL) =
                (uintptr_t)point;
    }
    array_for_each (point, &profile->points) {
        const struct profile_series *series = &profile->series.items[point->series];
        if (is_cpu_time(series) && series->function)
            add_claim(memory, series, point, &courses[series->host]);
    }
    for (size_t host = 0; host < profile->hosts.count; host++) {
        array_deinit(&courses[host].points);
        map_deinit(&courses[host].cpu_points);
    }
    free(courses);
}

void memory_build(struct analysis *analysis)
{
    static const struct machine_traffic unrecorded = {.reason = "it was not recorded"};
    const struct profile *profile = analysis->profile;
    struct memory *memory = &analysis->memory;
    double wall = subject_value(&analysis->run.subject, "wall_seconds");
    double cpu = subject_value(&analysis->run.subject, "cpu_seconds");
    memory->busy_cpus = cpu / wall / (double)(profile->hosts.count - 1);
    for (size_t id = 1; id < profile->hosts.count; id++) {
        struct host_traffic *host = array_push(&memory->hosts);
        host->host = (profile_id)id;
        traffic_init(&host->traffic,
                     id < profile->machines.count ? &profile->machines.items[id].traffic
                                                  : &unrecorded,
                     memory->busy_cpus);
    }
    if (memory_is_measured(memory))
        share_out_traffic(analysis);
}

void memory_deinit(struct memory *memory)
{
    array_for_each (host, &memory->hosts)
        traffic_deinit(&host->traffic);
    array_deinit(&memory->hosts);
}

bool memory_is_measured(const struct memory *memory)
{
    array_for_each (host, &memory->hosts)
        if (!host->traffic.machine.reason)
            return true;
    return false;
}

struct reading memory_dram_bytes(const struct memory *memory)
{
    struct reading bytes = reading_of(0, READING_HARDWARE);
    bool is_noise = true;
    array_for_each (host, &memory->hosts) {
        const struct memory_traffic *traffic = &host->traffic;
        if (traffic->machine.reason)
            return reading_absent(traffic->machine.reason, traffic->source->remedy);
        bytes.value += fmax(0, traffic->machine.bytes[DIRECTION_BOTH] -
                                   traffic->background.least * traffic->seconds);
        bytes.estimate |= traffic->machine.estimate;
        bytes.partial |= traffic->machine.partial;
        is_noise &= traffic->verdict == VERDICT_NOISE;
    }
    return is_noise ? reading_absent("the memory traffic was noise", NULL) : bytes;
}

struct reading memory_dram_bytes_of(const struct analysis *analysis, profile_id function,
                                    double cpu_seconds)
{
    struct reading bytes = memory_dram_bytes(&analysis->memory);
    if (!reading_is_present(bytes) || !analysis->memory.claims)
        return bytes;
    struct traffic_claim claim = analysis->memory.claims[function];
    if (!(claim.cpu_seconds > 0)) {
        double share = fmin(cpu_seconds / subject_value(&analysis->run.subject, "cpu_seconds"), 1);
        claim =
            (struct traffic_claim){share * (double)bytes.value, cpu_seconds, share * cpu_seconds};
    }
    if (!(claim.alone_seconds >= NEARLY_ALONE * claim.cpu_seconds && claim.cpu_seconds > 0))
        return reading_absent("its memory traffic cannot be told from that of other code", NULL);
    // At least a line, so that its FLOPs per byte are a number.
    bytes.value = fmax(claim.dram_bytes * cpu_seconds / claim.cpu_seconds, CACHE_LINE);
    bytes.estimate = true;
    return bytes;
}
