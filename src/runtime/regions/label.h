// Hashes and compares labels a word at a time. libc is of no use here: exact counts include it.
#pragma once

#include <stddef.h>

#include "ledger/regions.h"

#include "base/macros.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum {
    SMALLEST_PAGE = 4096
};

struct label {
    const char *text; // need not be terminated
    size_t length;
    uint64_t hash;
};

ALWAYS_INLINE uint64_t word_at(const void *bytes)
{
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

// Reading past the end of a text is safe as far as the end of its page.
ALWAYS_INLINE bool within_page(const char *bytes, size_t size)
{
    return (uintptr_t)bytes % SMALLEST_PAGE <= SMALLEST_PAGE - size;
}

ALWAYS_INLINE uint64_t hash_add(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word ^ UINT64_C(0x2d358dccaa6c78a5)) *
                                UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// It ends at a terminator, or after `most` bytes.
ALWAYS_INLINE struct label label_within(const char *text, size_t most)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t hash = 0;
    for (size_t at = 0;; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (LIKELY(most - at >= sizeof word && within_page(text + at, sizeof word))) {
            word = word_at(text + at);
        } else {
            for (size_t i = 0; i < sizeof word && at + i < most && text[at + i]; i++)
                word |= (uint64_t)(unsigned char)text[at + i] << i * 8;
        }
        uint64_t zeros = (word - ones) & ~word & ones << 7;
        if (zeros) {
            size_t length = at + (size_t)__builtin_ctzll(zeros) / 8;
            return (struct label){text, length, hash_add(hash, word & (zeros ^ (zeros - 1)))};
        }
        hash = hash_add(hash, word);
    }
}

ALWAYS_INLINE struct label label_of(const char *text)
{
    return label_within(text, SIZE_MAX);
}

ALWAYS_INLINE bool label_equals(struct label label, const char *text, size_t length)
{
    if (label.length != length)
        return false;
    if (length >= sizeof(uint64_t)) {
        size_t last = length - sizeof(uint64_t);
        for (size_t at = 0; at < last; at += sizeof(uint64_t)) {
            if (word_at(label.text + at) != word_at(text + at))
                return false;
        }
        return word_at(label.text + last) == word_at(text + last);
    }
    while (length && label.text[length - 1] == text[length - 1])
        length--;
    return !length;
}

ALWAYS_INLINE void label_copy(char *to, struct label label)
{
    for (size_t i = 0; i < label.length; i++)
        to[i] = label.text[i];
}

// Sixteen bytes from `16 - N` on are a mask of N bytes.
extern const unsigned char label_masks[2 * REGION_LABEL_CHUNK]
    __attribute__((visibility("hidden")));

// The quick test, for a terminated text. It also says no to one that lies across a page's end.
ALWAYS_INLINE bool region_surely_has_label(const struct ledger_region *region, const char *text)
{
    const char *own = region->label;
    size_t left = region->label_length;
    for (;; text += REGION_LABEL_CHUNK, own += REGION_LABEL_CHUNK, left -= REGION_LABEL_CHUNK) {
        if (UNLIKELY(!within_page(text, REGION_LABEL_CHUNK)))
            return false;
        uint64_t low = word_at(text) ^ word_at(own), high = word_at(text + 8) ^ word_at(own + 8);
        if (LIKELY(left < REGION_LABEL_CHUNK)) {
            const unsigned char *mask = label_masks + REGION_LABEL_CHUNK - (left + 1);
            return !((low & word_at(mask)) | (high & word_at(mask + 8)));
        }
        if (low | high)
            return false;
    }
}
