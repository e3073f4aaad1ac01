// Decides which of a native process's threads are looked at, so that idle ones cost nothing.
//
// A thread that is found in the same wait twice is dormant, and is no longer looked at. The
// process's CPU clock tells whether any such thread has run since: it then shows more time than the
// looks at all the other threads account for.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct polling {
    uint64_t accounted_ns;   // the CPU time of all threads, as of the last look at each
    int64_t unaccounted_ns;  // the rest of the process's, as of the last look at all
    uint64_t process_ns;     // its CPU time, as of this round; 0 if it was not read
    uint64_t checked_ns;     // when that was read
    uint64_t quiet_until_ns; // no dormant thread has run before this
    uint64_t all_looked_ns;  // when all threads were last looked at
    uint64_t searched_ns;    // the same, when one of them had run
    uint64_t dormant_count;
    bool is_quiet; // this round is looking at all threads, and no dormant one has run
};

// Before a round's looks at the threads that are not dormant.
void polling_begin(struct polling *polling, pid_t pid);
// For each look. `before_ns` is the thread's CPU time at the last one, or 0.
void polling_account(struct polling *polling, uint64_t before_ns, uint64_t cpu_ns);
// After them: whether to look at the dormant threads too. `start_ns` is that of the process.
bool polling_wants_all(struct polling *polling, uint64_t start_ns);
// After that.
void polling_end_all(struct polling *polling);
