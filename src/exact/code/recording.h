// Which ways the recorded passes of a hot edge have gone, as a tree of their transfers of control.
// A recorded pass runs in recording fragments, which come to the dispatcher at each transfer. The
// caller holds the process lock.
#pragma once

#include "exact/code/fragment.h"

enum {
    RECORDING_MOST_INSTRUCTIONS = 400
};

struct recorded_transfer {
    struct fragment *fragment;         // the ordinary one of its edge
    struct recorded_transfer *earlier; // NULL for the hot edge itself
    struct recorded_transfer *later;   // a list of those that have followed it
    struct recorded_transfer *next;    // in that list
    struct recorded_transfer *loop; // if it is in a loop: the same transfer in the first iteration
    uint16_t length;                // instructions since the hot edge
    uint16_t depth;                 // calls since then that have not returned
    uint8_t passes;
    uint8_t kind; // of its instruction
    bool is_last; // a hot path must end before it
};

bool recording_can_copy(const struct superblock *superblock);

struct recorded_transfer *recording_create(struct fragment *hot_edge);
// A pass has gone on from `earlier` to the edge of `fragment`. NULL if it ends there.
struct recorded_transfer *recording_add(struct recorded_transfer *earlier,
                                        struct fragment *fragment);
// The last transfer on the way that most passes took. It is `hot_edge` if they part at once.
// Without `trusts_targets`, the way stops before any indirect jump or call.
const struct recorded_transfer *recording_usual_way(const struct recorded_transfer *hot_edge,
                                                    bool trusts_targets);
