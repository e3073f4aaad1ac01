// The simulated counts of each variable and each allocating call stack, summed over all processes.
#pragma once

#include "base/map.h"
#include "collect/simulation/estimates.h"
#include "ledger/data_objects.h"
#include "symbols/generated/generated_code.h"
#include "symbols/symbolizer.h"

struct data_frame {
    struct module *module;
    uint64_t offset; // in its file; for a variable, its link-time address, or 0 if it has no symbol
};

struct tallied_object {
    enum data_kind kind;
    size_t frame_count;                                   // 1 for a variable
    struct data_frame frames[ALLOCATION_MOST_FRAMES + 1]; // the last may be a line of Python
    struct simulated_sum sum;
    uint64_t processes; // that were seen to use it, and over which the next two are summed
    uint64_t peak_bytes;
    uint64_t largest_bytes;
    uint64_t last_ledger;
};

// One access's use of one object.
struct tallied_use {
    size_t object;
    size_t earlier; // one more than the index of the access's use before it, or 0
    double executions;
    double misses; // of all three levels
};

// `{0}` is empty.
struct data_tally {
    ARRAY(struct tallied_object) objects;
    struct map object_by_hash;
    ARRAY(struct tallied_use) uses;
    struct map use_by_hash;
    struct map last_use_by_access;
    uint64_t ledgers;
};

void data_tally_deinit(struct data_tally *tally);
// A record that is damaged leaves its access's data unknown.
void data_tally_add(struct data_tally *tally, const struct generated_code *generated,
                    const struct ledger_reader *reader, const struct ledger_estimates *estimates);

// The start of the list of an access's uses, as in `earlier`.
size_t data_tally_last_use(const struct data_tally *tally, struct data_frame instruction,
                           unsigned operand);
