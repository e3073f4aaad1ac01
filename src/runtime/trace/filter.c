#include "runtime/trace/filter.h"

static bool matches(const char *pattern, const char *text, const char *end)
{
    const char *after_star = NULL, *retry = NULL;
    while (text < end) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern && (*pattern == '?' || *pattern == *text)) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    while (*pattern == '*')
        pattern++;
    return !*pattern;
}

bool filter_passes(const char *patterns, const char *text, size_t length)
{
    bool has_only = false, chosen = false;
    for (const char *at = patterns; *at; at++) {
        bool match = matches(at + 1, text, text + length);
        if (*at == '-' && match)
            return false;
        has_only |= *at == '+';
        chosen |= match;
        while (*at)
            at++;
    }
    return chosen || !has_only;
}
