#include "collect/sampling/polling.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/raw_syscall.h"

enum {
    CHECK_NS_PER_THREAD = 25000, // the kernel adds up the threads' clocks
    LOOK_NS_PER_THREAD = 250000, // a look takes some 5 us
    QUIET_PER_CHECK = 4, // between those two, the clock is read less often the longer all is quiet
    // Time in a wait is shown in checkpoints only as far as its thread has been looked at.
    RUN_PER_LOOK_AT_ALL = 2,
};

void polling_begin(struct polling *polling, pid_t pid)
{
    uint64_t now = clock_monotonic_ns();
    clockid_t clock;
    polling->process_ns = 0;
    uint64_t interval_ns = MIN_OF(MAX_OF((now - polling->searched_ns) / QUIET_PER_CHECK,
                                         polling->dormant_count * CHECK_NS_PER_THREAD),
                                  polling->dormant_count * LOOK_NS_PER_THREAD);
    if (!polling->dormant_count || now - polling->checked_ns < interval_ns)
        return;
    polling->checked_ns = now;
    // A clock that cannot be read never seems to be accounted for.
    polling->process_ns = clock_getcpuclockid(pid, &clock) == 0 ? raw_clock_ns(clock) : 0;
    polling->process_ns = polling->process_ns ?: now;
}

void polling_account(struct polling *polling, uint64_t before_ns, uint64_t cpu_ns)
{
    polling->accounted_ns += cpu_ns - before_ns;
    // A new thread's time may have been among the rest.
    if (!before_ns)
        polling->unaccounted_ns -= (int64_t)cpu_ns;
}

static int64_t unaccounted_now(const struct polling *polling)
{
    return (int64_t)(polling->process_ns - polling->accounted_ns);
}

// The process's clock is read first, so threads that run meanwhile make for too little, not too
// much.
bool polling_wants_all(struct polling *polling, uint64_t start_ns)
{
    if (!polling->process_ns)
        return false;
    uint64_t waited_ns = polling->checked_ns - polling->all_looked_ns;
    bool is_quiet = unaccounted_now(polling) <= polling->unaccounted_ns;
    if (is_quiet)
        polling->quiet_until_ns = polling->checked_ns;
    polling->is_quiet =
        is_quiet && waited_ns >= excess_ns(polling->checked_ns, start_ns) / RUN_PER_LOOK_AT_ALL;
    return polling->is_quiet || (!is_quiet && polling->checked_ns - polling->searched_ns >=
                                                  polling->dormant_count * LOOK_NS_PER_THREAD);
}

void polling_end_all(struct polling *polling)
{
    if (!polling->is_quiet) {
        polling->unaccounted_ns = unaccounted_now(polling);
        polling->searched_ns = polling->checked_ns;
    }
    polling->is_quiet = false;
    polling->all_looked_ns = polling->checked_ns;
}
