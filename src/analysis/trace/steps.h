// One thread's steps, in the order of their starts and in aligned time. Private to this folder.
#pragma once

#include "analysis/trace/decoder.h"

struct steps {
    struct step step;
    const struct trace_item *items;

    struct trace_source *source;
    const struct thread_source *thread;
    struct decoder *decoder;
    bool has_decoded; // a step that has not been given out
    size_t streams_begun;
    size_t kept_taken;
};

void steps_init(struct steps *steps, const struct trace *trace, uint32_t thread);
void steps_deinit(struct steps *steps);
// False at the end.
bool steps_next(struct steps *steps);

// Threads by the times of their next steps or events, earliest first.
typedef ARRAY(struct queued_thread {
    uint64_t ns;
    uint32_t thread;
}) thread_queue;

void thread_queue_add(thread_queue *queue, struct queued_thread next);
// The first thread goes on at `ns`, if it has `more`.
void thread_queue_advance(thread_queue *queue, bool more, uint64_t ns);
