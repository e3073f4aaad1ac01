// What a collector records of the whole machine: its memory traffic, if that may be counted,
// its clock, and the calibration, background and roofs that are cached.
#pragma once

#include "collect/job.h"
#include "profile/writer.h"

struct machine_watch;

// Counting starts here. It lasts as long as the collector, and whatever fails becomes a reason.
struct machine_watch *machine_watch_create(void);
// Leaves the traffic over time to another collector on this host, since a merge would add theirs
// up.
void machine_watch_omit_series(struct machine_watch *watch);
// Call it often, for the traffic over time.
void machine_watch_advance(struct machine_watch *watch);
// Call it when the program has ended: what collecting then moves is not the program's.
void machine_watch_stop(struct machine_watch *watch);
// After that, one node of a job that is long enough to diagnose gets the calibration. The first
// time on a kind of machine, that takes up to two seconds. `cpu_seconds` are those on this node.
void machine_watch_calibrate(struct machine_watch *watch, const struct job *job,
                             double cpu_seconds);
// The rate of the cores during the run, which every run has; 0 only if no timer is fine enough.
double machine_watch_clock_hz(struct machine_watch *watch);
// For a cell: the clock, the calibration and the peaks, but no traffic.
void machine_watch_write_calibration(struct machine_watch *watch, struct profile_writer *writer,
                                     profile_id host);
// For the profile of a process that asks while the run goes on.
void machine_watch_write_clock(struct machine_watch *watch, struct profile_writer *writer,
                               profile_id host);
void machine_watch_write(struct machine_watch *watch, struct profile_writer *writer,
                         profile_id host);
