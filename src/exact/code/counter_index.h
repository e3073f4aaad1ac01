// Finds some of the fragments by their counters. Zeros are an empty index. It lies in the cache's
// heap, and the caller holds the process lock.
#pragma once

#include "exact/heap.h"

struct counter_index {
    struct fragment **fragments;
    uint32_t count;
};

static inline struct fragment *counter_index_get(const struct counter_index *index,
                                                 uint32_t counter)
{
    return counter < index->count ? index->fragments[counter] : NULL;
}

static inline void counter_index_set(struct counter_index *index, uint32_t counter,
                                     struct fragment *fragment)
{
    for (; index->count <= counter; index->count++)
        index->fragments =
            heap_grow(&cache_heap, index->fragments, index->count, sizeof(struct fragment *));
    index->fragments[counter] = fragment;
}
