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
