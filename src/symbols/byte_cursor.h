// Reads the little-endian numbers of DWARF from bytes that may be damaged. A read past the end
// gives 0, and marks the cursor.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct byte_cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool overran;
};

// Moves past `size` bytes, and gives a cursor for just those.
static inline struct byte_cursor cursor_take(struct byte_cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->at;
    cursor->overran |= size > (uint64_t)(cursor->end - start);
    cursor->at = cursor->overran ? cursor->end : start + size;
    return (struct byte_cursor){start, cursor->at, cursor->overran};
}

static inline uint64_t cursor_fixed(struct byte_cursor *cursor, size_t size)
{
    uint64_t number = 0;
    struct byte_cursor bytes = cursor_take(cursor, size);
    if (!bytes.overran && size <= sizeof number)
        memcpy(&number, bytes.at, size);
    return number;
}

// A signed one comes in two's complement.
static inline uint64_t cursor_leb128(struct byte_cursor *cursor, bool is_signed)
{
    if (!is_signed && cursor->at < cursor->end && *cursor->at < 0x80)
        return *cursor->at++;
    uint64_t number = 0, byte = 0x80, shift = 0;
    for (; byte & 0x80; shift += 7) {
        byte = cursor_fixed(cursor, 1);
        number |= shift < 64 ? (byte & 0x7f) << shift : 0;
    }
    return is_signed && (byte & 0x40) && shift < 64 ? number | UINT64_MAX << shift : number;
}
