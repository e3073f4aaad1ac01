// Reads names and lines while the program runs, so that less is left for after its end, and no
// checkpoint reads them again. That changes no result: the modules only keep what they have read.
#pragma once

#include "collect/sampling/sampler.h"

// It starts as `{0}`.
struct preparation {
    uint64_t next_review_ns; // of the run's age
    uint32_t restarts;
    ARRAY(struct prepared_module) modules;
    struct map number_by_module;
};

// How far one ledger has been followed. It starts as `{0}`.
struct ledger_preparation {
    size_t superblocks;
    uint64_t flush_step;
    uint32_t restarts;
    ARRAY(struct followed_module) modules; // as the ledger numbers them
};

void preparation_deinit(struct preparation *preparation);
void ledger_preparation_deinit(struct ledger_preparation *ledger);

// Whether one of our CPUs is idle, so that the work would take nothing from the program.
bool preparation_has_cpu(void);
// From time to time, takes in the lines of the modules that have become hot.
void preparation_review(struct preparation *preparation, const struct sampler *sampler,
                        uint64_t age_ns);
bool preparation_is_behind(const struct preparation *preparation,
                           const struct ledger_preparation *ledger,
                           const struct ledger_reader *reader);
// Goes on until it has caught up, or the monotonic clock has passed `until_ns`.
void preparation_advance(struct preparation *preparation, struct ledger_preparation *ledger,
                         const struct ledger_reader *reader, const struct generated_code *generated,
                         uint64_t until_ns);
