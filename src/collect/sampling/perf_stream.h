// Samples of one thread that the kernel takes, on its CPU clock or on a PMU event.
#pragma once

#include "ledger/reader/samples.h"
#include "sources/counters.h"
#include "sources/perf_open.h"
#include "symbols/unwind/frame_rules.h"

struct perf_stream {
    struct perf_event_mmap_page *page; // NULL if the stream is not open
    size_t size;
    bool with_stacks;
    uint64_t longest_wait_ns; // as in its term
    uint64_t lost;            // since the caller last cleared it
    bool gap;
    uint64_t count; // this and the next two as of the last sample
    uint64_t enabled_ns;
    uint64_t running_ns;
};

struct perf_sample {
    struct stack_sample stack; // without stacks, only its time and pc
    uint32_t known_registers;
    double events; // since the sample before, scaled up if the counter was shared
};

typedef void perf_visitor(void *context, const struct perf_sample *sample);

// These return false, with the cause, if the kernel refuses. The clock's events are nanoseconds.
bool perf_stream_open_clock(struct perf_stream *stream, pid_t tid, uint64_t period_ns,
                            struct refusal *refusal);
bool perf_stream_open_event(struct perf_stream *stream, pid_t tid, uint64_t period_ns,
                            const struct counter_term *term, struct refusal *refusal);
void perf_stream_close(struct perf_stream *stream);

void perf_stream_drain(struct perf_stream *stream, perf_visitor *visit, void *context);
