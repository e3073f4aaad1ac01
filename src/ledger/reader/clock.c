#include "ledger/reader/clock.h"

#define SAME_CLOCK_TOLERANCE 0.005
#define LONGEST_NS 9e18

static double rate_between(struct tick_anchor first, struct tick_anchor later)
{
    if (later.ticks <= first.ticks || later.ns <= first.ns)
        return 0;
    return (double)(later.ns - first.ns) / (double)(later.ticks - first.ticks);
}

struct error *tick_scale_init(struct tick_scale *scale, const struct ledger_reader *reader)
{
    struct ledger_clock clock = {0};
    if (reader->clock_offset)
        TRY(ledger_reader_read(reader, &clock, sizeof clock, reader->clock_offset));
    *scale =
        (struct tick_scale){clock.first, rate_between(clock.first, clock.later[clock.latest % 2])};
    if (scale->ns_per_tick == 0)
        return error_create("the ledger's clock is damaged");
    if (clock.first.ticks == clock.first.ns)
        return NULL;
    // Our own clocks give a longer base, unless a reboot or a time namespace lies in between.
    double ratio = rate_between(clock.first, tick_anchor_take()) / scale->ns_per_tick;
    if (ratio > 1 - SAME_CLOCK_TOLERANCE && ratio < 1 + SAME_CLOCK_TOLERANCE)
        scale->ns_per_tick *= ratio;
    return NULL;
}

uint64_t tick_scale_duration_ns(const struct tick_scale *scale, uint64_t ticks)
{
    return (uint64_t)MIN_OF((double)ticks * scale->ns_per_tick + 0.5, LONGEST_NS);
}

uint64_t tick_scale_instant_ns(const struct tick_scale *scale, uint64_t ticks)
{
    uint64_t since = ticks > scale->origin.ticks ? ticks - scale->origin.ticks : 0;
    return scale->origin.ns + tick_scale_duration_ns(scale, since);
}
