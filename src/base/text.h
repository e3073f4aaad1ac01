// Small operations on texts, which allocate nothing.
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// What follows the last slash. The translator has no basename to call.
static inline const char *path_file_name(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/')
        name--;
    return name;
}

// Whether /proc marks the path as that of a file which is gone, or never had a name.
static inline bool path_is_deleted(const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path);
    return length >= strlen(mark) && strcmp(path + length - strlen(mark), mark) == 0;
}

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
