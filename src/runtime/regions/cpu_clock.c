#include "runtime/regions/cpu_clock.h"

#include "base/macros.h"
#include "runtime/clock/ticks.h"

enum {
    // Time that a hypervisor steals comes with no context switch.
    WATCHED_PERIOD_NS = 1000000,
    MOST_ATTEMPTS = 3,
};

static perf_page *watch_switches(void)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER0,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    long fd = perf_page_open_event(&attr);
    if (raw_failed(fd))
        return NULL;
    perf_page *page = perf_page_map(fd);
    raw_syscall(SYS_close, fd);
    return page;
}

// Both clocks, with no context switch between them.
static struct tick_anchor ask_kernel(struct cpu_clock *clock)
{
    for (int attempt = 1;; attempt++) {
        clock->switches_seen = *clock->switches;
        uint64_t cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        uint64_t now = ticks_now();
        if (*clock->switches == clock->switches_seen || attempt == MOST_ATTEMPTS)
            return (struct tick_anchor){now, cpu_ns};
    }
}

static void remember(struct cpu_clock *clock, struct tick_anchor answer)
{
    clock->asked_at = answer.ticks;
    clock->asked_cpu_ns = answer.ns;
    clock->due = answer.ticks + clock->period;
}

void cpu_clock_init(struct cpu_clock *clock, struct ledger_region_thread *thread)
{
    perf_page *page = watch_switches();
    *clock = (struct cpu_clock){
        .switches = page ? &page->lock : &clock->switches_seen,
        .period = ticks_from_ns(page ? WATCHED_PERIOD_NS : REGION_CPU_PERIOD_NS),
        .page = page,
    };
    remember(clock, ask_kernel(clock));
    thread->last_seen = clock->asked_at;
}

void cpu_clock_deinit(struct cpu_clock *clock)
{
    perf_page_unmap(clock->page);
}

bool cpu_clock_is_precise(const struct cpu_clock *clock)
{
    return clock->page || !clock->period;
}

void cpu_clock_make_precise(struct cpu_clock *clock)
{
    if (!clock->page)
        clock->period = clock->due = 0;
}

uint64_t cpu_clock_catch_up(struct cpu_clock *clock, struct ledger_region_thread *thread)
{
    ticks_refine(ticks_now());
    struct tick_anchor answer = ask_kernel(clock);
    uint64_t now = answer.ticks = MAX_OF(answer.ticks, thread->last_seen);
    if (answer.ns) {
        uint64_t passed = now - clock->asked_at;
        uint64_t on_cpu = ticks_from_ns(answer.ns - clock->asked_cpu_ns) + clock->surplus;
        uint64_t off_cpu = passed > on_cpu ? passed - on_cpu : 0;
        clock->surplus = MIN_OF(on_cpu + off_cpu - passed, ticks_from_ns(REGION_CPU_PERIOD_NS));
        // Up to the last reading the thread is known to have run.
        thread->off_cpu += clock->page ? MIN_OF(off_cpu, now - thread->last_seen) : off_cpu;
    }
    thread->last_seen = now;
    remember(clock, answer);
    return now;
}
