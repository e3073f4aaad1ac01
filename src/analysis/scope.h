// The run, its processes and their threads, each with the sum of the counts inside it.
#pragma once

#include "analysis/subject.h"

struct scope {
    struct subject subject;
    profile_id id; // of the process or thread
    struct scope *parent;
    struct scope *first_child;
    struct scope *next_sibling;
    size_t child_count;
    struct reading wall_seconds;
    struct reading thread_cpu_seconds; // of the thread, or of all threads inside
    struct times times;
    const struct profile_note *native; // why a process has no exact counts, or only some
    bool is_daemon;                    // it outlasted the run, and was measured until then
    bool has_gaps;                     // it was not measured for some of the run
    name_list slowed_by;
    struct running_sum *running_sums; // by quantity id
};

// Fills in the analysis's `run`, `processes` and `threads`.
void scopes_build(struct analysis *analysis);
void scopes_deinit(struct analysis *analysis);

// The time that a thread was asleep, in I/O or preempted.
struct reading scope_off_cpu_seconds(const struct scope *thread);

typedef ARRAY(const struct scope *) scope_list;

// At most `most`, by CPU time if some must be left out. The caller deinits the array.
scope_list scope_busiest_children(const struct scope *scope, size_t most);
