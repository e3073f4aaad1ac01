// A perf event on the calling thread, and the page in which the kernel shows its state.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

typedef const volatile struct perf_event_mmap_page perf_page;

// The descriptor, or minus the error number.
long perf_page_open_event(const struct perf_event_attr *attr);

// NULL on failure. The mapping keeps the event alive, and a forked child does not get it.
perf_page *perf_page_map(long fd);
void perf_page_unmap(perf_page *page);

#if defined(__x86_64__)

ALWAYS_INLINE bool pmu_counter_read(uint32_t number, uint64_t *value)
{
    uint32_t low, high;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    *value = (uint64_t)high << 32 | low;
    return true;
}

#else

#define PMU_REGISTER(number, name)                                  \
    case number:                                                    \
        __asm__ volatile("mrs %0, " name : "=r"(*value)::"memory"); \
        return true
#define PMU_COUNTER(number) PMU_REGISTER(number, "pmevcntr" #number "_el0")
#define PMU_COUNTERS(a, b, c, d, e) \
    PMU_COUNTER(a);                 \
    PMU_COUNTER(b);                 \
    PMU_COUNTER(c);                 \
    PMU_COUNTER(d);                 \
    PMU_COUNTER(e)

ALWAYS_INLINE bool pmu_counter_read(uint32_t number, uint64_t *value)
{
    switch (number) {
        PMU_COUNTERS(0, 1, 2, 3, 4);
        PMU_COUNTERS(5, 6, 7, 8, 9);
        PMU_COUNTERS(10, 11, 12, 13, 14);
        PMU_COUNTERS(15, 16, 17, 18, 19);
        PMU_COUNTERS(20, 21, 22, 23, 24);
        PMU_COUNTERS(25, 26, 27, 28, 29);
        PMU_COUNTER(30);
        PMU_REGISTER(31, "pmccntr_el0");
    }
    return false;
}

#endif

// Reads with no system call. False unless the event is on a counter that the thread may read.
ALWAYS_INLINE bool perf_page_read(perf_page *page, uint64_t *count, uint64_t *missed_ns)
{
    uint32_t sequence;
    do {
        sequence = page->lock;
        uint32_t index = page->index;
        uint64_t counter;
        if (!index || !pmu_counter_read(index - 1, &counter))
            return false;
        unsigned unused_bits = 64U - page->pmc_width;
        *count = (uint64_t)(page->offset + ((int64_t)(counter << unused_bits) >> unused_bits));
        *missed_ns = page->time_enabled - page->time_running;
    } while (page->lock != sequence);
    return true;
}
