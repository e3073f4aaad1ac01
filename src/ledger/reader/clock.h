// Converts a ledger's ticks to nanoseconds.
#pragma once

#include "ledger/reader/reader.h"
#include "ledger/ticks.h"

struct tick_scale {
    struct tick_anchor origin;
    double ns_per_tick;
};

// Take it after a refresh, when the ticks are wanted: it improves as the process ages. Fails if the
// ledger has no clock, or a damaged one.
MUST_USE struct error *tick_scale_init(struct tick_scale *scale,
                                       const struct ledger_reader *reader);

uint64_t tick_scale_duration_ns(const struct tick_scale *scale, uint64_t ticks);
// On CLOCK_MONOTONIC.
uint64_t tick_scale_instant_ns(const struct tick_scale *scale, uint64_t ticks);
