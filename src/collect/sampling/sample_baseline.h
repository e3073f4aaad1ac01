// What a sampler has gathered up to some time, so that a copy of the collector can leave it out.
#pragma once

#include "base/map.h"
#include "collect/sampling/sampler.h"

struct sample_baseline;

struct sample_baseline *sample_baseline_create(const struct sampler *sampler);
void sample_baseline_destroy(struct sample_baseline *baseline);

// Leaves what has come since, of the threads whose ids are keys of `tids`, as if none had started
// before `start_ns`. The sampler can then only be written.
void sample_baseline_subtract(const struct sample_baseline *baseline, struct sampler *sampler,
                              const struct map *tids, uint64_t start_ns);
