// Scope-exit cleanup: `CLEANUP_FREE char *text = ...;` is freed on every path out of its block.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))
#define CLEANUP_FREE CLEANUP(cleanup_free)
#define CLEANUP_CLOSE CLEANUP(cleanup_close)
#define CLEANUP_FCLOSE CLEANUP(cleanup_fclose)

// Moves a pointer out of a variable that would clean it up.
#define TAKE(pointer)                         \
    ({                                        \
        __typeof__(pointer) taken_ = pointer; \
        (pointer) = NULL;                     \
        taken_;                               \
    })

static inline void cleanup_free(void *variable)
{
    free(*(void **)variable);
}

static inline void cleanup_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static inline void cleanup_fclose(FILE **file)
{
    if (*file)
        (void)fclose(*file);
}
