#include "collect/objects/origin.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/python_paths.h"
#include "collect/code/locations.h"
#include "collect/objects/assignee.h"
#include "symbols/python_provider.h"

// Libraries and functions that only allocate for their callers.
static const char *const passing_libraries =
    "lib@(c|stdc++|c++|c++abi|gfortran|ifcore*|flang*).so*";
static const char *const library_functions =
    "@(std|__gnu_cxx|boost|Eigen|Kokkos|thrust|alloc|core)::*|operator new*|_gfortran*|_Fortran*|"
    "?(__)?(libc_)@(mmap?(64)|?(_)sysmalloc*)";
static const char *const wrapping_functions =
    "*@([mMcC]alloc|[rR]ealloc|memalign|[aA]ligned?(_)[aA]lloc)|?(*::)[aA]llocate|xstrdup";

enum standing {
    PASSES_ON,
    WRAPS,      // a function such as `xmalloc`, which all of a program's allocations go through
    IS_SYSTEMS, // other code that came with the system
    IS_USERS,
};

static bool matches(const char *patterns, const char *name)
{
    CLEANUP_FREE char *pattern = text_format("@(%s)", patterns);
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static enum standing standing_of(const struct module *module, const struct code_frame *frame)
{
    if (module_is_python(module))
        return IS_USERS;
    CLEANUP_FREE char *bare =
        text_format("%.*s", (int)strcspn(frame->function, "<"), frame->function);
    const char *file = frame->line_file ?: "";
    if (matches(passing_libraries, basename(module_path(module))) ||
        matches(library_functions, bare) || strstr(file, "/include/c++/"))
        return PASSES_ON;
    if (matches(wrapping_functions, bare))
        return WRAPS;
    return frame_is_users(module, frame) ? IS_USERS : IS_SYSTEMS;
}

// A stack may have no frame of the user's at all, so the innermost frame of the best standing is
// taken.
struct data_origin origin_of(const struct tallied_object *object)
{
    struct data_origin origin = {0};
    enum standing best = PASSES_ON;
    bool has_script =
        object->frame_count && module_is_python(object->frames[object->frame_count - 1].module);
    for (const struct data_frame *at = object->frames; at < object->frames + object->frame_count;
         at++) {
        const struct code_place *place = module_place(at->module, at->offset);
        for (const struct code_frame *frame = place->frames; frame < place->frames + place->count;
             frame++) {
            enum standing standing = standing_of(at->module, frame);
            // A line of the script says more than the name of a library's function.
            if (has_script && !frame->line)
                standing = MIN_OF(standing, IS_SYSTEMS);
            if (!origin.frame || standing > best) {
                origin = (struct data_origin){.module = at->module, .frame = frame};
                best = standing;
            } else if (standing == IS_USERS && frame->line &&
                       strcmp(frame->function, origin.frame->function) != 0) {
                origin.caller = frame;
                origin.caller_module = at->module;
                return origin;
            }
        }
    }
    return origin;
}

static struct assignee assignee_in(const struct module *module, const struct code_frame *frame,
                                   const struct source_choice *sources, const char *callee)
{
    CLEANUP_FREE char *text = frame && frame->line && frame->line_file && !sources->left_out
                                  ? locations_read_source(module, sources, frame->line_file).text
                                  : NULL;
    struct assignee assignee = {0};
    if (text && module_is_python(module))
        assignee_read_python(&assignee, text, frame->line);
    else if (text)
        assignee = assignee_find(frame->line_file, text, frame->line, callee);
    return assignee;
}

// The caller's name for memory that a function returns says more than that function's own.
char *origin_variable(const struct data_origin *origin, const struct source_choice *sources)
{
    struct assignee own = assignee_in(origin->module, origin->frame, sources, NULL);
    if (!own.is_returned)
        return own.names;
    const char *function = origin->frame->function;
    CLEANUP_FREE char *bare = text_format("%.*s", (int)strcspn(function, "<("), function);
    const char *colon = strrchr(bare, ':');
    struct assignee callers =
        assignee_in(origin->caller_module, origin->caller, sources, colon ? colon + 1 : bare);
    if (!callers.names)
        return own.names;
    free(own.names);
    return callers.names;
}
