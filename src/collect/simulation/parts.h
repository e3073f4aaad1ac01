// The simulated counts of a part of a thread's life, such as a region or a stretch of the run.
#pragma once

#include "collect/image.h"

// With the help of the whole `thread`, which may be NULL, and whose counts are more reliable.
struct simulated_sum estimate_of_part(const struct observed_thread *observed,
                                      const struct exact_counts *counts,
                                      const struct image_thread *thread, bool is_full);

// The share of the part's accesses that were made in bursts.
double share_in_bursts(const struct observed_thread *observed, const struct exact_counts *counts);
// How much longer the bursts made a part that has done that share of its work in them. If too
// little ran outside them to tell, it is all of `cpu_ns`.
uint64_t time_added_by_bursts(uint64_t cpu_ns, uint64_t burst_ns, double share);
