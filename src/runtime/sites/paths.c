#include "runtime/sites/paths.h"

#include <unwind.h>

#include "runtime/monitor/link.h"
#include "runtime/monitor/monitor.h"
#include "runtime/sites/scripts.h"

// Recursion makes new paths without end, so a call's later ones are cut short, and then left out.
enum {
    MOST_WHOLE_PATHS = 256,
    MOST_PATHS = 2048,
    FRAMES_OF_SHORT_PATH = 6,
    MOST_FRAMES_BELOW = 32, // ours and the runtime's, before the call's own
};

// One operation at one return address.
struct origin {
    uint32_t path_count;
    struct path *bare;
};

struct walk {
    uint64_t address;
    uint32_t most;
    uint32_t count;
    uint32_t below;
    bool finished;
    uint64_t callee_bottom;
    uint64_t callee_frame_pointer;
    struct path_step steps[SITE_MOST_FRAMES];
};

// Where the function that this frame has called keeps its return address, or NULL.
static const uint64_t *return_slot(struct walk *walk, struct _Unwind_Context *frame)
{
    uint64_t top = _Unwind_GetCFA(frame), bottom = walk->callee_bottom;
    walk->callee_bottom = top;
#if defined(__aarch64__)
    enum {
        FRAME_POINTER = 29
    };
    uint64_t slot = walk->callee_frame_pointer + sizeof slot;
    walk->callee_frame_pointer = _Unwind_GetGR(frame, FRAME_POINTER);
#else
    uint64_t slot = top - sizeof slot;
#endif
    return bottom <= slot && slot < top ? (const uint64_t *)slot : NULL;
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *frame, void *state)
{
    struct walk *walk = state;
    uint64_t address = _Unwind_GetIP(frame);
    const uint64_t *slot = return_slot(walk, frame);
    if (!walk->count && address != walk->address)
        return ++walk->below < MOST_FRAMES_BELOW ? _URC_NO_REASON : _URC_END_OF_STACK;
    walk->finished = !address;
    if (!address || walk->count == walk->most || !slot || path_address_in(*slot) != address)
        return _URC_END_OF_STACK;
    walk->steps[walk->count++] = (struct path_step){slot, *slot};
    return _URC_NO_REASON;
}

static struct path *make_path(const struct operation *operation, const struct walk *walk)
{
    struct path *path = monitor_allocate(sizeof *path + walk->count * sizeof *path->steps);
    if (!path)
        return NULL;
    path->operation = operation;
    path->address = walk->address;
    path->count = walk->count;
    path->whole_stack = walk->finished;
    path->hash = hash_mix(walk->finished, walk->address);
    for (uint32_t i = 0; i < walk->count; i++) {
        path->steps[i] = walk->steps[i];
        path->hash = hash_mix(path->hash, path_address_in(walk->steps[i].word));
    }
    path->native_count = scripts_native_frames(path);
    return path;
}

static struct origin *origin_of(struct paths *paths, const struct operation *operation,
                                uint64_t address)
{
    struct table_key key = TABLE_KEY(operation, address, 0);
    struct origin *origin = table_find(&paths->origins, key);
    if (origin)
        return origin;
    // The caller may be a library that the agent has not seen yet, and the process may be killed.
    link_ask(MONITOR_REQUEST_MODULES, NULL);
    monitor_lock();
    origin = monitor_allocate(sizeof *origin);
    if (origin)
        origin->bare = make_path(operation, &(struct walk){.address = address});
    bool added = origin && origin->bare && table_insert(&paths->origins, key, origin);
    monitor_unlock();
    return added ? origin : NULL;
}

struct path *paths_bare(struct paths *paths, const struct operation *operation, uint64_t address)
{
    struct origin *origin = origin_of(paths, operation, address);
    return origin ? origin->bare : NULL;
}

struct path *paths_learn(struct paths *paths, struct table_key key,
                         const struct operation *operation, uint64_t address)
{
    struct origin *origin = origin_of(paths, operation, address);
    if (!origin)
        return NULL;
    if (!address || origin->path_count == MOST_PATHS)
        return origin->bare;
    struct walk walk = {
        .address = address,
        .most = origin->path_count++ < MOST_WHOLE_PATHS ? SITE_MOST_FRAMES : FRAMES_OF_SHORT_PATH,
    };
    // The unwinder may take the loader's lock, which must never come after the monitor's.
    _Unwind_Backtrace(take_frame, &walk);
    monitor_lock();
    struct path *path = make_path(operation, &walk);
    bool added = path && table_insert(&paths->known, key, path);
    monitor_unlock();
    return added ? path : origin->bare;
}
