// The path that /proc gives for one of this process's descriptors.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "base/macros.h"

// On failure the path is empty, and errno is set.
static inline bool descriptor_path(int fd, char path[PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[MAX_OF(length, 0)] = '\0';
    return length > 0;
}
