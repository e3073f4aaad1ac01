#include "analysis/parallel/helper_threads.h"

#include <fnmatch.h>

#include "analysis/diagnosis/library_names.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "catalog/wait_rules.h"

// Whose code a module is, or on whose behalf a stack or thread runs.
enum owner {
    OWNER_NONE, // the C library and fathom start every thread
    OWNER_RUNTIME,
    OWNER_LIBRARY,
    OWNER_PROGRAM,
};

static enum owner *owners_of_modules(const struct profile *profile)
{
    CLEANUP(map_deinit) struct map programs = {0};
    for (size_t id = 1; id < profile->processes.count; id++)
        map_insert(&programs, map_key_of_text(basename(profile->processes.items[id].program)),
                   NULL);
    CLEANUP(wait_rules_deinit) struct wait_rules rules = {0};
    enum owner *owners = memory_zeroed(profile->modules.count, sizeof *owners);
    for (size_t id = 1; id < profile->modules.count; id++) {
        const char *path = profile->modules.items[id].path, *name = basename(path);
        if (map_find(&programs, map_key_of_text(name)))
            owners[id] = OWNER_PROGRAM;
        else if (wait_rules_role(&rules, SUBJECT_MODULE, name) == ROLE_RUNTIME)
            owners[id] = OWNER_RUNTIME;
        else if (library_module_at(path) != LIBRARY_FATHOM &&
                 fnmatch("@(libc[.-]*|libpthread[.-]*|\\[unknown\\])", name, FNM_EXTMATCH) != 0)
            owners[id] = OWNER_LIBRARY;
    }
    return owners;
}

bool *helper_threads_find(const struct profile *profile)
{
    CLEANUP_FREE enum owner *modules = owners_of_modules(profile);
    CLEANUP_FREE enum owner *contexts = memory_zeroed(profile->contexts.count, sizeof *contexts);
    for (size_t id = 1; id < profile->contexts.count; id++) {
        const struct profile_context *context = &profile->contexts.items[id];
        enum owner own = modules[module_of_location(profile, context->location)];
        enum owner outer = contexts[context->parent];
        contexts[id] = own == OWNER_PROGRAM || outer == OWNER_NONE ? own : outer;
    }
    CLEANUP_FREE enum owner *threads = memory_zeroed(profile->threads.count, sizeof *threads);
    array_for_each (time, &profile->times)
        threads[time->thread] = MAX_OF(threads[time->thread], contexts[time->context]);
    bool *helpers = memory_zeroed(profile->threads.count, sizeof *helpers);
    for (size_t id = 1; id < profile->threads.count; id++)
        helpers[id] = threads[id] == OWNER_RUNTIME;
    return helpers;
}
