// Reads a text file line by line inside the measured process, where there is no stdio.
#pragma once

#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>

#include "base/raw_syscall.h"

// Calls `visit` for each line until it returns true, and closes `fd`. False if that is negative.
static inline bool raw_each_line_of(long fd, bool (*visit)(const char *line, void *state),
                                    void *state)
{
    if (fd < 0)
        return false;
    char buffer[PATH_MAX + 256];
    size_t kept = 0;
    bool done = false;
    for (long got;
         !done && (got = raw_syscall(SYS_read, fd, buffer + kept, sizeof buffer - kept)) > 0;) {
        size_t start = 0, end = kept + (size_t)got;
        for (size_t i = kept; i < end && !done; i++) {
            // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): read fills it
            if (buffer[i] != '\n')
                continue;
            buffer[i] = '\0';
            done = visit(buffer + start, state);
            start = i + 1;
        }
        kept = end - start == sizeof buffer ? 0 : end - start;
        memmove(buffer, buffer + start, kept);
    }
    raw_syscall(SYS_close, fd);
    return true;
}

// The same for a path. False if the file cannot be opened.
static inline bool raw_each_line(const char *path, bool (*visit)(const char *line, void *state),
                                 void *state)
{
    return raw_each_line_of(raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), visit,
                            state);
}

// The start of the next field, in a line whose fields are separated by spaces.
static inline const char *raw_after_field(const char *text)
{
    while (*text && *text != ' ')
        text++;
    while (*text == ' ')
        text++;
    return text;
}
