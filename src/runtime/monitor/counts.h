// The calling thread's exact counts so far, without those of fathom's own code.
#pragma once

#include "isa/class.h"
#include "runtime/export.h"

struct count_source;

// For the calling thread, after monitor_attach. NULL if the process is not translated. The first
// call in a process makes the translator keep track of which counters change, at some cost.
struct count_source *count_source_open(void) FOR_ADAPTERS(count_source_open);

// The totals of the thread's slot, which hold until the thread's next read. The cost follows
// the number of branches taken for the first time since the last read. NULL once the process has
// gone native, and in a signal handler that has interrupted a read.
const struct exact_counts *count_source_read(struct count_source *source)
    FOR_ADAPTERS(count_source_read);
