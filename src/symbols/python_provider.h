// Python code, of all files and processes, is one module. It has no bytes: an offset in it is a
// number that is given to a line of a function when a sample or a site first meets it.
#pragma once

#include "base/source_files.h"
#include "cpython/stack.h"
#include "symbols/symbolizer.h"

struct python_place {
    const char *function;
    const char *file;
    uint32_t first_line;
    uint32_t line;
};

static inline struct python_place python_place_of(const struct python_stack *stack,
                                                  const struct python_frame *frame)
{
    return (struct python_place){frame->function, python_frame_file(stack, frame),
                                 frame->first_line, frame->line};
}

// The offsets of places are even. With this added, the thread was in the interpreter's loop over
// the bytecode, and not in a built-in function or the garbage collector.
#define PYTHON_IN_BYTECODE 1

struct module *python_module(struct symbolizer *symbolizer);
bool module_is_python(const struct module *module);

// It copies the texts. The user's files are read at once, since they may be edited or deleted
// before the run ends; an installed package's, once they have often been `is_innermost`.
// `started_ns` is when the process began, and a file that is younger than that is not trusted.
uint64_t python_module_offset(struct module *module, struct python_place place, bool is_innermost,
                              uint64_t started_ns);

// A copy of what was read then.
struct source_file python_module_source(const struct module *module, const char *path);
