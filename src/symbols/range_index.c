#include "symbols/range_index.h"

#include <stdbool.h>

#include "base/cleanup.h"

enum {
    DIGIT_BITS = 8,
    DIGIT_VALUES = 1 << DIGIT_BITS
};

void range_index_deinit(struct range_index *index)
{
    array_deinit(&index->ranges);
}

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t value)
{
    if (start < end)
        *array_push(&index->ranges) =
            (struct indexed_range){.start = start, .end = end, .value = value};
}

static void sort_by_digit(const struct indexed_range *from, struct indexed_range *to, size_t count,
                          unsigned shift)
{
    size_t next[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[(from[i].start >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
}

// A radix sort: it is stable, and qsort would take a tenth of a short run's time on libc alone.
static void sort_by_start(struct range_index *index)
{
    size_t count = index->ranges.count;
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= index->ranges.items[i].start ^ index->ranges.items[0].start;
        is_sorted &= index->ranges.items[i].start >= index->ranges.items[i - 1].start;
    }
    if (is_sorted)
        return;
    CLEANUP_FREE struct indexed_range *spare = memory_resize(NULL, count, sizeof *spare);
    for (unsigned shift = (unsigned)__builtin_ctzll(varying); shift < 64 && varying >> shift;
         shift += DIGIT_BITS) {
        struct indexed_range *sorted = spare;
        sort_by_digit(index->ranges.items, sorted, count, shift);
        spare = index->ranges.items;
        index->ranges.items = sorted;
        index->ranges.capacity = count;
    }
}

void range_index_sort(struct range_index *index)
{
    if (index->ranges.count < 2)
        return;
    sort_by_start(index);
    struct indexed_range *ranges = index->ranges.items;
    for (uint32_t i = 1; i < index->ranges.count; i++) {
        uint32_t outer = i;
        while (outer && ranges[outer - 1].end <= ranges[i].start)
            outer = ranges[outer - 1].enclosing;
        ranges[i].enclosing = outer;
    }
}

const struct indexed_range *range_index_last_starting_by(const struct range_index *index,
                                                         uint64_t address)
{
    size_t low = 0, high = index->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &index->ranges.items[low - 1] : NULL;
}

const struct indexed_range *range_index_enclosing(const struct range_index *index,
                                                  const struct indexed_range *range)
{
    return range->enclosing ? &index->ranges.items[range->enclosing - 1] : NULL;
}

const struct indexed_range *range_index_find_until(const struct range_index *index,
                                                   uint64_t address, uint64_t *end)
{
    const struct indexed_range *range = range_index_last_starting_by(index, address);
    size_t next = range ? (size_t)(range - index->ranges.items) + 1 : 0;
    if (next < index->ranges.count)
        *end = MIN_OF(*end, index->ranges.items[next].start);
    while (range && address >= range->end)
        range = range_index_enclosing(index, range);
    if (range)
        *end = MIN_OF(*end, range->end);
    return range;
}

const struct indexed_range *range_index_find(const struct range_index *index, uint64_t address)
{
    return range_index_find_until(index, address, &(uint64_t){0});
}

uint64_t range_index_next_start(const struct range_index *index, uint64_t address)
{
    const struct indexed_range *before = range_index_last_starting_by(index, address);
    size_t next = before ? (size_t)(before - index->ranges.items) + 1 : 0;
    return next < index->ranges.count ? index->ranges.items[next].start : UINT64_MAX;
}
