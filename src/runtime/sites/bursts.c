#include "runtime/sites/bursts.h"

#include "base/clock.h"
#include "ledger/burst_progress.h"
#include "runtime/monitor/link.h"

THREAD_LOCAL struct known_burst known_burst;

static uint64_t ticks_after(uint64_t now, int64_t ns)
{
    return ns < 0 ? excess_ns(now, ticks_from_ns(-(uint64_t)ns))
                  : now + ticks_from_ns((uint64_t)ns);
}

uint64_t site_ticks_in_bursts_slowly(uint64_t began, uint64_t ended)
{
    if (began >= known_burst.start && ended <= known_burst.end)
        return excess_ns(ended, began);
    uint64_t now = ticks_now();
    struct burst_window window = {.past = ticks_to_ns(excess_ns(now, began))};
    link_ask(MONITOR_REQUEST_WINDOW, &window);
    known_burst.start = window.ends_in ? ticks_after(now, window.starts_in) : UINT64_MAX;
    known_burst.end = ticks_after(now, window.ends_in);
    return ticks_from_ns(window.in_bursts);
}
