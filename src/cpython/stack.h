// A thread's Python frames, written down with their names and lines.
//
// A stack stands alone: it has no address of an object, and does not refer to an earlier stack. So
// it still means the same when its code objects have been freed, or the process has died.
#pragma once

#include "cpython/interpreter.h"

enum {
    PYTHON_STACK_CAPACITY = 16 << 10, // enough for some 300 different frames
};

// Followed by its frames, the innermost first.
struct python_stack {
    uint32_t size;     // with this head; a multiple of 8
    uint32_t is_whole; // the last frame is the thread's first
};

struct python_frame {
    // One native call of the interpreter runs several Python frames. The outermost of them has an
    // address in the native frame of that call, and the others have 0.
    uint64_t native_frame;
    uint32_t line; // or 0
    uint32_t first_line;
    uint32_t size;    // with the texts; a multiple of 8
    uint32_t file_at; // from the start of the stack, so that frames can share the text
    char function[];
};

// The state of the thread with that id, if it is running Python code; else 0. `hint` is 0, or an
// earlier result, which saves a search.
uint64_t python_thread_find(const struct python_reader *reader, int32_t tid, uint64_t hint);

// Returns the stack's size, or 0 if it has no frame. `to` is aligned for a word.
size_t python_stack_write(const struct python_reader *reader, uint64_t thread, void *to,
                          size_t capacity);
// A cheap summary of the innermost `depth` frames, by which to recognise a stack. 0 if it has none.
uint64_t python_stack_key(const struct python_reader *reader, uint64_t thread, unsigned depth);

// NULL unless the `size` bytes are a sound stack with a frame. The functions below need such a one.
const struct python_stack *python_stack_check(const void *bytes, size_t size);

// The frame after `frame`, or the first if that is NULL. NULL after the last.
static inline const struct python_frame *python_stack_next(const struct python_stack *stack,
                                                           const struct python_frame *frame)
{
    const char *next = frame ? (const char *)frame + frame->size : (const char *)(stack + 1);
    return next < (const char *)stack + stack->size ? (const struct python_frame *)next : NULL;
}

static inline const char *python_frame_file(const struct python_stack *stack,
                                            const struct python_frame *frame)
{
    return (const char *)stack + frame->file_at;
}
