#include "analysis/own_frames.h"

#include <fnmatch.h>

#include "analysis/diagnosis/library_names.h"

enum module_kind {
    KIND_UNKNOWN,
    KIND_FATHOM,
    KIND_HELPER, // fathom calls it for its own work
    KIND_OTHER,
};

void own_frames_init(struct own_frames *own, const struct profile *profile)
{
    *own = (struct own_frames){profile, memory_zeroed(profile->modules.count, 1)};
}

void own_frames_deinit(struct own_frames *own)
{
    free(own->kinds);
}

static enum module_kind kind_of(struct own_frames *own, profile_id location)
{
    profile_id module = module_of_location(own->profile, location);
    if (own->kinds[module] == KIND_UNKNOWN) {
        const char *path = own->profile->modules.items[module].path ?: "";
        bool helps = fnmatch("@(libc[.-]*|libgcc_s*|ld-linux*|\\[vdso\\])", basename(path),
                             FNM_EXTMATCH) == 0;
        own->kinds[module] = library_module_at(path) == LIBRARY_FATHOM ? KIND_FATHOM
                             : helps                                   ? KIND_HELPER
                                                                       : KIND_OTHER;
    }
    return own->kinds[module];
}

static const char *name_at(const struct profile *profile, profile_id location)
{
    return profile->functions.items[profile->locations.items[location].function].name ?: "";
}

// A wrapper has the name that the program called, which the runtime's own frames may lack. A
// parallel region needs none, since its body has a name.
static bool is_wrapper(const char *name)
{
    return fnmatch("@(@(MPI|MPIX|omp|shmem|fathom)_*|GOMP_!(parallel*))", name, FNM_EXTMATCH) == 0;
}

void own_frames_drop(struct own_frames *own, location_list *stack)
{
    size_t kept = 0;
    bool passes_on = false; // the innermost frame so far that is not fathom's is the program's
    const char *callee = "";
    for (size_t i = 0; i < stack->count; i++) {
        profile_id location = stack->items[i];
        const char *name = name_at(own->profile, location);
        enum module_kind kind = kind_of(own, location);
        if (kind != KIND_FATHOM) {
            passes_on = kind == KIND_OTHER;
            callee = name;
        } else if (strcmp(name, callee) == 0 || (passes_on && !is_wrapper(name))) {
            continue;
        }
        stack->items[kept++] = location;
    }
    stack->count = kept;
}
