// Reads and writes memory at addresses that the program gave, which may be bad.
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/macros.h"
#include "exact/arch.h"
#include "exact/code/write_watch.h"
#include "exact/process.h"

static inline bool program_read(void *to, uint64_t from, size_t size)
{
    return context_copy(to, (const void *)from, size) == 0;
}

static inline bool program_write(uint64_t to, const void *from, size_t size)
{
    return context_copy((void *)to, from, size) == 0 || write_watch_write(to, from, size);
}

// False if the text is unreadable or too long.
static inline bool program_read_text(char *to, uint64_t from, size_t capacity)
{
    for (size_t done = 0; done < capacity;) {
        size_t step = MIN_OF(capacity - done, PAGE - (from + done) % PAGE);
        if (!program_read(to + done, from + done, step))
            return false;
        for (size_t end = done + step; done < end; done++) {
            if (!to[done])
                return true;
        }
    }
    return false;
}
