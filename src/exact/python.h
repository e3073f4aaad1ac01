// Gives a translated process's samples their Python frames.
#pragma once

#include "cpython/own_line.h"
#include "exact/thread.h"

// Looks for the interpreter in a file whose code is being mapped. The caller holds the lock.
void python_note_mapping(struct range range, int fd, uint64_t file_offset, const char *path);

// Whether the process has an interpreter whose frames can be read.
static inline bool python_is_present(void)
{
    return process.has_ledger && python_is_readable(&process.ledger.header->python);
}

// Whether the thread is running Python code. Call it before python_write_frames.
bool python_find_thread(struct thread *thread);
// As python_stack_write, for a `struct thread`.
size_t python_write_frames(void *thread, void *to, size_t capacity);

// The calling thread's line, until the next call; NULL if it has none. The caller holds the lock.
const struct python_line *python_current_line(void);
