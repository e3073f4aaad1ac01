// Goes through all threads' events together, to match messages and find who waited for whom.
#pragma once

#include "analysis/trace/trace.h"

// An instant in a call of one thread.
struct trace_point {
    uint32_t thread; // an index of the trace's `threads`
    uint32_t name;   // and of its `names`
    uint64_t ns;
};

struct trace_message {
    struct trace_point send;    // the start of the call that sent it
    struct trace_point receive; // the end of the call that completed it; never before the send
    uint32_t group;
    int tag;
    uint64_t bytes;
    uint64_t awaited_ns; // for how long the call that completed it had been going when it was sent
};

// X(constant, the finding's kind)
#define TRACE_WAIT_KINDS(X)                     \
    X(LATE_SENDER, "late_sender")               \
    X(LATE_RECEIVER, "late_receiver")           \
    X(WAIT_AT_BARRIER, "wait_at_barrier")       \
    X(WAIT_AT_COLLECTIVE, "wait_at_collective") \
    X(LOCK_CONTENTION, "lock_contention")

enum trace_wait_kind {
#define X(constant, name) TRACE_##constant,
    TRACE_WAIT_KINDS(X)
#undef X
    TRACE_WAIT_KIND_COUNT
};

const char *trace_wait_name(enum trace_wait_kind kind);

// The part of a call that was spent waiting for another thread. A call has at most one.
struct trace_wait {
    enum trace_wait_kind kind;
    struct trace_point waiter; // from this instant
    uint64_t ns;               // for this long
    struct trace_point cause;  // the call that came late, or that took the lock
};

// Any may be NULL. Events come first, in the order of their times; then messages and waits,
// in no order. An error from a callback ends the replay, and is returned.
struct trace_visitor {
    void *context;
    trace_event_visitor *event;
    struct error *(*message)(void *context, const struct trace_message *message);
    struct error *(*wait)(void *context, const struct trace_wait *wait);
};

struct match_totals {
    uint64_t messages;            // that were matched
    uint64_t misaligned_messages; // of those: they still seemed to arrive before they were sent
    uint64_t unmatched_sends;
    uint64_t unmatched_receives;
    uint64_t unmatched_collectives; // that not all of their members were seen in
};

// `totals` may be NULL.
MUST_USE struct error *trace_replay(const struct trace *trace, const struct trace_visitor *visitor,
                                    struct match_totals *totals);
