#include "cli/stop_request.h"

#include <errno.h>
#include <linux/futex.h>

#include "base/raw_syscall.h"

void stop_request_make(struct stop_request *request)
{
    __atomic_store_n(&request->is_made, true, __ATOMIC_RELEASE);
    raw_syscall(SYS_futex, &request->is_made, FUTEX_WAKE_PRIVATE, 1);
}

bool stop_request_sleep_until(struct stop_request *request, uint64_t due_ns)
{
    const struct timespec due = {(time_t)(due_ns / 1000000000), (long)(due_ns % 1000000000)};
    while (!__atomic_load_n(&request->is_made, __ATOMIC_ACQUIRE)) {
        if (raw_syscall(SYS_futex, &request->is_made, FUTEX_WAIT_BITSET_PRIVATE, false, &due, NULL,
                        FUTEX_BITSET_MATCH_ANY) == -ETIMEDOUT)
            return true;
    }
    return false;
}
