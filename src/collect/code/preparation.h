// Reads names and lines while the program runs, so that less is left for after its end. That
// changes no result: the modules only keep what they would have read anyway.
#pragma once

#include "symbols/generated/generated_code.h"

// How far one ledger has been followed. It starts as `{0}`.
struct preparation {
    size_t superblocks;
    uint64_t flush_step;
};

bool preparation_is_behind(const struct preparation *preparation,
                           const struct ledger_reader *reader);
// Whether one of our CPUs is idle, so that the work would take nothing from the program.
bool preparation_has_cpu(void);
// Goes on until it has caught up, or the monotonic clock has passed `until_ns`.
void preparation_advance(struct preparation *preparation, const struct ledger_reader *reader,
                         const struct generated_code *generated, uint64_t until_ns);
