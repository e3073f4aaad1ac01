// What is known of the CPython in one process: where it lies, and how its structures are laid out.
//
// But for remote.c, this folder needs no libc, and reads the program through a function that the
// caller gives. So it serves in a signal handler as well as outside the process.
#pragma once

#include <stddef.h>

#include "base/address_range.h"

// X(constant, name in data/python.txt)
#define PYTHON_FIELDS(X)                            \
    X(FREE_THREADED, "free_threaded")               \
    X(RUNTIME_INTERPRETERS, "runtime.interpreters") \
    X(INTERPRETER_NEXT, "interpreter.next")         \
    X(INTERPRETER_THREADS, "interpreter.threads")   \
    X(THREAD_NEXT, "thread.next")                   \
    X(THREAD_PTHREAD, "thread.pthread")             \
    X(THREAD_TID, "thread.tid")                     \
    X(THREAD_FRAME, "thread.frame")                 \
    X(THREAD_C_FRAME, "thread.c_frame")             \
    X(C_FRAME_FRAME, "c_frame.frame")               \
    X(C_FRAME_PREVIOUS, "c_frame.previous")         \
    X(FRAME_PREVIOUS, "frame.previous")             \
    X(FRAME_CODE, "frame.code")                     \
    X(FRAME_INDEX, "frame.index")                   \
    X(FRAME_INSTRUCTION, "frame.instruction")       \
    X(FRAME_IS_ENTRY, "frame.is_entry")             \
    X(FRAME_OWNER, "frame.owner")                   \
    X(CODE_FILE, "code.file")                       \
    X(CODE_NAME, "code.name")                       \
    X(CODE_LINES, "code.lines")                     \
    X(CODE_FIRST_LINE, "code.first_line")           \
    X(CODE_BYTECODE, "code.bytecode")               \
    X(OBJECT_TYPE, "object.type")                   \
    X(TYPE_NAME, "type.name")                       \
    X(BYTES_SIZE, "bytes.size")                     \
    X(BYTES_DATA, "bytes.data")                     \
    X(TEXT_STATE, "text.state")                     \
    X(TEXT_LENGTH, "text.length")                   \
    X(TEXT_ASCII_DATA, "text.ascii_data")           \
    X(TEXT_WIDE_DATA, "text.wide_data")

enum python_field {
#define X(constant, name) PYTHON_##constant,
    PYTHON_FIELDS(X)
#undef X
    PYTHON_FIELD_COUNT
};

#define PYTHON_NO_FIELD UINT32_MAX

enum python_support {
    PYTHON_ABSENT,
    PYTHON_READABLE,
    PYTHON_UNKNOWN_VERSION, // the table has no column for it
    PYTHON_IS_FREE_THREADED,
    PYTHON_BAD_TABLE, // the table is missing, or its column is not whole
};

struct python_interpreter {
    uint32_t support; // stored last
    uint32_t version; // as PY_VERSION_HEX; 0 before 3.10, which do not tell
    struct range code;
    uint64_t runtime;          // the address of _PyRuntime
    uint64_t get_thread_state; // and that of PyGILState_GetThisThreadState
    uint32_t offsets[PYTHON_FIELD_COUNT];
};

static inline bool python_is_readable(const struct python_interpreter *python)
{
    return __atomic_load_n(&python->support, __ATOMIC_ACQUIRE) == PYTHON_READABLE;
}

// Structures still change before a version's first release candidate.
static inline bool python_is_preview(uint32_t version)
{
    return (version >> 4 & 0xf) < 0xc;
}

// False unless all of `size` could be read.
typedef bool python_read_function(void *context, void *to, uint64_t from, size_t size);

struct python_reader {
    const struct python_interpreter *python;
    python_read_function *read;
    void *context;
};

// Fills in `offsets` from the text of data/python.txt, and says whether frames can be read with
// them. `read` is used for the interpreter's own table, at `runtime`.
enum python_support python_take_layout(struct python_interpreter *python, const char *table,
                                       python_read_function *read, void *context);
