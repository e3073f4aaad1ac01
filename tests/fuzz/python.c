// What is read of CPython: the table of offsets, tables of lines, and a thread's frames.
#include "base/cleanup.h"
#include "cpython/objects.h"
#include "cpython/stack.h"
#include "fuzz.h"

enum {
    OLDEST_MINOR = 10,
    MINOR_COUNT = 5,
    PROBED_INSTRUCTIONS = 64,
};

static struct python_interpreter python_of(uint64_t choice)
{
    return (struct python_interpreter){
        .version = 0x030000f0 | (uint32_t)(OLDEST_MINOR + choice % MINOR_COUNT) << 16};
}

// Those versions whose offsets are all in the table: each kind of frame and of line table.
static struct python_interpreter known_python(struct input *input)
{
    static const char *table;
    table = table ?: file_get(FATHOM_DATA_DIR "/python.txt").bytes;
    struct python_interpreter python = python_of(input_take(input, 1) % 3);
    if (python_take_layout(&python, table, NULL, NULL) != PYTHON_READABLE)
        abort();
    return python;
}

// Whatever is written must pass the check that the collector makes of it.
static void walk_stack(const struct python_reader *reader, uint64_t thread, size_t capacity)
{
    CLEANUP_FREE char *stack = memory_resize(NULL, capacity, 1);
    size_t size = python_stack_write(reader, thread, stack, capacity);
    if (size && !python_stack_check(stack, size))
        abort();
    python_thread_find(reader, 1, thread);
    python_stack_key(reader, thread, 4);
}

// The table is also the interpreter's memory, in which `@N` is looked up.
void fuzz_python_offsets(struct input input)
{
    for (uint64_t minor = 0; minor < MINOR_COUNT; minor++) {
        struct python_interpreter python = python_of(minor);
        if (python_take_layout(&python, input.bytes, input_read, &input) == PYTHON_READABLE)
            walk_stack(&(struct python_reader){&python, input_read, &input}, sizeof(uint64_t),
                       PYTHON_STACK_CAPACITY);
    }
}

void fuzz_python_lines(struct input input)
{
    const struct python_interpreter python = known_python(&input);
    const uint64_t object = sizeof(uint64_t), size = input.size;
    const size_t data = object + python.offsets[PYTHON_BYTES_DATA];
    CLEANUP_FREE char *bytes = memory_zeroed(data + size, 1);
    memcpy(bytes + object + python.offsets[PYTHON_BYTES_SIZE], &size, sizeof size);
    memcpy(bytes + data, input.bytes, size);
    struct input memory = {bytes, data + size};
    for (int64_t probe = -2; probe < PROBED_INSTRUCTIONS; probe++) {
        uint64_t left = size;
        python_line_at(&(struct python_reader){&python, input_read, &memory}, object, 1000,
                       probe * llabs(probe), &left);
        if (left > size)
            abort();
    }
}

// A small thread with sound frames, which call each other in a circle. The input damages it.
void fuzz_python_frames(struct input input)
{
    enum {
        THREAD = 8,
        C_FRAME = 256,
        FRAME = 320,
        CODE = 640,
        TYPE = 896,
        TEXT = 960,
        END = 1280
    };
    const struct python_interpreter python = known_python(&input);
    const struct {
        uint64_t object;
        enum python_field field;
        uint64_t value;
    } fields[] = {
        {THREAD, PYTHON_THREAD_FRAME, FRAME},
        {THREAD, PYTHON_THREAD_C_FRAME, C_FRAME},
        {C_FRAME, PYTHON_C_FRAME_FRAME, FRAME},
        {FRAME, PYTHON_FRAME_PREVIOUS, FRAME},
        {FRAME, PYTHON_FRAME_CODE, CODE},
        {FRAME, PYTHON_FRAME_INSTRUCTION, CODE + python.offsets[PYTHON_CODE_BYTECODE]},
        {CODE, PYTHON_OBJECT_TYPE, TYPE},
        {CODE, PYTHON_CODE_FIRST_LINE, 1},
        {CODE, PYTHON_CODE_FILE, TEXT},
        {CODE, PYTHON_CODE_NAME, TEXT},
        {CODE, PYTHON_CODE_LINES, TEXT},
        {TYPE, PYTHON_TYPE_NAME, TYPE},
        {TEXT, PYTHON_TEXT_LENGTH, 40},
        {TEXT, PYTHON_TEXT_STATE, 0x28}, // compact, with two bytes for each character
    };
    char bytes[END] = {0};
    memset(bytes + TEXT, 0xdc, END - TEXT);
    memcpy(bytes + TYPE, "code", sizeof "code");
    uint64_t values[COUNT_OF(fields)];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        values[i] = fields[i].value;
    size_t capacity = 1 + input_take(&input, 2) % PYTHON_STACK_CAPACITY;
    while (input.size >= 8) {
        uint64_t *value = &values[input_take(&input, 6) % COUNT_OF(values)];
        *value = input_take_damaged(&input, *value);
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (python.offsets[fields[i].field] != PYTHON_NO_FIELD)
            memcpy(bytes + fields[i].object + python.offsets[fields[i].field], &values[i],
                   sizeof *values);
    struct input memory = {bytes, sizeof bytes};
    walk_stack(&(struct python_reader){&python, input_read, &memory}, THREAD, capacity);
}
