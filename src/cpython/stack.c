// The interpreter lists its threads, a thread names its innermost frame, and each frame names its
// caller, its code object and its instruction. A signal may find any of this half changed, so each
// code object is checked, and the walk ends at the first that is none.
//
// Where the Python frames lie among the native ones is told in two ways. Up to 3.11, each native
// call of the interpreter has a record on the native stack, the C frame, and those form a second
// chain. Since 3.12, each such call begins with a frame that has no code and lies on the native
// stack itself.
#include "cpython/stack.h"

#include "base/hash.h"
#include "base/macros.h"
#include "cpython/objects.h"

enum {
    // These three keep a sample far shorter than the time to the next, whatever it meets.
    MOST_THREADS = 8192,
    MOST_STEPS = 2048,
    MOST_BYTES = 256 << 10, // of line tables and texts
    // Beyond this depth, a recursion's turns are left out, if they are no longer than
    // RECENT_FRAMES.
    PLAIN_DEPTH = 128,
    RECENT_FRAMES = 8,
    LONGEST_FUNCTION = 256,
    LONGEST_FILE = 4096,
    LEAST_TEXT_ROOM = 64,
    FIRST_NATIVE_OWNER = 3, // FRAME_OWNED_BY_CSTACK, or in 3.14 FRAME_OWNED_BY_INTERPRETER
    POINTER_TAGS = 7,
#if defined(__x86_64__)
    TID_IN_PTHREAD = 720, // glibc's
#else
    TID_IN_PTHREAD = 208,
#endif
};

struct position {
    uint64_t code;
    int64_t index;
};

struct written_frame {
    struct position position;
    struct python_frame *frame;
    uint64_t file;
};

struct walk {
    const struct python_reader *reader;
    struct python_stack *stack;
    size_t capacity;
    uint64_t code_type;
    uint64_t bytes_left;
    uint32_t depth;
    struct written_frame recent[RECENT_FRAMES]; // that at depth N is at N % RECENT_FRAMES
};

static uint64_t innermost_frame(const struct python_reader *reader, uint64_t thread)
{
    if (python_has(reader, PYTHON_THREAD_FRAME))
        return python_word(reader, thread, PYTHON_THREAD_FRAME);
    return python_word(reader, python_word(reader, thread, PYTHON_THREAD_C_FRAME),
                       PYTHON_C_FRAME_FRAME);
}

// A thread that is being started has its parent's id for a moment, but no frame.
static bool is_running_as(const struct python_reader *reader, uint64_t thread, int32_t tid)
{
    int32_t own = 0;
    if (python_has(reader, PYTHON_THREAD_TID))
        own = (int32_t)python_word(reader, thread, PYTHON_THREAD_TID);
    else if (!reader->read(reader->context, &own,
                           python_word(reader, thread, PYTHON_THREAD_PTHREAD) + TID_IN_PTHREAD,
                           sizeof own))
        return false;
    return own == tid && innermost_frame(reader, thread);
}

uint64_t python_thread_find(const struct python_reader *reader, int32_t tid, uint64_t hint)
{
    if (hint && is_running_as(reader, hint, tid))
        return hint;
    int steps = 0;
    for (uint64_t interpreter =
             python_word(reader, reader->python->runtime, PYTHON_RUNTIME_INTERPRETERS);
         interpreter && steps++ < MOST_THREADS;
         interpreter = python_word(reader, interpreter, PYTHON_INTERPRETER_NEXT)) {
        for (uint64_t thread = python_word(reader, interpreter, PYTHON_INTERPRETER_THREADS);
             thread && steps++ < MOST_THREADS;
             thread = python_word(reader, thread, PYTHON_THREAD_NEXT)) {
            if (is_running_as(reader, thread, tid))
                return thread;
        }
    }
    return 0;
}

static bool is_on_native_stack(const struct python_reader *reader, uint64_t frame)
{
    return python_has(reader, PYTHON_FRAME_OWNER) &&
           python_number(reader, frame, PYTHON_FRAME_OWNER, 1) >= FIRST_NATIVE_OWNER;
}

static bool has_own_c_frame(const struct python_reader *reader, uint64_t frame)
{
    return python_has(reader, PYTHON_C_FRAME_PREVIOUS) &&
           (!python_has(reader, PYTHON_FRAME_IS_ENTRY) ||
            python_number(reader, frame, PYTHON_FRAME_IS_ENTRY, 1));
}

static struct position position_of(const struct python_reader *reader, uint64_t frame)
{
    uint64_t code = python_word(reader, frame, PYTHON_FRAME_CODE) & ~(uint64_t)POINTER_TAGS;
    if (python_has(reader, PYTHON_FRAME_INDEX))
        return (struct position){
            code, (int32_t)python_number(reader, frame, PYTHON_FRAME_INDEX, sizeof(int32_t))};
    uint64_t bytecode = code + reader->python->offsets[PYTHON_CODE_BYTECODE];
    return (struct position){
        code, (int64_t)(python_word(reader, frame, PYTHON_FRAME_INSTRUCTION) - bytecode) / 2};
}

static struct written_frame *last_written(struct walk *walk)
{
    return &walk->recent[(walk->depth - 1) % RECENT_FRAMES];
}

// Goes back to an equal frame, if there is one. Each caller that remains is still a true one.
static bool drop_recursion(struct walk *walk, struct position position)
{
    for (uint32_t back = 1; back <= RECENT_FRAMES && walk->depth >= PLAIN_DEPTH + back; back++) {
        const struct written_frame *earlier = &walk->recent[(walk->depth - back) % RECENT_FRAMES];
        if (earlier->position.code != position.code || earlier->position.index != position.index)
            continue;
        walk->stack->size =
            (uint32_t)((char *)earlier->frame - (char *)walk->stack) + earlier->frame->size;
        for (; back > 1; back--, walk->depth--)
            last_written(walk)->position.code = 0;
        return true;
    }
    return false;
}

// A text may be cut at `longest`. If the stack's room would cut it instead, this fails, so that a
// name does not depend on how full the stack is.
static size_t write_text(const struct walk *walk, uint64_t text, char *to, size_t longest)
{
    size_t room = (size_t)((char *)walk->stack + walk->capacity - to);
    if (room < LEAST_TEXT_ROOM)
        return 0;
    size_t size = python_write_text(walk->reader, text, to, MIN_OF(room, longest));
    return size + sizeof(uint64_t) <= room ? size : 0;
}

static bool add_frame(struct walk *walk, struct position position)
{
    const struct python_reader *reader = walk->reader;
    const struct written_frame *last = walk->depth ? last_written(walk) : NULL;
    struct python_frame *frame = (struct python_frame *)((char *)walk->stack + walk->stack->size);
    if (position.code && drop_recursion(walk, position))
        return true;
    if (walk->stack->size + sizeof *frame > walk->capacity ||
        !python_is_code(reader, position.code, &walk->code_type))
        return false;
    uint32_t first_line =
        (uint32_t)python_number(reader, position.code, PYTHON_CODE_FIRST_LINE, sizeof first_line);
    // The interpreter has stubs of its own, such as the one that a class's __init__ returns to.
    if (!first_line)
        return true;
    uint64_t file = python_word(reader, position.code, PYTHON_CODE_FILE);
    uint64_t lines = python_word(reader, position.code, PYTHON_CODE_LINES);
    __builtin_prefetch((const void *)(file + reader->python->offsets[PYTHON_TEXT_STATE]));
    __builtin_prefetch((const void *)(lines + reader->python->offsets[PYTHON_BYTES_DATA]));
    size_t size = write_text(walk, python_word(reader, position.code, PYTHON_CODE_NAME),
                             frame->function, LONGEST_FUNCTION);
    if (!size)
        return false;
    if (last && last->file == file) {
        frame->file_at = last->frame->file_at;
    } else {
        frame->file_at = (uint32_t)(frame->function + size - (char *)walk->stack);
        size_t file_size = write_text(walk, file, frame->function + size, LONGEST_FILE);
        if (!file_size)
            return false;
        size += file_size;
    }
    bool repeats =
        last && last->position.code == position.code && last->position.index == position.index;
    frame->native_frame = 0;
    frame->first_line = first_line;
    frame->line =
        repeats ? last->frame->line
                : python_line_at(reader, lines, first_line, position.index, &walk->bytes_left);
    frame->size = (uint32_t)ALIGN_UP(sizeof *frame + size, sizeof(uint64_t));
    walk->stack->size += frame->size;
    walk->bytes_left -= MIN_OF(walk->bytes_left, frame->size);
    walk->recent[walk->depth++ % RECENT_FRAMES] = (struct written_frame){position, frame, file};
    return true;
}

static void end_native_call(struct walk *walk, uint64_t address)
{
    if (walk->depth)
        last_written(walk)->frame->native_frame = address;
}

// A deep stack's objects lie far apart, and most of a walk would be spent waiting for each in turn.
// A prefetch lets those misses overlap, and cannot fault.
static void prefetch_code_of(const struct python_reader *reader, uint64_t frame)
{
    uint64_t code = python_word(reader, frame, PYTHON_FRAME_CODE);
    const uint32_t *offsets = reader->python->offsets;
    if (!code)
        return;
    __builtin_prefetch((const void *)(code + offsets[PYTHON_OBJECT_TYPE]));
    __builtin_prefetch((const void *)(code + offsets[PYTHON_CODE_FIRST_LINE]));
    __builtin_prefetch((const void *)(code + offsets[PYTHON_CODE_LINES]));
}

// Returns whether it reached the thread's first frame.
static bool walk_frames(struct walk *walk, uint64_t thread)
{
    const struct python_reader *reader = walk->reader;
    uint64_t frame = innermost_frame(reader, thread);
    uint64_t c_frame = python_has(reader, PYTHON_C_FRAME_PREVIOUS)
                           ? python_word(reader, thread, PYTHON_THREAD_C_FRAME)
                           : 0;
    for (int steps = 0; frame && steps < MOST_STEPS && walk->bytes_left; steps++) {
        uint64_t previous = 0;
        bool has_previous =
            reader->read(reader->context, &previous,
                         frame + reader->python->offsets[PYTHON_FRAME_PREVIOUS], sizeof previous);
        prefetch_code_of(reader, previous);
        if (is_on_native_stack(reader, frame))
            end_native_call(walk, frame);
        else if (!add_frame(walk, position_of(reader, frame)))
            return false;
        if (has_own_c_frame(reader, frame)) {
            end_native_call(walk, c_frame);
            c_frame = python_word(reader, c_frame, PYTHON_C_FRAME_PREVIOUS);
        }
        if (!has_previous)
            return false;
        frame = previous;
    }
    return !frame;
}

size_t python_stack_write(const struct python_reader *reader, uint64_t thread, void *to,
                          size_t capacity)
{
    // `recent` is left as it is, since clearing it would take a call of memset.
    struct walk walk;
    walk.reader = reader;
    walk.stack = to;
    walk.capacity = ALIGN_DOWN(capacity, sizeof(uint64_t));
    walk.code_type = walk.depth = 0;
    walk.bytes_left = MOST_BYTES;
    if (!thread || capacity < sizeof *walk.stack)
        return 0;
    walk.stack->size = sizeof *walk.stack;
    walk.stack->is_whole = walk_frames(&walk, thread);
    return walk.depth ? walk.stack->size : 0;
}

// Mixes in a word from each end of the contents of an object.
static uint64_t mix_contents(const struct python_reader *reader, uint64_t key, uint64_t start,
                             uint64_t size)
{
    uint64_t first = 0, last = 0, step = MIN_OF(size, sizeof first);
    reader->read(reader->context, &first, start, step);
    reader->read(reader->context, &last, start + size - step, step);
    return hash_mix(hash_mix(key + size, first), last);
}

// A code object that takes the place of a freed one often has all of its addresses, so the key also
// has a little of the file's name and of the line table.
uint64_t python_stack_key(const struct python_reader *reader, uint64_t thread, unsigned depth)
{
    const uint32_t *offsets = reader->python->offsets;
    uint64_t key = 0, code_type = 0;
    for (uint64_t frame = innermost_frame(reader, thread); frame && depth;
         frame = python_word(reader, frame, PYTHON_FRAME_PREVIOUS), depth--) {
        if (is_on_native_stack(reader, frame))
            continue;
        struct position position = position_of(reader, frame);
        if (!python_is_code(reader, position.code, &code_type))
            break;
        uint64_t file = python_word(reader, position.code, PYTHON_CODE_FILE);
        uint64_t lines = python_word(reader, position.code, PYTHON_CODE_LINES);
        key = hash_mix(key + position.code, (uint64_t)position.index);
        key += python_number(reader, position.code, PYTHON_CODE_FIRST_LINE, sizeof(uint32_t));
        key = mix_contents(reader, key, file + offsets[PYTHON_TEXT_ASCII_DATA],
                           python_plain_length(reader, file));
        key = mix_contents(reader, key, lines + offsets[PYTHON_BYTES_DATA],
                           python_word(reader, lines, PYTHON_BYTES_SIZE)) |
              1;
    }
    return key;
}

static bool ends_before(const char *text, const char *end)
{
    while (text < end && *text)
        text++;
    return text < end;
}

const struct python_stack *python_stack_check(const void *bytes, size_t size)
{
    const struct python_stack *stack = bytes;
    if (size <= sizeof *stack || stack->size != size)
        return NULL;
    const char *end = (const char *)bytes + size;
    uint32_t sound_file_at = UINT32_MAX;
    for (const struct python_frame *frame = NULL; (frame = python_stack_next(stack, frame));) {
        size_t room = (size_t)(end - (const char *)frame);
        if (room < sizeof *frame || frame->size > room || frame->size % sizeof(uint64_t) ||
            !ends_before(frame->function, (const char *)frame + frame->size) ||
            frame->file_at >= size ||
            (frame->file_at != sound_file_at && !ends_before(python_frame_file(stack, frame), end)))
            return NULL;
        sound_file_at = frame->file_at;
    }
    return stack;
}
