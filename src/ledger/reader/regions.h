// Reads the regions of a ledger, live or ended, after a refresh.
#pragma once

#include "ledger/reader/counts.h"
#include "ledger/regions.h"

// What one thread has measured in one region. A call that is still open counts as far as it got.
struct region_figures {
    int32_t tid;
    uint32_t flags; // enum region_flags
    int64_t number;
    uint64_t created_ns;
    uint64_t calls;
    uint64_t open_calls;
    uint64_t stints;    // in which it worked for other threads' calls,
    uint64_t worker_ns; // and their time, which is no part of `wall_ns`
    uint64_t wall_ns;
    uint64_t exclusive_ns;
    uint64_t cpu_ns;
    uint64_t recursive_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    double squared_ns;
    double pair_ns;
    uint64_t overhead_ns; // fathom's part of `wall_ns`
    uint32_t trace_name;
    uint32_t has_exact;
    uint32_t open_call_unseen; // its CPU time and events are known for none of its time
    struct exact_counts exact;
    struct observed_thread observed; // by bursts of simulation; its `burst_ns` is of all calls
    // The calls, and the time, that `max_ns` and `squared_ns` leave out, since bursts slowed them.
    uint64_t slowed_calls;
    uint64_t slowed_ns;
};

struct region_event {
    struct region_event_words words;
    uint64_t error; // the number of the one that stopped it, or 0
};

struct region_call_place {
    uint64_t address; // the return address, or 0
    uint32_t line;    // as the program gave it, or 0
};

// The texts and arrays last for the visit.
struct reader_region {
    struct region_figures figures;
    const char *label;
    const char *file; // as the program gave it, or ""
    struct region_call_place begin, end;
    const struct region_event *events;
    size_t event_count;
};

struct reader_misuse {
    const char *problem;
    const char *subject;
    const char *file;
    struct region_call_place place;
    uint64_t created_ns;
    uint64_t count;
};

struct region_visitor {
    void (*region)(void *context, const struct reader_region *region);
    void (*misuse)(void *context, const struct reader_misuse *misuse);
    void *context;
};

// `end_ns` ends the threads that have not ended. It stops at the first damaged record.
MUST_USE struct error *ledger_regions_visit(const struct ledger_reader *reader,
                                            const struct ledger_counts *counts, uint64_t end_ns,
                                            const struct region_visitor *visitor);

// The label of the open region that the thread began last, which the caller frees; or NULL.
char *ledger_current_region(const struct ledger_reader *reader, int32_t tid);
