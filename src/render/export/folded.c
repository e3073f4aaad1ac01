#include "render/export/folded.h"

#include <inttypes.h>

#include "analysis/tree.h"
#include "base/cleanup.h"
#include "base/printable.h"
#include "render/export/titles.h"

struct stack {
    const char *frames;
    uint64_t ns;
};

struct folding {
    const struct profile *profile;
    enum folded_time time;
    struct arena arena;
    ARRAY(struct stack) stacks;
};

// A semicolon would end the frame, and a number at the end would be taken for a count.
static char *frame_of(const char *name)
{
    char *frame = printable_copy(*name ? name : "[unnamed]");
    for (char *at = frame; (at = strchr(at, ';'));)
        *at = ':';
    char *blank = strrchr(frame, ' ');
    if (blank && !blank[1 + strspn(blank + 1, "0123456789.")])
        *blank = '_';
    return frame;
}

static uint64_t weight_of(const struct times *times, enum folded_time time)
{
    return (time == FOLDED_OFF_CPU ? 0 : times->cpu_ns) +
           (time == FOLDED_CPU ? 0 : times->off_cpu_ns);
}

static void add_frame(char **frames, const char *name)
{
    CLEANUP_FREE char *frame = frame_of(name);
    CLEANUP_FREE char *callers = *frames;
    *frames = text_format("%s%s%s", callers, *callers ? ";" : "", frame);
}

static void add_tree(struct folding *folding, profile_id thread, const char *root)
{
    call_tree tree = call_tree_build(folding->profile, thread);
    CLEANUP_FREE size_t *callers_lengths = memory_zeroed(tree.count + 1, sizeof *callers_lengths);
    CLEANUP_FREE char *frames = text_copy(root);
    callers_lengths[0] = strlen(root);
    array_for_each (node, &tree) {
        frames[callers_lengths[node->depth]] = '\0';
        add_frame(&frames, call_node_name(node, folding->profile));
        callers_lengths[node->depth + 1] = strlen(frames);
        uint64_t ns = weight_of(&node->self, folding->time);
        if (ns)
            *array_push(&folding->stacks) =
                (struct stack){arena_keep(&folding->arena, text_copy(frames)), ns};
    }
    array_deinit(&tree);
}

static void add_thread(struct folding *folding, profile_id id, enum folded_root root)
{
    const struct profile_thread *thread = &folding->profile->threads.items[id];
    CLEANUP_FREE char *frames = text_copy("");
    CLEANUP_FREE char *process = process_title(folding->profile, thread->process);
    CLEANUP_FREE char *title = thread_title(folding->profile, id);
    add_frame(&frames, process);
    if (root == FOLDED_BY_THREAD)
        add_frame(&frames, title);
    add_tree(folding, id, frames);
}

static int compare_frames(const void *first, const void *second)
{
    return strcmp(((const struct stack *)first)->frames, ((const struct stack *)second)->frames);
}

// Threads of one process, and functions of one name, share stacks.
static bool print_stacks(struct folding *folding, FILE *out)
{
    array_sort(&folding->stacks, compare_frames);
    bool printed = false;
    uint64_t ns = 0;
    array_for_each (stack, &folding->stacks) {
        ns += stack->ns;
        if (stack + 1 < folding->stacks.items + folding->stacks.count &&
            compare_frames(stack, stack + 1) == 0)
            continue;
        uint64_t microseconds = (ns + 500) / 1000;
        if (microseconds)
            (void)fprintf(out, "%s %" PRIu64 "\n", stack->frames, microseconds);
        printed |= microseconds > 0;
        ns = 0;
    }
    return printed;
}

static const char *why_no_stacks(const struct profile *profile, enum folded_time time)
{
    if (!profile->run.sample_period_ns)
        return "the run was not sampled";
    if (!profile->times.count)
        return "the run ended before its first sample";
    return time == FOLDED_CPU ? "no sample fell on time on the CPU; try --time=off-cpu"
                              : "no sample fell on time off the CPU";
}

struct error *render_folded(const struct profile *profile, enum folded_time time,
                            enum folded_root root, FILE *out)
{
    struct folding folding = {.profile = profile, .time = time};
    if (root == FOLDED_BY_RUN)
        add_tree(&folding, 0, "");
    else
        for (size_t thread = 1; thread < profile->threads.count; thread++)
            add_thread(&folding, (profile_id)thread, root);
    bool printed = print_stacks(&folding, out);
    array_deinit(&folding.stacks);
    arena_deinit(&folding.arena);
    return printed ? NULL : error_create("there are no stacks: %s", why_no_stacks(profile, time));
}
