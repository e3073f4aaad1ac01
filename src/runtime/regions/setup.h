// What the collector asks of regions.
#pragma once

#include <stddef.h>

#include "ledger/regions.h"

// Needs monitor_lock the first time. It asks for nothing if the collector has left no file.
const struct region_setup *setup_load(const char *folder);

static inline const struct perf_event_attr *setup_events(const struct region_setup *setup)
{
    return (const void *)(setup + 1);
}

static inline const struct region_measure *setup_measure(const struct region_setup *setup,
                                                         size_t index)
{
    const char *first = (const char *)(setup_events(setup) + setup->event_count);
    size_t size = sizeof(struct region_measure) + setup->event_count * sizeof(int64_t);
    return (const void *)(first + index * size);
}
