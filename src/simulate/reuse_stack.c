#include "simulate/reuse_stack.h"

#include <string.h>

// The filter gives a group only about its share of lines, so groups are large and have room to
// spare.
enum {
    LEAST_GROUP_LINES = 32,
    SPARE_PART = 8,
};

void reuse_stack_init(struct reuse_stack *stack, struct cache_shape shape, uint32_t segments,
                      struct carver *carver)
{
    stack->segment_count = segments;
    stack->segment_capacity =
        (uint32_t)MAX_OF(cache_shape_lines(shape) / FILTER_RATIO / segments, 1);
    uint64_t capacity = (uint64_t)segments * stack->segment_capacity;
    stack->groups = MOST_REUSE_GROUPS;
    while (stack->groups > 1 &&
           (shape.sets % stack->groups || capacity / stack->groups < LEAST_GROUP_LINES))
        stack->groups /= 2;
    stack->group_capacity = (uint32_t)((capacity + capacity / SPARE_PART) / stack->groups + 1);
    stack->bucket_shift = __builtin_clzll(capacity);
    stack->entries = carve(carver, REUSE_SEGMENTS + capacity, sizeof *stack->entries);
    stack->buckets = carve(carver, UINT64_C(1) << (64 - stack->bucket_shift), sizeof(uint32_t));
    for (uint32_t head = 0; stack->entries && head < segments; head++)
        stack->entries[head].newer = stack->entries[head].older = head;
}

void reuse_stack_begin_burst(struct reuse_stack *stack)
{
    stack->burst++;
    stack->fresh = stack->conflicts = 0;
    memset(stack->group_fills, 0, sizeof stack->group_fills);
}

// The filter has used up the high bits of the golden ratio's product, so this takes another factor.
static uint32_t *bucket_of(const struct reuse_stack *stack, uint64_t line)
{
    return &stack->buckets[line * UINT64_C(0xbf58476d1ce4e5b9) >> stack->bucket_shift];
}

// The link that leads to the line's entry, or else the 0 that ends its bucket.
static uint32_t *link_to(const struct reuse_stack *stack, uint64_t line)
{
    uint32_t *link = bucket_of(stack, line);
    while (*link && stack->entries[*link].line != line)
        link = &stack->entries[*link].next_in_bucket;
    return link;
}

static void take_out(struct reuse_stack *stack, uint32_t number)
{
    const struct reuse_entry *entry = &stack->entries[number];
    stack->entries[entry->newer].older = entry->older;
    stack->entries[entry->older].newer = entry->newer;
    stack->sizes[entry->segment]--;
}

// Each segment that overflows passes its oldest line on to the next.
static void put_on_top(struct reuse_stack *stack, uint32_t number)
{
    for (uint32_t head = 0;; head++) {
        struct reuse_entry *entry = &stack->entries[number];
        entry->segment = (uint8_t)head;
        entry->newer = head;
        entry->older = stack->entries[head].older;
        stack->entries[entry->older].newer = stack->entries[head].older = number;
        if (++stack->sizes[head] <= stack->segment_capacity)
            return;
        number = stack->entries[head].newer;
        take_out(stack, number);
    }
}

static uint32_t add_entry(struct reuse_stack *stack, uint64_t line)
{
    uint32_t number = REUSE_SEGMENTS + stack->count;
    if (stack->count < stack->segment_count * stack->segment_capacity) {
        stack->count++;
    } else {
        number = stack->entries[stack->segment_count - 1].newer;
        take_out(stack, number);
        *link_to(stack, stack->entries[number].line) = stack->entries[number].next_in_bucket;
    }
    uint32_t *bucket = bucket_of(stack, line);
    stack->entries[number] = (struct reuse_entry){.line = line, .next_in_bucket = *bucket};
    return *bucket = number;
}

struct reuse reuse_stack_access(struct reuse_stack *stack, uint64_t line, bool writes)
{
    uint32_t number = *link_to(stack, line);
    struct reuse reuse = {.known_segments = (uint8_t)(stack->fresh / stack->segment_capacity)};
    bool is_fresh = number && stack->entries[number].burst == stack->burst;
    uint32_t *fills = &stack->group_fills[line & (stack->groups - 1)];
    bool is_crowded_out =
        *fills - (is_fresh ? stack->entries[number].group_fills : 0) >= stack->group_capacity;
    if (is_crowded_out && (is_fresh || !reuse_stack_is_filled(stack))) {
        reuse.outcome = REUSE_MISS;
        stack->conflicts++;
        stack->fresh += !is_fresh;
    } else if (is_fresh && !stack->entries[number].is_invalid) {
        reuse.outcome = REUSE_HIT;
        reuse.segment = stack->entries[number].segment;
    } else if (is_fresh || reuse_stack_is_filled(stack)) {
        reuse.outcome = REUSE_MISS;
    } else {
        reuse.outcome = REUSE_UNKNOWN;
        reuse.segment = reuse.known_segments;
        reuse.was_stale = number;
        stack->fresh++;
    }
    if (number)
        take_out(stack, number);
    else
        number = add_entry(stack, line);
    put_on_top(stack, number);

    struct reuse_entry *entry = &stack->entries[number];
    *fills += reuse.outcome != REUSE_HIT;
    entry->group_fills = *fills;
    if (reuse.outcome != REUSE_HIT) {
        entry->burst = stack->burst;
        entry->is_dirty = entry->is_invalid = false;
        entry->unknown_in = reuse.outcome == REUSE_UNKNOWN ? reuse.segment + 1 : 0;
    }
    reuse.dirtied = writes && !entry->is_dirty;
    reuse.unknown_in = entry->unknown_in;
    entry->is_dirty |= writes;
    return reuse;
}

void reuse_stack_invalidate(struct reuse_stack *stack, uint64_t line)
{
    uint32_t number = *link_to(stack, line);
    if (number)
        stack->entries[number].is_invalid = true;
}
