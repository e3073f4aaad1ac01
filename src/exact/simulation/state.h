// What a thread keeps for its bursts of simulation.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ledger/burst_progress.h"
#include "simulate/schedule.h"

// Fragments come in two variants. Each leads only to fragments of its own.
enum variant {
    VARIANT_PLAIN,
    VARIANT_TRACED, // for bursts: it also writes a trace of its accesses and branches
    VARIANT_COUNT
};

struct thread_bursts {
    enum variant variant;        // of the code that the thread runs
    struct simulator *simulator; // the one that it uses, or used last
    uint32_t busy_ticks;         // of its CPU timer, up to the few that make it a busy thread
    int timer;                   // that will tell it of the burst's start, or -1
    uint32_t timers_left;        // for this burst
    bool is_due;                 // it must go through the dispatcher, to change its variant
    bool is_deciding;            // keeps the signal handler out
    struct burst burst;          // the present one, or the next
    uint64_t deadline;           // in arch_ticks: when to look at the clock again; 0: never
    uint64_t start_cpu_ns;       // of the present burst
    uint64_t earlier_ns;         // CPU time in the bursts before it
    struct burst_progress progress;
};
