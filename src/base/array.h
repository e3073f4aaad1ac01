// A growable array: `ARRAY(struct row) rows = {0};`.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

// Appends a zeroed item and gives its address, which holds until the next push.
#define array_push(array)                                                                  \
    ({                                                                                     \
        __auto_type array_ = (array);                                                      \
        size_t item_size_ = sizeof(__typeof__(*array_->items));                            \
        if (array_->count == array_->capacity) {                                           \
            array_->capacity = array_->capacity ? 2 * array_->capacity : 8;                \
            array_->items = memory_resize(array_->items, array_->capacity, item_size_);    \
        }                                                                                  \
        (__typeof__(array_->items))memset(&array_->items[array_->count++], 0, item_size_); \
    })

// Appends `more` items, at least one, that are not zeroed, and gives the address of the first.
#define array_extend(array, more)                                              \
    ({                                                                         \
        __auto_type array_ = (array);                                          \
        size_t first_ = array_->count;                                         \
        array_->count += (more);                                               \
        if (array_->count > array_->capacity) {                                \
            array_->capacity = MAX_OF(2 * array_->capacity, array_->count);    \
            array_->items = memory_resize(array_->items, array_->capacity,     \
                                          sizeof(__typeof__(*array_->items))); \
        }                                                                      \
        array_->items + first_;                                                \
    })

#define array_for_each(item, array)                                                             \
    for (__auto_type item = (array)->items; (item) && (item) < (array)->items + (array)->count; \
         (item)++)

#define array_sort(array, compare)                                                               \
    do {                                                                                         \
        if ((array)->count > 1)                                                                  \
            qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare); \
    } while (0)

#define array_deinit(array)                     \
    do {                                        \
        free((array)->items);                   \
        (array)->items = NULL;                  \
        (array)->count = (array)->capacity = 0; \
    } while (0)
