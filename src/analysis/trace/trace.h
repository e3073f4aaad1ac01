// A profile's trace: what it holds, and its events one after the other. They stay in the file, and
// are read as they are asked for.
//
// Times are nanoseconds on the clock of `profile->run.start_ns`, with the hosts' clocks aligned.
#pragma once

#include "profile/reader.h"

enum {
    TRACE_NO_RANK = -1
};

// What a thread can be in: a region, or a site's operation on one group of ranks.
struct trace_name {
    const char *text;  // the region's label, or the operation: MPI_Send
    const char *class; // the site's; NULL for a region
    profile_id site;
    profile_id region;
    profile_id function; // where it was called or begun; these three may be 0
    profile_id file;
    unsigned line;
    uint32_t group; // an index of `groups`
};

// The members of one or more communicators, in their order. Group 0 is the whole job.
struct trace_group {
    const char *members; // as in the profile: 0-511,1024
    ARRAY(int) ranks;    // of the job; TRACE_NO_RANK for a process outside it
};

struct trace_thread {
    profile_id thread;
    profile_id process;
    int rank; // or TRACE_NO_RANK
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t calls; // pairs of enter and leave
};

struct trace {
    const struct profile *profile;
    ARRAY(struct trace_name) names; // item 0 stands for one that was lost
    ARRAY(struct trace_group) groups;
    ARRAY(struct trace_thread) threads; // those that have events, by rank
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t calls;
    uint64_t bytes; // that its events take in the file
    struct trace_source *source;
};

enum trace_event_kind {
    TRACE_ENTER,
    TRACE_LEAVE,
    // These lie inside their call: a receive at its end, the others at its start.
    TRACE_SEND,
    TRACE_RECEIVE,  // in the call that completed it, such as MPI_Wait
    TRACE_TRANSFER, // one-sided; the call's class tells the direction
};

// A thread's events never go back in time, and its enters and leaves nest and pair up. What was
// open when the trace ended is left then.
struct trace_event {
    enum trace_event_kind kind;
    uint32_t thread; // an index of `threads`
    uint32_t name;   // an index of `names`; for the last three kinds, that of their call
    uint32_t group;  // an index of `groups`
    uint64_t ns;
    int peer; // a rank of the job: the other end, or the root of a collective. Or TRACE_NO_RANK
    int tag;
    uint64_t sent; // bytes: of the message, or at a leave of the whole call
    uint64_t received;
    bool unfinished; // a leave that stands for the end of the trace, not for a return
};

// Gives NULL and no error if the run was not traced. The profile, read from `path`, must outlive
// it.
MUST_USE struct error *trace_open(const char *path, const struct profile *profile,
                                  struct trace **trace);
void trace_close(struct trace *trace);

// An instant of that host, such as a series' point, on the trace's clock.
uint64_t trace_aligned_ns(const struct trace *trace, profile_id host, uint64_t ns);

// Visits one thread's events in order. An error from `visit` ends the walk, and is returned.
typedef struct error *trace_event_visitor(void *context, const struct trace_event *event);
MUST_USE struct error *trace_walk_thread(const struct trace *trace, uint32_t thread,
                                         trace_event_visitor *visit, void *context);
