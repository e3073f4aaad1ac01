#include "runtime/clock/ticks.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/macros.h"
#include "runtime/monitor/monitor.h"

enum {
    FIRST_BASE_NS = 100000,
    BASE_GROWTH = 4,
    RATE_FRACTION_BITS = 32,
};

bool ticks_are_nanoseconds;

// A forked child keeps these.
static struct tick_anchor first, later;
static uint64_t ns_per_tick, ticks_per_ns;
static uint64_t refine_at = UINT64_MAX;
static bool translated;

static struct ledger_clock **recorded; // points to NULL in a forked child

// The kernel takes the TSC off this list when it finds that it drifts, or differs between CPUs.
static bool counter_is_trusted(void)
{
#if defined(__x86_64__)
    char names[256] = " ";
    long fd = raw_syscall(SYS_openat, AT_FDCWD,
                          "/sys/devices/system/clocksource/clocksource0/available_clocksource",
                          O_RDONLY | O_CLOEXEC);
    if (raw_failed(fd))
        return false;
    long size = raw_syscall(SYS_read, fd, names + 1, sizeof names - 1);
    raw_syscall(SYS_close, fd);
    for (const char *at = names; at + 4 <= names + size; at++) {
        if (at[0] == ' ' && at[1] == 't' && at[2] == 's' && at[3] == 'c' && at[4] == ' ')
            return true;
    }
    return false;
#else
    return true;
#endif
}

static uint64_t rate_of(uint64_t amount, uint64_t per)
{
    return (uint64_t)(((unsigned __int128)amount << RATE_FRACTION_BITS) / MAX_OF(per, 1));
}

static void use_base(struct tick_anchor end)
{
    uint64_t ticks = end.ticks - first.ticks, ns = end.ns - first.ns;
    later = end;
    __atomic_store_n(&ns_per_tick, rate_of(ns, ticks), __ATOMIC_RELAXED);
    __atomic_store_n(&ticks_per_ns, rate_of(ticks, ns), __ATOMIC_RELAXED);
    if (!ticks_are_nanoseconds)
        __atomic_store_n(&refine_at, first.ticks + ticks * BASE_GROWTH, __ATOMIC_RELAXED);
}

static void calibrate(void)
{
    ticks_are_nanoseconds = !counter_is_trusted();
    if (ticks_are_nanoseconds) {
        use_base((struct tick_anchor){1, 1});
        return;
    }
    tick_anchor_take(); // warms up
    first = tick_anchor_take();
    struct tick_anchor end;
    do
        end = tick_anchor_take();
    while (end.ns && end.ns - first.ns < FIRST_BASE_NS);
    use_base(end);
}

static bool is_recorded(void)
{
    struct ledger_clock **clock = __atomic_load_n(&recorded, __ATOMIC_ACQUIRE);
    return clock && __atomic_load_n(clock, __ATOMIC_ACQUIRE);
}

static void record(void)
{
    if (!recorded)
        __atomic_store_n(&recorded, monitor_allocate(sizeof(void *)), __ATOMIC_RELEASE);
    struct ledger_clock *clock =
        recorded ? monitor_append(LEDGER_RECORD_CLOCK, sizeof *clock) : NULL;
    if (!clock)
        return;
    if (!ns_per_tick)
        calibrate();
    clock->first = first;
    clock->later[0] = later;
    __atomic_store_n(recorded, clock, __ATOMIC_RELEASE);
}

bool ticks_start(void)
{
    if (is_recorded())
        return true;
    const struct monitor_facts *monitor = monitor_attach();
    if (!monitor)
        return false;
    monitor_lock();
    translated = monitor->translated;
    if (!is_recorded())
        record();
    monitor_unlock();
    return is_recorded();
}

uint64_t ticks_monotonic_ns(void)
{
    return translated ? raw_clock_ns(CLOCK_MONOTONIC) : clock_monotonic_ns();
}

static uint64_t scaled(uint64_t amount, const uint64_t *rate)
{
    return (uint64_t)((unsigned __int128)amount * __atomic_load_n(rate, __ATOMIC_RELAXED) >>
                      RATE_FRACTION_BITS);
}

uint64_t ticks_to_ns(uint64_t ticks)
{
    return scaled(ticks, &ns_per_tick);
}

uint64_t ticks_from_ns(uint64_t ns)
{
    return scaled(ns, &ticks_per_ns);
}

void ticks_refine(uint64_t now)
{
    if (now < __atomic_load_n(&refine_at, __ATOMIC_RELAXED) || !is_recorded())
        return;
    monitor_lock();
    if (now >= refine_at) {
        struct ledger_clock *clock = *recorded;
        use_base(tick_anchor_take());
        clock->later[!clock->latest] = later;
        __atomic_store_n(&clock->latest, !clock->latest, __ATOMIC_RELEASE);
    }
    monitor_unlock();
}
