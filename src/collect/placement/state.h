// What placement.c has seen, for rows.c.
#pragma once

#include "base/map.h"
#include "collect/placement/crowding.h"
#include "collect/placement/locality.h"
#include "collect/placement/placement.h"
#include "collect/sampling/proc.h"

struct placed_thread {
    int32_t pid;
    int32_t tid;
    number_list binding;
    number_list seen_on;
    int64_t migrations; // negative if the kernel does not tell
    struct schedule schedule;
    uint64_t crowded_ns;
};

struct placed_process {
    int32_t pid;
    int32_t parent_pid;
    struct own_io {
        uint64_t read_bytes;
        uint64_t written_bytes;
    } own_io;        // the part of `io` that was fathom's
    bool is_foreign; // its pid is of another namespace
    bool has_exited;
    uint32_t generation; // of its ledger at the last look
    uint32_t refreshes;  // of that ledger's reader
    uint64_t peak_bytes;
    struct ledger_io io;
    struct locality locality; // only on a machine with several nodes
};

struct placement {
    const struct job *job;
    struct topology topology; // from the first look on
    ARRAY(struct placed_thread *) threads;
    ARRAY(struct placed_process) processes;
    struct map thread_indexes;
    struct map process_indexes;
    cpu_use_list uses;
    uint64_t looked_ns;
    uint64_t interval_ns;
    uint64_t next_look_ns;
    uint64_t look_start_cpu_ns;
    uint64_t memory_credit_ns; // CPU time that looks at pages may take
    uint64_t memory_spent_ns;
    size_t next_for_memory; // the process whose pages are next
};
