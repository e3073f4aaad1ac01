#include "exact/python.h"

#include "cpython/stack.h"
#include "exact/program_memory.h"
#include "loader/python_file.h"

void python_note_mapping(struct range range, int fd, uint64_t file_offset, const char *path)
{
    if (process.has_ledger &&
        (ranges_overlap(process.program, range) || python_file_may_be_library(path)))
        python_file_examine(&process.ledger.header->python, fd, range.start, file_offset,
                            process.translator_path);
}

// A wild pointer costs a signal, so a walk gives up after a few.
static bool read_program(void *context, void *to, uint64_t from, size_t size)
{
    enum {
        MOST_FAULTS = 16
    };
    int *faults = context;
    bool is_read = *faults < MOST_FAULTS && program_read(to, from, size);
    *faults += !is_read;
    return is_read;
}

bool python_find_thread(struct thread *thread)
{
    if (!python_is_present())
        return false;
    const struct python_reader reader = {&process.ledger.header->python, read_program, &(int){0}};
    thread->python_state = python_thread_find(&reader, thread->tid, thread->python_state);
    return thread->python_state != 0;
}

size_t python_write_frames(void *thread, void *to, size_t capacity)
{
    const struct python_reader reader = {&process.ledger.header->python, read_program, &(int){0}};
    return python_stack_write(&reader, ((const struct thread *)thread)->python_state, to, capacity);
}

// The user's line is nearly always among the first few frames, so those are tried alone.
const struct python_line *python_current_line(void)
{
    static uint64_t stack[PYTHON_STACK_CAPACITY / sizeof(uint64_t)];
    static struct python_line line;
    if (!python_find_thread(thread_self()))
        return NULL;
    for (size_t capacity = sizeof stack / 32; capacity <= sizeof stack; capacity *= 32) {
        size_t size = python_write_frames(thread_self(), stack, capacity);
        if (python_own_line(size ? (const struct python_stack *)stack : NULL, &line))
            break;
    }
    return line.line ? &line : NULL;
}
