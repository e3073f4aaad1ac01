// A fragment ends at the first branch that is taken, and each such edge costs a counter or a
// look-up. So where an edge is hot, the translator records which way the next few passes go on from
// it. It then translates the usual way as one fragment, a hot path, which takes the edge's place.
// There, taken branches fall through, calls are inlined, and an indirect branch only checks that
// its target is the expected one. The caller holds the process lock.
#pragma once

#include "exact/code/fragment.h"

struct hot_path {
    struct fragment *origin;             // the ordinary fragment of its edge
    struct recorded_transfer *recording; // until the passes have been recorded
    struct fragment *fragment;           // NULL before that, and if it is of no use
    const struct early_check *checks;
    uint8_t generation; // how many hot paths lead to it, each leaving the one before
    uint8_t setbacks;   // earlier ones for the edge that have been abandoned
    bool checks_late;   // an early check has failed in one of those
};

// For the tests: treats every edge as hot from its first pass on.
void hot_paths_make_eager(void);

// For each new fragment.
void hot_paths_note(struct fragment *fragment);
// For any counter that is high among a thread's `counters`. True if that leads to a change.
bool hot_paths_note_hot(uint32_t counter, const uint64_t *counters);

// The thread has reached the edge of `fragment`, from a recording fragment if `was_recorded`. This
// gives the fragment that it is to run: that one, its hot path, or a recording fragment. Nothing
// may be linked to the last kind, and the edge has then been counted.
struct fragment *hot_paths_choose(struct thread *thread, struct fragment *fragment,
                                  bool was_recorded);
// One of its early checks has failed.
void hot_paths_distrust(struct hot_path *path);
// For a flush.
void hot_paths_forget_all(void);
