// Small operations on texts, which allocate nothing.
#pragma once

#include <stdlib.h>
#include <string.h>

// Cuts the characters of `unwanted` off both ends, in place.
static inline char *text_trim(char *text, const char *unwanted)
{
    text += strspn(text, unwanted);
    for (char *end = strchr(text, '\0'); end > text && strchr(unwanted, end[-1]);)
        *--end = '\0';
    return text;
}

// A variable of the environment. One that is empty counts as not set, and gives NULL.
static inline const char *environment_text(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
