// Turns one thread's steps into enters and leaves that nest. Private to this folder.
#pragma once

#include "analysis/trace/steps.h"

struct frame;

struct events {
    const struct trace *trace;
    uint32_t thread;
    struct steps steps;
    bool has_step;
    uint64_t now;
    ARRAY(struct frame) frames;
    ARRAY(struct trace_event) receives; // of the open calls
    ARRAY(struct trace_event) ready;
    size_t given;
};

void events_init(struct events *events, const struct trace *trace, uint32_t thread);
void events_deinit(struct events *events);
// NULL at the end. It lasts until the next call.
const struct trace_event *events_next(struct events *events);
