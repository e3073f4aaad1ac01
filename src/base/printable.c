#include "base/printable.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

// mbrtowc would depend on the locale, and profiles are UTF-8 in every locale.
static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xc0 || *code >= 0xf8)
        return 0;
    size_t length = 2 + (*code >= 0xe0) + (*code >= 0xf0);
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

size_t utf8_character_length(const char *text)
{
    uint32_t code;
    return decode(text, &code);
}

static bool is_control(uint32_t code)
{
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || reorders;
}

char *printable_copy(const char *text)
{
    char *copy = memory_zeroed(strlen(text) + 1, 4);
    char *end = copy;
    while (*text) {
        uint32_t code;
        size_t length = decode(text, &code);
        if (length && !is_control(code)) {
            end = mempcpy(end, text, length);
            text += length;
        } else {
            end += snprintf(end, 5, "\\x%02x", (unsigned char)*text++);
        }
    }
    return copy;
}
