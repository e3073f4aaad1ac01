// Shares the FLOPs and page faults of Python programs out among the lines of their scripts.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "ledger/reader/samples.h"

// What belongs to one context whose innermost frame is Python's, with the native code below it.
struct context_work {
    double flops;
    // What the bursts of simulation saw between two of its samples.
    uint64_t filtered_accesses;
    uint64_t filtered_misses;
    // The page faults, and the system time, of intervals in which the peak size did not grow.
    uint64_t repeated_faults;
    uint64_t repeated_faults_ns;
};

typedef ARRAY(struct context_work) context_work_list;

// What is remembered of a thread's last sample. `{0}` is none.
struct script_trail {
    uint32_t context;
    struct sample sample;
};

struct sampled_image;
struct script_work;

void script_work_destroy(struct script_work *work);

// For each sample that a process with Python takes of itself, once its stack has been merged.
void script_work_add(struct sampled_image *image, struct script_trail *trail,
                     const struct stack_sample *sample);

// By the number of a context; the list may be shorter than the tree. The caller deinits it. `work`
// may be NULL.
context_work_list script_work_by_context(const struct script_work *work);

// The same for good, so that later samples change none of it, and it can be taken off again.
context_work_list script_work_so_far(struct script_work *work);
void script_work_subtract(struct script_work *work, const context_work_list *so_far);
