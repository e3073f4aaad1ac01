// The counters of a thread that has been idle, as a list of those that are not zero.
//
// A thread of a large program touches a few counters on each of many pages. When it has been idle
// for a while, their values move to the list and the pages are freed. The value of a counter is
// that in the list plus that in the slot's array.
//
// There are two buffers. A new list is written to the one that is not in use, and one store of the
// state makes it count and sets PACKED_HAS_ALL. The flag is cleared once the array is zero. So the
// counts are right whenever the process dies, and a reader checks that the state has not moved.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PACKED_BUFFER_SIZE = 64 << 10,
    PACKED_AREA_SIZE = 2 * PACKED_BUFFER_SIZE,
    PACKED_CAPACITY = PACKED_BUFFER_SIZE - sizeof(uint64_t),
    PACKED_LONGEST_ENTRY = 15,

    // The state is the first word of the area.
    PACKED_SIZE_MASK = PACKED_BUFFER_SIZE - 1, // bytes in the list
    PACKED_IN_SECOND = 1 << 16,                // buffer
    PACKED_HAS_ALL = 1 << 17,                  // the array does not count
    PACKED_STEP = 1 << 18,                     // added for each new list
};

// Entries are in order of number. Each has the difference from the number before it and then the
// value, with its sign in the lowest bit. Both are in LEB128.
struct packed_entry {
    uint64_t number;
    uint64_t value;
};

// Of the list, in the area.
static inline uint64_t packed_offset(uint64_t state)
{
    return state & PACKED_IN_SECOND ? PACKED_BUFFER_SIZE : sizeof state;
}

static inline uint8_t *packed_put_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

static inline uint8_t *packed_put(uint8_t *at, uint64_t number_before, struct packed_entry entry)
{
    at = packed_put_number(at, entry.number - number_before);
    return packed_put_number(at, entry.value << 1 ^ -(entry.value >> 63));
}

static inline bool packed_take_number(const uint8_t **at, const uint8_t *end, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

// Steps from one entry, at first `{0}`, to the next. False at the end of the list, or at damage.
static inline bool packed_take(const uint8_t **at, const uint8_t *end, struct packed_entry *entry)
{
    uint64_t step, value;
    if (!packed_take_number(at, end, &step) || !packed_take_number(at, end, &value))
        return false;
    *entry = (struct packed_entry){entry->number + step, value >> 1 ^ -(value & 1)};
    return true;
}
