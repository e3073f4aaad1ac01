// A simulator is a model of one core and a trace to feed it. A thread takes one for each burst,
// and gets the same one again unless it has been idle for long. So their number follows the threads
// that are busy, and a predictor keeps what it has learned.
#pragma once

#include "exact/thread.h"
#include "simulate/model.h"

struct simulator {
    struct model model;
    struct simulator *next;
    struct thread *thread; // that has it, or had it last
    bool is_taken;
    uint64_t released_ns;
    uint32_t lock; // for when a thread that ends the process finishes the others' work
    uint32_t domain;
    uint32_t full_traces;
    uint64_t *trace;
    const uint64_t *replayed; // the trace is new from here
};

// Makes the thread's trace ready for `burst`. NULL if there is no memory for it.
struct simulator *simulator_take(struct thread *thread, struct burst burst, uint64_t now_ns);
// Replays the thread's own trace, and empties it.
void simulator_replay(struct simulator *simulator, uint64_t now_ns);
// The same, and then adds the burst's counts to the ledger.
void simulator_release(struct simulator *simulator, uint64_t now_ns);
// Replays what a thread that is in a burst has traced so far, as it is about to free some data.
void simulator_catch_up(struct thread *thread);

// Adds to the ledger what all threads have traced so far, so that nothing is lost with the image,
// and nothing refers to the code cache. A caller that holds the lock has stopped the others.
void simulators_publish_all(void);
// In the child of a fork, which has a ledger of its own.
void simulators_forget_all(void);
