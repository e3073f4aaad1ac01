#include "collect/sites/callers.h"

#include "base/cleanup.h"
#include "base/python_paths.h"
#include "base/system_paths.h"
#include "collect/code/locations.h"
#include "symbols/python_provider.h"

enum {
    LONGEST_READING_NS = 200000000
};

void callers_deinit(struct callers *callers)
{
    wrappers_deinit(&callers->wrappers);
    map_deinit(&callers->wrapper_depth);
}

struct module **callers_modules(const struct callers *callers, const struct kept_sites *kept)
{
    struct module **modules = memory_zeroed(kept->modules.count + 1, sizeof(struct module *));
    for (size_t i = 0; i < kept->modules.count; i++) {
        const struct reader_module *mapped = &kept->modules.items[i];
        modules[i] = symbolizer_module(callers->symbolizer, mapped->path, mapped->build_id,
                                       mapped->build_id_size, mapped->mapped_ns);
    }
    return modules;
}

static struct module *module_of(struct module *const *modules, const struct kept_frame *frame)
{
    return frame->module == LEDGER_NONE ? NULL : modules[frame->module];
}

static bool is_wrapper_library(struct callers *callers, const struct module *module)
{
    return wrappers_match(&callers->wrappers, basename(module_path(module)));
}

static bool is_system_library(const struct module *module)
{
    return path_is_systems_shared_library(module_path(module));
}

// The system's libraries can be slow to read, so they get lines only if they make calls themselves.
void callers_want_lines(struct callers *callers, const struct kept_sites *kept)
{
    CLEANUP_FREE struct module **modules = callers_modules(callers, kept);
    CLEANUP_FREE bool *wraps = memory_zeroed(kept->modules.count + 1, sizeof *wraps);
    CLEANUP_FREE bool *calls = memory_zeroed(kept->modules.count + 1, sizeof *calls);
    for (size_t i = 0; i < kept->modules.count; i++)
        wraps[i] = is_wrapper_library(callers, modules[i]);
    array_for_each (site, &kept->sites) {
        array_for_each (frame, &site->frames) {
            if (frame->module != LEDGER_NONE && !wraps[frame->module]) {
                calls[frame->module] = true;
                break;
            }
        }
    }
    for (size_t i = 0; i < kept->modules.count; i++) {
        if (!is_system_library(modules[i]) ||
            (calls[i] && module_lines_cost_ns(modules[i]) < LONGEST_READING_NS))
            module_want_lines(modules[i]);
    }
}

static profile_id location_without_code(struct profile_writer *writer, const char *name,
                                        const char *file, uint32_t line)
{
    const struct profile_function function = {
        .module = profile_intern_module(writer, "[unknown]", NULL),
        .name = name,
    };
    const struct profile_location location = {
        .function = profile_intern_function(writer, &function),
        .file = file ? profile_intern_file(writer, file) : 0,
        .line = line,
    };
    return profile_intern_location(writer, &location);
}

// `skipped` inner frames of the place are left out.
static profile_id location_of(struct callers *callers, struct module *module, uint64_t offset,
                              uint32_t skipped)
{
    if (!module)
        return location_without_code(callers->writer, "[unknown]", NULL, 0);
    return location_of_frame(callers->writer, module, module_place(module, offset), skipped);
}

// Whether all of the frame is wrappers. If not, `*depth` functions that were inlined in it are.
static bool is_wrapper(struct callers *callers, struct module *module, uint64_t offset,
                       uint32_t *depth)
{
    *depth = 0;
    if (!module)
        return false;
    const struct code_place *place = module_place(module, offset);
    bool added;
    uint64_t *known = map_insert(&callers->wrapper_depth, (uintptr_t)place, &added);
    if (added && is_wrapper_library(callers, module))
        *known = place->count;
    while (added && *known < place->count &&
           wrappers_match(&callers->wrappers, place->frames[*known].function))
        ++*known;
    if (*known == place->count)
        return true;
    *depth = (uint32_t)*known;
    return false;
}

struct caller {
    struct module *module; // or NULL
    uint64_t offset;
    bool is_in_package; // it is Python's, and not the user's own
};

typedef ARRAY(struct caller) caller_list;

// The innermost first.
static caller_list callers_of(const struct callers *callers, struct module *const *modules,
                              const struct kept_site *site, uint64_t image_start_ns)
{
    caller_list list = {0};
    array_for_each (frame, &site->frames)
        *array_push(&list) = (struct caller){module_of(modules, frame), frame->offset, false};
    const struct python_stack *python = kept_site_python(site);
    struct module *module = python ? python_module(callers->symbolizer) : NULL;
    for (const struct python_frame *frame = NULL;
         python && (frame = python_stack_next(python, frame));) {
        struct python_place place = python_place_of(python, frame);
        *array_push(&list) =
            (struct caller){module, python_module_offset(module, place, false, image_start_ns),
                            python_path_is_installed(place.file)};
    }
    return list;
}

// Packages pass calls on as wrappers do, unless the stack has no line of the user's at all.
static size_t depth_of_call(struct callers *callers, const caller_list *list,
                            uint32_t *inlined_wrappers)
{
    size_t fallback = list->count - 1;
    for (size_t depth = 0; depth < list->count; depth++) {
        const struct caller *caller = &list->items[depth];
        if (is_wrapper(callers, caller->module, caller->offset, inlined_wrappers))
            continue;
        if (!caller->is_in_package)
            return depth;
        fallback = MIN_OF(fallback, depth);
    }
    return fallback;
}

struct call_place callers_place(struct callers *callers, struct module *const *modules,
                                const struct kept_site *site, uint64_t image_start_ns)
{
    struct profile_writer *writer = callers->writer;
    struct call_place place = {0};
    if (site->file[0])
        place.location = location_without_code(writer, "[unknown]", site->file, site->figures.line);
    caller_list list = callers_of(callers, modules, site, image_start_ns);
    if (!list.count)
        return place;
    uint32_t inlined_wrappers = 0;
    size_t call = depth_of_call(callers, &list, &inlined_wrappers);
    if (!site->figures.whole_stack)
        place.context = profile_intern_context(
            writer, 0, location_without_code(writer, "[unknown callers]", NULL, 0), 0);
    for (size_t i = list.count; i-- > call;) {
        place.location = location_of(callers, list.items[i].module, list.items[i].offset,
                                     i == call ? inlined_wrappers : 0);
        place.context = profile_intern_context(writer, place.context, place.location, 0);
    }
    array_deinit(&list);
    return place;
}
