// A hot edge is unlinked, which brings its next passes to the dispatcher. A path whose expected
// targets turn out to be wrong is abandoned, and its edge is recorded again.
#include "exact/code/hot_paths.h"

#include "exact/code/counter_index.h"
#include "exact/code/fragments.h"
#include "exact/code/path_copy.h"
#include "exact/code/recording.h"
#include "exact/code/tracking.h"

enum {
    RECORDED_PASSES = 8,
    MOST_GENERATIONS = 3,    // see `struct hot_path`, also for setbacks
    SETBACKS_WITH_TRUST = 2, // after these, a path stops at indirect jumps and calls
    MOST_SETBACKS = 4,
    TOLERATED_MISPREDICTIONS = 4, // one pass in so many
    MOST_COPIED_INSTRUCTIONS = 200000,
};

static bool is_eager;
// By their counters: the fragments that may get a hot path, and those that follow a misprediction.
static struct counter_index candidates;
static uint32_t copied_instructions;

void hot_paths_make_eager(void)
{
    is_eager = true;
}

static unsigned generation_after(uint32_t from)
{
    const struct hot_path *left =
        from < FROM_LOWEST_SPECIAL ? superblocks_numbered(from)->path : NULL;
    return left ? left->generation + 1U : 0;
}

static bool begin_recording(struct fragment *origin)
{
    unsigned generation = generation_after(origin->from);
    if (generation > MOST_GENERATIONS || copied_instructions > MOST_COPIED_INSTRUCTIONS)
        return false;
    struct hot_path *path = heap_allocate(&cache_heap, sizeof *path);
    const struct hot_path *earlier = origin->path ?: path;
    *path = (struct hot_path){
        .origin = origin,
        .recording = recording_create(origin),
        .generation = (uint8_t)generation,
        .setbacks = earlier->setbacks,
        .checks_late = earlier->checks_late,
    };
    origin->path = path;
    fragments_unlink(origin);
    return true;
}

static void add_candidate(struct fragment *fragment)
{
    if (is_eager && fragment->from != FROM_MISPREDICTION)
        begin_recording(fragment);
    else
        counter_index_set(&candidates, fragment->counter, fragment);
}

void hot_paths_note(struct fragment *fragment)
{
    if (fragment->variant != VARIANT_PLAIN || fragment->counter == LEDGER_NONE)
        return;
    if (fragment->from == FROM_MISPREDICTION ||
        (fragment->from != FROM_LOOP && !fragment->superblock->path &&
         recording_can_copy(fragment->superblock)))
        add_candidate(fragment);
}

static void abandon(struct hot_path *path)
{
    if (!path->fragment)
        return;
    fragments_unlink(path->fragment);
    path->fragment = NULL;
    if (++path->setbacks < MOST_SETBACKS)
        add_candidate(path->origin);
}

void hot_paths_distrust(struct hot_path *path)
{
    path->checks_late = true;
    abandon(path);
}

bool hot_paths_note_hot(uint32_t counter, const uint64_t *counters)
{
    struct fragment *fragment = counter_index_get(&candidates, counter);
    if (!fragment)
        return false;
    struct hot_path *mispredicted = fragment->superblock->path;
    if (mispredicted && mispredicted->fragment &&
        counters[counter] * TOLERATED_MISPREDICTIONS < counters[mispredicted->fragment->counter])
        return false;
    counter_index_set(&candidates, counter, NULL);
    if (mispredicted)
        abandon(mispredicted);
    return mispredicted || begin_recording(fragment);
}

static void translate_recording(struct hot_path *path)
{
    const struct recorded_transfer *last =
        recording_usual_way(path->recording, path->setbacks < SETBACKS_WITH_TRUST);
    path->recording = NULL;
    struct superblock *first = path_copy(path, last);
    if (!first)
        return;
    copied_instructions += last->length;
    path->fragment =
        fragments_get(VARIANT_PLAIN, path->origin->from, (struct position){.superblock = first});
}

struct fragment *hot_paths_choose(struct thread *thread, struct fragment *fragment,
                                  bool was_recorded)
{
    struct cache_user *user = &thread->cache_user;
    struct hot_path *path = fragment->path;
    if (!path && !was_recorded)
        return fragment;
    user->recorded = was_recorded ? recording_add(user->recorded, fragment) : NULL;
    if (!user->recorded && path && path->recording) {
        if (path->recording->passes < (is_eager ? 1 : RECORDED_PASSES)) {
            path->recording->passes++;
            user->recorded = path->recording;
        } else {
            translate_recording(path);
        }
    }
    if (user->recorded) {
        struct fragment *recording =
            fragments_get(VARIANT_PLAIN, FROM_RECORDING, fragment_start(fragment));
        if (fragment->counter != LEDGER_NONE)
            tracking_step(thread, fragment->counter, 1);
        return recording;
    }
    if (path && path->fragment && path->fragment->superblock->dead)
        abandon(path);
    return path && path->fragment ? path->fragment : fragment;
}

void hot_paths_forget_all(void)
{
    candidates = (struct counter_index){0};
    copied_instructions = 0;
}
