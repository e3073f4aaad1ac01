#include "ledger/sample_timer.h"

#include <signal.h>
#include <sys/resource.h>

#include "base/raw_syscall.h"
#include "ledger/sample.h"

// Other processes signal the program too, and we would not learn that they were refused. The
// usual limit is some 4,000 for each GB of memory.
enum {
    LEAST_AMPLE_LIMIT = 256,
    NS_PER_SECOND = 1000000000,
};

bool sample_timers_fit(uint64_t count)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    raw_syscall(SYS_prlimit64, 0, RLIMIT_SIGPENDING, NULL, &limit);
    return limit.rlim_cur >= LEAST_AMPLE_LIMIT && count <= limit.rlim_cur / 2;
}

static struct timespec as_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

int sample_timer_start(int32_t tid, void *value, uint64_t first_ns, uint64_t period_ns)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = SAMPLE_SIGNAL,
        .sigev_value.sival_ptr = value,
        ._sigev_un._tid = tid,
    };
    struct itimerspec times = {as_timespec(period_ns), as_timespec(first_ns)};
    int timer = NO_TIMER;
    if (raw_syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return NO_TIMER;
    raw_syscall(SYS_timer_settime, timer, 0, &times, NULL);
    return timer;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the exchange writes to it
bool sample_timer_stop(int *timer)
{
    int old = __atomic_exchange_n(timer, NO_TIMER, __ATOMIC_RELAXED);
    if (old != NO_TIMER)
        raw_syscall(SYS_timer_delete, old);
    return old != NO_TIMER;
}
