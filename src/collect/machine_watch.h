// What a collector records of the whole machine: its memory traffic, if that may be counted, and
// the background and roofs that are cached.
#pragma once

#include "profile/writer.h"

struct machine_watch;

// Counting starts here. It lasts as long as the collector, and whatever fails becomes a reason.
struct machine_watch *machine_watch_create(void);
// Call it often, for the traffic over time.
void machine_watch_advance(struct machine_watch *watch);
// Call it when the program has ended: what collecting then moves is not the program's.
void machine_watch_stop(struct machine_watch *watch);
void machine_watch_write(struct machine_watch *watch, struct profile_writer *writer,
                         profile_id host);
