// A cache for the lines that filtered bursts follow: one in 64, in a 64th of the room. Any line can
// go anywhere, since so few lines would fill sets unevenly. Lines are in the order of their last
// use, in segments of equal size, so each hit also tells roughly how large a cache it needed.
//
// A stride such as 256 bytes reaches only some of a real cache's sets, and so finds it smaller. To
// see that, lines are put in groups by their place in a page. A line has been pushed out once its
// group has brought in clearly more lines than its share of the room.
//
// Between bursts the stack misses what the program does. So each line carries the number of the
// burst that last used it, and only those of the present burst are known to be cached.
#pragma once

#include <stdbool.h>

#include "simulate/carver.h"
#include "simulate/setup.h"

enum {
    FILTER_RATIO = 64,
    REUSE_SEGMENTS = 4,
    MOST_REUSE_GROUPS = 64,
};

struct reuse_entry {
    uint64_t line;
    uint32_t newer;
    uint32_t older;
    uint32_t next_in_bucket; // or 0
    uint32_t burst;
    uint32_t group_fills; // at its last use
    uint8_t segment;
    uint8_t unknown_in; // as in struct reuse, while the line is still clean
    bool is_dirty;
    bool is_invalid; // a streaming store has put it out
};

struct reuse_stack {
    struct reuse_entry *entries; // the first are the heads of the segments' rings
    uint32_t *buckets;
    int bucket_shift;
    uint32_t segment_count;
    uint32_t segment_capacity;
    uint32_t sizes[REUSE_SEGMENTS];
    uint32_t count;
    uint32_t burst;
    uint32_t fresh; // lines that this burst has used, up to the capacity
    uint32_t groups;
    uint32_t group_capacity;
    uint32_t group_fills[MOST_REUSE_GROUPS]; // in this burst
    uint32_t conflicts;                      // its misses that only a group's room explains
};

enum reuse_outcome {
    REUSE_HIT,
    REUSE_MISS,
    REUSE_UNKNOWN, // the burst's first use of the line, before it has filled the stack
};

struct reuse {
    uint8_t outcome;
    uint8_t segment; // of a hit, where the line was; of an unknown, the first where it could be
    uint8_t known_segments; // those that held only this burst's lines
    bool was_stale;         // an unknown that an earlier burst had left here
    bool dirtied;
    uint8_t unknown_in; // if it dirtied a line that came as an unknown, that one's segment plus 1
};

// Whether filtered bursts follow this line. Multiplying by the golden ratio spreads the choice
// evenly over an array, at any stride.
static inline bool filter_keeps(uint64_t line)
{
    return line * UINT64_C(0x9e3779b97f4a7c15) < UINT64_MAX / FILTER_RATIO;
}

// `shape` is that of the cache that it stands for.
void reuse_stack_init(struct reuse_stack *stack, struct cache_shape shape, uint32_t segments,
                      struct carver *carver);
void reuse_stack_begin_burst(struct reuse_stack *stack);

struct reuse reuse_stack_access(struct reuse_stack *stack, uint64_t line, bool writes);
void reuse_stack_invalidate(struct reuse_stack *stack, uint64_t line);

static inline bool reuse_stack_is_filled(const struct reuse_stack *stack)
{
    return stack->fresh == stack->segment_count * stack->segment_capacity;
}
