// What a thread keeps for following its allocations.
#pragma once

#include <stdint.h>

// A size's class is the place of its highest bit.
enum {
    SIZE_CLASSES = 64
};

struct thread_allocations {
    struct allocation_pace {
        uint32_t interval; // the mean number of calls for each one that is caught, less 1
        uint32_t skipped;  // since the last that was, once the countdown has run out
        uint32_t catches;  // at this interval,
        uint64_t since;    // and when those began, in arch_ticks
        uint64_t last_catch;
        uint64_t last_block;
    } paces[SIZE_CLASSES];
    // The call that has been caught and has not returned, if the context's `awaited_slot` is set.
    struct awaited_call {
        uint64_t return_address;
        uint64_t size;
        uint64_t result_address; // of posix_memalign; otherwise 0
        uint32_t weight;
        uint16_t site;
    } call;
    uint64_t random;
    uint64_t last_false_alarm; // a block that the filter took for a followed one
    uint32_t false_alarms;
};
