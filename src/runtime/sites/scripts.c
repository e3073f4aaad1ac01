// A call from Python finds its thread's frames complete, and no other thread changes them. So they
// are read in place, unlike in a sample. Each call only makes a key of them, and their names and
// lines are written down the first time that a key is seen.
#include "runtime/sites/scripts.h"

#include "cpython/stack.h"
#include "runtime/monitor/monitor.h"

// Recursion makes new stacks without end, so the later ones are cut short, and then left out.
enum {
    MOST_WHOLE_STACKS = 4096,
    MOST_STACKS = 16384,
    FRAMES_OF_SHORT_STACK = 4,
    STEPS_PER_FRAME = 2, // the interpreter has frames of its own between those of the script
};

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

uint32_t scripts_native_frames(const struct path *path)
{
    const struct python_interpreter *python = monitor_python();
    uint32_t count = python_is_readable(python) ? 0 : path->count;
    while (count < path->count &&
           !range_holds(python->code, path_address_in(path->steps[count].word)))
        count++;
    return count;
}

static bool read_in_place(void *context, void *to, uint64_t from, size_t size)
{
    (void)context;
    if (size == sizeof(any_word)) {
        *(any_word *)to = *(const any_word *)from;
        return true;
    }
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ((const char *)from)[i];
    return true;
}

static void cut(struct python_stack *stack, unsigned depth)
{
    const struct python_frame *frame = python_stack_next(stack, NULL);
    for (; frame && depth; depth--)
        frame = python_stack_next(stack, frame);
    if (frame)
        *stack = (struct python_stack){.size = (uint32_t)((const char *)frame - (char *)stack)};
}

struct ledger_site *scripts_site(struct site_thread *thread, const struct path *path,
                                 const struct ledger_group *group)
{
    const struct python_reader reader = {monitor_python(), read_in_place, NULL};
    uint64_t state = ((uint64_t(*)(void))reader.python->get_thread_state)();
    unsigned depth =
        thread->script_stacks < MOST_WHOLE_STACKS ? SITE_MOST_FRAMES : FRAMES_OF_SHORT_STACK;
    uint64_t frames = state ? python_stack_key(&reader, state, STEPS_PER_FRAME * depth) : 0;
    if (!frames)
        return NULL;
    struct table_key key = TABLE_KEY(path->operation, hash_mix(path->hash, frames), group);
    struct ledger_site *site = table_find(&thread->sites, key);
    if (site || thread->ledger_full || thread->script_stacks == MOST_STACKS)
        return site;
    thread->script_stacks++;
    monitor_lock();
    struct python_stack *stack = thread->script_stack =
        thread->script_stack ?: monitor_allocate(PYTHON_STACK_CAPACITY);
    if (stack && python_stack_write(&reader, state, stack, PYTHON_STACK_CAPACITY)) {
        cut(stack, depth);
        site = site_record_add(thread, key, path, stack);
    }
    monitor_unlock();
    return site;
}
