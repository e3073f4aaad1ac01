// Lets one thread wake another from a timed sleep, to tell it to stop. sem_clockwait would do, but
// came only with glibc 2.30.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// `{0}` is a request that has not been made.
struct stop_request {
    uint32_t is_made;
};

void stop_request_make(struct stop_request *request);
// Sleeps until the monotonic clock shows `due_ns`. False if the request is made first.
bool stop_request_sleep_until(struct stop_request *request, uint64_t due_ns);
