// A sample is judged by the native frames below its innermost Python frame. The libraries are often
// stripped, so their functions' names are of no use. What tells work on elements from the cost of a
// call is its shape: the first is in a loop that runs long, or at least all in a few functions,
// while the second is spread over hundreds.
#include "analysis/diagnosis/script_time.h"

#include <fnmatch.h>

#include "analysis/diagnosis/library_names.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/python_paths.h"

#define KERNEL_SHARE 0.15 // of a line's time, for a function to be taken as a loop over elements
#define COUNTED_KERNEL_SHARE 0.35 // the same where exact counts have shown no long loop
#define LEAST_MISS_SHARE 0.2      // of a strided access's executions
#define MOST_LINE_USE 0.45

enum {
    LONG_LOOP = 32, // iterations for each entry
};

// From the least telling to the most: a stack has the kind of its most telling frame.
enum native_kind {
    NATIVE_RUNTIME, // or no native frame at all
    NATIVE_OTHER,
    NATIVE_ARRAYS,
    NATIVE_TUNED, // a library that the script can do nothing to speed up
};

struct search {
    const struct analysis *analysis;
    enum native_kind *of_modules;
    script_time_list times;
    struct map time_by_line;   // one more than its index
    struct map ns_by_function; // by that number and the function
    struct map ns_by_package;  // by that number and a package's Python function
};

static bool is_of_array_library(const char *path)
{
    return fnmatch("*/@(numpy|scipy|pandas|torch|jaxlib)/*", path, FNM_EXTMATCH) == 0 ||
           starts_with(path, "<__array_function__");
}

static enum native_kind kind_of_module(const char *path)
{
    enum library_module library = library_module_at(path);
    if (fnmatch("*@(blas|lapack|mkl|libblis|fft|dnnl)*", path_file_name(path), FNM_EXTMATCH) == 0)
        return NATIVE_TUNED;
    if (is_of_array_library(path))
        return NATIVE_ARRAYS;
    // Python's own extension modules, such as math, are as good as a part of the interpreter.
    return library == LIBRARY_RUNTIME || library == LIBRARY_FATHOM || strstr(path, "/lib-dynload/")
               ? NATIVE_RUNTIME
               : NATIVE_OTHER;
}

static enum native_kind kind_of_context(const struct search *search, profile_id context)
{
    const struct profile *profile = search->analysis->profile;
    enum native_kind kind = NATIVE_RUNTIME;
    for (profile_id frame = search->analysis->scripts.frames[context]; context != frame;
         context = profile->contexts.items[context].parent) {
        profile_id module = module_of_location(profile, profile->contexts.items[context].location);
        kind = MAX_OF(kind, search->of_modules[module]);
    }
    return kind;
}

static struct script_time *time_of(struct search *search, const struct script_line *line)
{
    uint64_t *number = map_insert(&search->time_by_line, (uintptr_t)line, NULL);
    if (!*number) {
        array_push(&search->times)->line = line;
        *number = search->times.count;
    }
    return &search->times.items[*number - 1];
}

static uint64_t key_of(const struct search *search, const struct script_time *time,
                       profile_id function)
{
    return (uint64_t)(time - search->times.items) << 32 | (uint64_t)function;
}

static uint64_t *function_ns(struct search *search, const struct script_time *time,
                             profile_id context)
{
    const struct profile *profile = search->analysis->profile;
    profile_id function = outermost_function(profile, profile->contexts.items[context].location);
    return map_insert(&search->ns_by_function, key_of(search, time, function), NULL);
}

static bool wastes_lines(const struct access *access)
{
    return access->pattern == PATTERN_STRIDED && access->line_use >= 0 &&
           access->line_use <= MOST_LINE_USE &&
           subject_value(&access->row.subject, "l1d_misses") >=
               LEAST_MISS_SHARE * access->seen->executions;
}

// Of the context's loop, or of its function outside loops.
static const struct access *strided_access_at(const struct analysis *analysis, profile_id context)
{
    const struct profile *profile = analysis->profile;
    profile_id function = outermost_function(profile, profile->contexts.items[context].location);
    array_for_each (access, &analysis->accesses.all) {
        if ((*access)->version == analysis->loops.of_contexts[context] &&
            outermost_function(profile, (*access)->seen->location) == function &&
            wastes_lines(*access))
            return *access;
    }
    return NULL;
}

static bool is_bulk(struct search *search, const struct script_time *time, profile_id context)
{
    const struct loop_version *version = search->analysis->loops.of_contexts[context];
    if (version && version->compiled->is_counted &&
        version->compiled->iterations >= LONG_LOOP * version->compiled->entries)
        return true;
    double share = search->analysis->code.has_exact_counts ? COUNTED_KERNEL_SHARE : KERNEL_SHARE;
    return seconds_from_ns(*function_ns(search, time, context)) >= share * time->whole;
}

static void add_array_time(struct search *search, struct script_time *time, profile_id context,
                           double seconds)
{
    time->arrays += seconds;
    if (!is_bulk(search, time, context))
        return;
    time->bulk += seconds;
    const struct access *access = strided_access_at(search->analysis, context);
    time->strided += access ? seconds : 0;
    if (access && (!time->stride || access->row.weight > time->stride->row.weight))
        time->stride = access;
}

static void add_interpreter_time(const struct search *search, struct script_time *time,
                                 profile_id context, double seconds)
{
    const struct profile *profile = search->analysis->profile;
    profile_id frame = search->analysis->scripts.frames[context];
    const struct profile_location *at =
        &profile->locations.items[profile->contexts.items[frame].location];
    time->interpreter += seconds;
    time->bytecode += frame == context && profile->contexts.items[frame].address ? seconds : 0;
    time->in_packages += at->file != time->line->file ? seconds : 0;
}

static uint64_t *package_ns(struct search *search, const struct script_time *time,
                            profile_id function)
{
    return map_insert(&search->ns_by_package, key_of(search, time, function), NULL);
}

// An array library's own Python functions are mostly thin wrappers, so their time goes to the
// function of another package that called them, if there is one.
static void add_package_time(struct search *search, struct script_time *time, profile_id context,
                             uint64_t ns)
{
    const struct profile *profile = search->analysis->profile;
    const profile_id *frames = search->analysis->scripts.frames;
    profile_id function = 0;
    for (profile_id frame = frames[context]; frame;
         frame = frames[profile->contexts.items[frame].parent]) {
        const struct profile_location *at =
            &profile->locations.items[profile->contexts.items[frame].location];
        if (at->file == time->line->file)
            break;
        function = function ?: at->function;
        if (!is_of_array_library(profile->files.items[at->file].path ?: "")) {
            function = at->function;
            time->for_packages += seconds_from_ns(ns);
            break;
        }
    }
    if (!function)
        return;
    uint64_t sum = *package_ns(search, time, function) += ns;
    if (!time->package || sum > *package_ns(search, time, time->package))
        time->package = function;
}

static void add_context(struct search *search, profile_id context, uint64_t ns, bool is_first_pass)
{
    struct script_time *time = time_of(search, search->analysis->scripts.of_contexts[context]);
    enum native_kind kind = kind_of_context(search, context);
    if (is_first_pass) {
        uint64_t *sum = function_ns(search, time, context);
        uint64_t least = (uint64_t)(KERNEL_SHARE * (double)time->line->figures.times.cpu_ns);
        time->kernels += kind == NATIVE_ARRAYS && *sum <= least && *sum + ns > least;
        *sum += ns;
        time->whole += seconds_from_ns(ns);
        if (kind != NATIVE_TUNED)
            add_package_time(search, time, context, ns);
    } else if (kind == NATIVE_ARRAYS) {
        add_array_time(search, time, context, seconds_from_ns(ns));
    } else if (kind == NATIVE_RUNTIME) {
        add_interpreter_time(search, time, context, seconds_from_ns(ns));
    }
}

script_time_list script_times_find(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP_FREE enum native_kind *of_modules =
        memory_zeroed(profile->modules.count, sizeof *of_modules);
    CLEANUP_FREE uint64_t *ns = memory_zeroed(profile->contexts.count, sizeof *ns);
    for (size_t id = 1; id < profile->modules.count; id++)
        of_modules[id] = kind_of_module(profile->modules.items[id].path);
    array_for_each (row, &profile->times) {
        struct times times = times_of_row(profile, row);
        ns[row->context] += times_work_ns(&times);
    }
    struct search search = {.analysis = analysis, .of_modules = of_modules};
    // The second pass needs each function's time on each line.
    for (int pass = 0; pass < 2; pass++) {
        for (profile_id id = 1; (size_t)id < profile->contexts.count; id++) {
            const struct script_line *line = analysis->scripts.of_contexts[id];
            if (ns[id] && line && line->kind == SCRIPT_OWN_LINE)
                add_context(&search, id, ns[id], pass == 0);
        }
    }
    map_deinit(&search.time_by_line);
    map_deinit(&search.ns_by_function);
    map_deinit(&search.ns_by_package);
    return search.times;
}
