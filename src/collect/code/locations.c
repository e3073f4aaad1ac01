#include "collect/code/locations.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/container.h"
#include "base/hash.h"
#include "base/python_paths.h"
#include "symbols/module_parts.h"
#include "symbols/python_provider.h"

static const char section[] = "symbols";

// Texts last as long as their modules, so their addresses can stand for them. That spares hashing
// the same long names and paths for each of a function's lines.
static uint64_t key_of_function(const struct module *module, const struct code_frame *frame)
{
    uint64_t key = hash_mix(hash_mix(0, (uintptr_t)module), (uintptr_t)frame->function);
    return hash_mix(hash_mix(key, (uintptr_t)frame->file), frame->first_line);
}

static profile_id file_id(struct profile_writer *writer, const char *path)
{
    if (!path)
        return 0;
    uint64_t *id = profile_remembered_id(writer, PROFILE_TABLE_file, (uintptr_t)path);
    if (!*id)
        *id = (uint64_t)profile_intern_file(writer, path);
    return (profile_id)*id;
}

static profile_id module_id(struct profile_writer *writer, const struct module *module)
{
    uint64_t *id = profile_remembered_id(writer, PROFILE_TABLE_module, (uintptr_t)module);
    if (!*id)
        *id = (uint64_t)profile_intern_module(writer, module->path, module->build_id);
    return (profile_id)*id;
}

profile_id function_of_frame(struct profile_writer *writer, const struct module *module,
                             const struct code_frame *frame)
{
    uint64_t *id =
        profile_remembered_id(writer, PROFILE_TABLE_function, key_of_function(module, frame));
    if (!*id) {
        const struct profile_function function = {
            .module = module_id(writer, module),
            .name = frame->function,
            .file = file_id(writer, frame->file),
            .line = frame->first_line,
        };
        *id = (uint64_t)profile_intern_function(writer, &function);
    }
    return (profile_id)*id;
}

bool frame_is_users(const struct module *module, const struct code_frame *frame)
{
    const char *file = frame->line_file ?: "", *path = module_path(module);
    if (module_is_python(module))
        return !python_path_is_installed(file);
    return !module_is_systems(module) && !module_is_fathoms(module) &&
           !python_path_is_installed(path) && !python_path_is_interpreter(path) &&
           fnmatch("/usr/@(include|lib)/*", file, FNM_EXTMATCH) != 0;
}

// Fills in where the row is, and interns it.
static profile_id intern_frame(struct profile_writer *writer, const struct module *module,
                               const struct code_place *place, size_t index,
                               struct profile_location *row)
{
    const struct code_frame *frame = &place->frames[index];
    if (index + 1 < place->count)
        row->inlined_at = location_of_frame(writer, module, place, index + 1);
    row->function = function_of_frame(writer, module, frame);
    row->file = file_id(writer, frame->line_file);
    row->line = frame->line;
    return profile_intern_location(writer, row);
}

// All lines of an inlined call share its chain of callers, so that is remembered as a whole.
profile_id location_of_frame(struct profile_writer *writer, const struct module *module,
                             const struct code_place *place, size_t frame)
{
    uint64_t key = 0;
    for (const struct code_frame *at = &place->frames[frame]; at < place->frames + place->count;
         at++)
        key =
            hash_mix(key, hash_mix(hash_mix(key_of_function(module, at), (uintptr_t)at->line_file),
                                   at->line));
    profile_id id = (profile_id)*profile_remembered_id(writer, PROFILE_TABLE_location, key);
    if (!id) {
        id = intern_frame(writer, module, place, frame, &(struct profile_location){0});
        *profile_remembered_id(writer, PROFILE_TABLE_location, key) = (uint64_t)id;
    }
    return id;
}

profile_id location_of_place(struct profile_writer *writer, const struct module *module,
                             const struct code_place *place, bool spinning)
{
    return intern_frame(writer, module, place, 0, &(struct profile_location){.spinning = spinning});
}

profile_id location_with_counts(struct profile_writer *writer, const struct module *module,
                                const struct code_place *place, bool spinning,
                                const struct exact_counts *counts)
{
    struct profile_location row = {.spinning = spinning};
    struct exact_counts rest = *counts;
#define MOVE_TO_ROW(constant, name)       \
    row.name = rest.of[EXACT_##constant]; \
    rest.of[EXACT_##constant] = 0;
    PROFILE_COMMON_COUNTS(MOVE_TO_ROW)
#undef MOVE_TO_ROW
    profile_id location = intern_frame(writer, module, place, 0, &row);
    for (enum exact_quantity quantity = 0; quantity < EXACT_QUANTITY_COUNT; quantity++)
        if (rest.of[quantity])
            profile_add_location_count(
                writer, location, 0,
                &(struct profile_count){.quantity = exact_quantity_name(quantity),
                                        .value = rest.of[quantity],
                                        .source = "exact"});
    return location;
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

struct source_file locations_read_source(const struct module *module,
                                         const struct source_choice *choice, const char *path)
{
    CLEANUP_FREE char *moved = source_choice_moved(choice, path);
    if (!moved && module_is_python(module))
        return python_module_source(module, path);
    // A relative path is relative to a build folder that nothing records.
    if (!moved && path[0] != '/')
        return (struct source_file){0};
    struct source_file file =
        moved ? source_file_read(moved) : container_read_source(module->container, path);
    // A container must not be able to have the host's files copied to the profile.
    if (!moved && module->container && !file.text && !file.problem && !is_system_header(path))
        file.problem = "it is not in the container; `--source-map DIR=DIR` allows the host's copy";
    // Copying a tree changes its times.
    if (!file.text || moved || !is_later(file.changed, module->built))
        return file;
    free(file.text);
    return (struct source_file){.problem =
                                    "it changed after the build, so its lines may have moved"};
}

// Gives the reason if a source that is there cannot be used.
static const char *write_source(struct profile_writer *writer, const struct module *module,
                                const struct source_choice *choice, const char *path)
{
    struct source_file file = locations_read_source(module, choice, path);
    if (file.text)
        profile_set_file_text(writer, profile_intern_file(writer, path), file.text, file.size);
    free(file.text);
    return file.problem;
}

static void write_sources(struct profile_writer *writer, const struct module *module,
                          const struct source_choice *choice, struct map *done)
{
    CLEANUP(map_deinit) struct map seen = {0}; // by address, which is cheaper than by text
    array_for_each (known, &module->places.known) {
        for (size_t i = 0; i < known->place->count; i++) {
            const char *path = known->place->frames[i].line_file;
            bool added = false;
            if (path)
                map_insert(&seen, (uintptr_t)path, &added);
            if (added)
                map_insert(done, (uint64_t)profile_intern_file(writer, path), &added);
            const char *reason = added ? write_source(writer, module, choice, path) : NULL;
            if (reason)
                profile_add_setting(writer, 0, section, path, reason);
        }
    }
}

static void write_module(struct profile_writer *writer, struct module *module,
                         const struct source_choice *choice, struct map *done)
{
    const char *problem = module_problem(module);
    const char *reason =
        module_is_python(module) ? NULL : problem ?: module_gap(module) ?: module_why_no_lines(module);
    if (reason)
        profile_add_setting(writer, 0, section, module->path, reason);
    if (problem && module->path[0] != '[') {
        CLEANUP_FREE char *message = text_format("%s lacks names: %s", module->path, problem);
        profile_add_note(writer, 0, PROFILE_NOTE_WARNING, message, NULL);
    }
    if (!choice->left_out && !module_is_fathoms(module))
        write_sources(writer, module, choice, done);
}

void locations_finish(struct profile_writer *writer, const struct symbolizer *symbolizer,
                      const struct source_choice *choice)
{
    CLEANUP(map_deinit) struct map done = {0};
    struct module *module = NULL;
    for (size_t i = 0; (module = symbolizer_known_module(symbolizer, i)); i++)
        if (module->places.known.count)
            write_module(writer, module, choice, &done);
    if (symbolizer_problem(symbolizer)) {
        CLEANUP_FREE char *message =
            text_format("busy-waiting may be shown as work: %s", symbolizer_problem(symbolizer));
        profile_add_note(writer, 0, PROFILE_NOTE_WARNING, message, NULL);
    }
}
