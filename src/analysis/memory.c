#include "analysis/memory.h"

#include <math.h>

#include "analysis/analysis.h"

// Of the CPU time in the stretches in which a function ran.
#define NEARLY_ALONE 0.8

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

double memory_most_dram_bytes(const struct memory *memory)
{
    double bytes = 0;
    array_for_each (host, &memory->hosts) {
        const struct flow *machine = &host->traffic.machine;
        bytes += machine->reason || machine->partial ? INFINITY : machine->bytes[DIRECTION_BOTH];
    }
    return bytes;
}

struct reading memory_dram_bytes_of(const struct analysis *analysis, profile_id function,
                                    double cpu_seconds)
{
    (void)function;
    struct reading bytes = memory_dram_bytes(&analysis->memory);
    double share = cpu_seconds / subject_value(&analysis->run.subject, "cpu_seconds");
    if (!reading_is_present(bytes))
        return bytes;
    if (!(share >= NEARLY_ALONE))
        return reading_absent("its memory traffic cannot be told from that of other code", NULL);
    bytes.value *= fmin(share, 1);
    bytes.estimate = true;
    return bytes;
}
