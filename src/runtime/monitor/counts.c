#include "runtime/monitor/counts.h"

#include <stddef.h>

#include "ledger/tracked_counters.h"
#include "runtime/monitor/link.h"

struct count_source *count_source_open(void)
{
    struct count_source *source = NULL;
    link_ask(MONITOR_REQUEST_COUNTS, &source);
    return source;
}

// Only a signal handler can come between, so one instruction is enough, without a lock prefix.
static const struct counter_recipe *take_list(struct count_source *source)
{
    const struct counter_recipe *list = source->changed;
#if defined(__x86_64__)
    __asm__ volatile("1: cmpxchg %2, %1; jne 1b"
                     : "+a"(list), "+m"(source->changed)
                     : "r"(END_OF_CHANGED)
                     : "memory", "cc");
#endif
    return list;
}

const struct exact_counts *count_source_read(struct count_source *source)
{
    uint64_t *counters = source->counters, *totals = source->totals.of;
    if (!counters || source->reading)
        return NULL;
    source->reading = true;
    for (const struct counter_recipe *recipe = take_list(source); recipe > END_OF_CHANGED;)
        recipe = tracked_counter_take(counters, recipe, totals);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    source->reading = false;
    return &source->totals;
}
