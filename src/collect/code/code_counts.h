// Exact counts by module, function, line and loop. Those of one file are summed over all processes
// before any name is looked up.
#pragma once

#include "base/source_files.h"
#include "collect/sampling/sampler.h"
#include "collect/simulation/estimates.h"
#include "ledger/reader/counts.h"
#include "profile/writer.h"
#include "symbols/symbolizer.h"

struct code_counts;

// The modules that are added outlive the result.
struct code_counts *code_counts_create(void);
void code_counts_destroy(struct code_counts *counts);

// Once for each ledger, after its generated code has been finished.
void code_counts_add(struct code_counts *counts, const struct ledger_reader *reader,
                     const struct generated_code *generated, const struct ledger_counts *ledger,
                     const struct ledger_estimates *estimates);

// A burst_share_function, for a `struct code_counts`.
double code_counts_burst_share(void *counts, struct module *module, uint64_t offset);

// Asks for the lines of the modules that are worth it. Call it before any module_place.
void code_counts_want_lines(const struct code_counts *counts);
// Writes the counts of locations, which add up to the threads', and the loops and instructions of
// the code that the counts or the samples show to be hot. `sampler` may be NULL.
void code_counts_write(const struct code_counts *counts, const struct sampler *sampler,
                       const struct source_choice *sources, struct profile_writer *writer);
