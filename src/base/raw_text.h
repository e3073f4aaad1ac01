// Builds short texts, such as paths, inside the measured process, where there is no snprintf.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The text is always terminated. What does not fit is dropped, and `truncated` says so.
struct raw_text {
    char *bytes;
    size_t capacity;
    size_t length;
    bool truncated;
};

#define RAW_TEXT(buffer) ((struct raw_text){.bytes = (buffer), .capacity = sizeof(buffer)})

static inline void raw_text_add(struct raw_text *text, const char *tail)
{
    while (*tail && text->length + 1 < text->capacity)
        text->bytes[text->length++] = *tail++;
    text->bytes[text->length] = '\0';
    text->truncated |= *tail != '\0';
}

static inline void raw_text_add_number(struct raw_text *text, uint64_t number)
{
    char digits[21];
    char *first = &digits[sizeof digits - 1];
    *first = '\0';
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    raw_text_add(text, first);
}

// Reads digits in base 10 or 16 and moves `*cursor` past them.
static inline uint64_t raw_text_read_number(const char **cursor, unsigned base)
{
    uint64_t number = 0;
    for (;; ++*cursor) {
        char c = **cursor;
        if (c >= '0' && c <= '9')
            number = number * base + (uint64_t)(c - '0');
        else if (base == 16 && c >= 'a' && c <= 'f')
            number = number * base + (uint64_t)(c - 'a' + 10);
        else
            return number;
    }
}
