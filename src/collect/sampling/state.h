// What the sampler knows, shared by the files that gather it and the one that writes it.
#pragma once

#include "collect/sampling/context_tree.h"
#include "collect/sampling/polling.h"
#include "collect/sampling/proxy.h"
#include "collect/sampling/sampler.h"
#include "collect/sampling/script_work.h"
#include "collect/sampling/timeline.h"
#include "ledger/reader/samples.h"

enum {
    SAMPLED_QUANTITY_COUNT = 3
};

// Those that a PMU samples by function.
extern const char *const sampled_quantities[SAMPLED_QUANTITY_COUNT];

// Where the last stack stands in a Python script.
struct script_position {
    uint32_t context;   // of its innermost Python frame, or CONTEXT_NONE
    size_t depth;       // of that frame
    uint32_t native_pc; // that was interrupted, even if it is the interpreter's
};

struct sampler {
    struct sampler_options options;
    counter_term_list terms[SAMPLED_QUANTITY_COUNT];
    struct pc_table pcs;
    struct context_tree tree;
    struct call_stack stack; // the last that was unwound
    struct script_position script;
    pc_list merged;        // room for the next stack that has Python frames
    struct module *python; // these three are NULL until they are needed
    struct python_remote *remote;
    struct script_work *script_work;
    struct proxies proxies;
    ARRAY(struct sampled_image *) images;
    ARRAY(struct timeline *) timelines;
    spell_list spells;
    uint64_t start_ns;
    size_t probe_count;
    bool hurried; // this round met a stack that is cut or very deep
    bool polling; // whether this round looks at native threads
    uint64_t polled_ns;
};

struct remark {
    char *message;
    const char *remedy;
};

struct pc_counts {
    uint32_t pc;
    double of[SAMPLED_QUANTITY_COUNT];
};

struct sampled_thread {
    struct timeline *timeline; // the sampler's; NULL until it is needed
    struct probe *probe;
    uint32_t slot;
    bool is_dormant; // see polling.h
};

struct sampled_ring {
    struct sample_reader reader;
    struct script_trail script;
    uint64_t changed_ns;
};

// The parts of an image that are needed only while it is drained.
struct live_image {
    const struct ledger_reader *reader;
    struct address_space space;
    uint64_t mapping_changes; // the reader's, at the last drain
    uint64_t last_note;       // its offset in the ledger
    ARRAY(struct sampled_ring) rings;
    ARRAY(bool) is_due; // for each ring: it needs a visit, even if its slot has not changed
    uint32_t refreshes; // the reader's, at the last drain
    struct polling polling;
    ARRAY(struct sampled_thread) threads;
    const char *unsampled_cause; // why it does not sample itself, or NULL
    enum {
        REACH_UNTRIED,
        REACH_FOUND, // its pid means the same to us as to it
        REACH_NONE,
    } reach;
    int memory_fd;
    bool has_sought_generated_code;
    bool maps_are_fresh;
    bool ledger_knows_more;   // its mappings have changed during this round
    uint64_t records_read_ns; // the last round had all records from before this time
};

struct sampled_image {
    struct sampler *sampler;
    struct ledger_identity identity;
    struct live_image *live;
    uint64_t lost_samples;
    ARRAY(struct remark) remarks;
    ARRAY(struct pc_counts) counts;
    struct map count_indexes;
};
