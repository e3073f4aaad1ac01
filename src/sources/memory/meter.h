// Counts the traffic of every memory channel, for the whole machine. Its descriptors are
// close-on-exec, and it works on in a forked child.
#pragma once

#include "base/machine_figures.h"
#include "sources/memory/controllers.h"
#include "sources/perf_open.h"

// As the kernel gives a group of events.
struct channel_counts {
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t values[2];
};

struct memory_meter {
    struct controllers controllers; // its problems are among its notes
    struct refusal refusal;         // with a reason, nothing can be counted
    struct channel_counter *counters;
};

extern const struct refusal refusal_no_controllers;

// Starts counting. Fails only for a wrong data file, and needs memory_meter_deinit even then.
MUST_USE struct error *memory_meter_init(struct memory_meter *meter, const struct catalog *catalog);
void memory_meter_deinit(struct memory_meter *meter);

// Replaces the list's items with the traffic since the last call, or since the start. A reason
// lasts as long as the meter.
void memory_meter_read(struct memory_meter *meter, channel_list *interval);
// The same for all that has been read since the start, or since the last restart.
void memory_meter_totals(const struct memory_meter *meter, channel_list *totals);
void memory_meter_restart(struct memory_meter *meter);

// All but the channels and the background. The texts last as long as the meter.
struct machine_traffic memory_meter_describe(const struct memory_meter *meter);

// What a channel carried between two readings of its counters.
struct channel_traffic channel_traffic_between(const struct controller_channel *channel,
                                               const struct channel_counts *before,
                                               const struct channel_counts *after);
