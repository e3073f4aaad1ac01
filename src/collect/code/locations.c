#include "collect/code/locations.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/container.h"
#include "base/hash.h"
#include "base/python_paths.h"
#include "symbols/module_parts.h"
#include "symbols/python_provider.h"

static const char section[] = "symbols";

static profile_id file_id(struct profile_writer *writer, const char *path)
{
    return path ? profile_intern_file(writer, path) : 0;
}

static profile_id intern_function(struct profile_writer *writer, profile_id module,
                                  const struct code_frame *frame)
{
    const struct profile_function function = {
        .module = module,
        .name = frame->function,
        .file = file_id(writer, frame->file),
        .line = frame->first_line,
    };
    return profile_intern_function(writer, &function);
}

profile_id function_of_frame(struct profile_writer *writer, const struct module *module,
                             const struct code_frame *frame)
{
    return intern_function(writer, profile_intern_module(writer, module->path, module->build_id),
                           frame);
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

static profile_id intern_frames(struct profile_writer *writer, const struct module *module,
                                const struct code_place *place, size_t innermost, bool spinning)
{
    profile_id module_id = profile_intern_module(writer, module->path, module->build_id);
    profile_id location = 0;
    for (size_t i = place->count; i-- > innermost;) {
        const struct code_frame *frame = &place->frames[i];
        struct profile_location row = {
            .function = intern_function(writer, module_id, frame),
            .file = file_id(writer, frame->line_file),
            .line = frame->line,
            .inlined_at = location,
            .spinning = spinning && i == 0,
        };
        location = profile_intern_location(writer, &row);
    }
    return location;
}

profile_id location_of_place(struct profile_writer *writer, const struct module *module,
                             const struct code_place *place, bool spinning)
{
    return intern_frames(writer, module, place, 0, spinning);
}

profile_id location_of_frame(struct profile_writer *writer, const struct module *module,
                             const struct code_place *place, size_t frame)
{
    return intern_frames(writer, module, place, frame, false);
}

struct written_frame {
    struct profile_location row;
    profile_id id;
};

void location_writer_deinit(struct location_writer *locations)
{
    map_deinit(&locations->files);
    map_deinit(&locations->functions);
    array_deinit(&locations->last);
}

static profile_id known_file(struct location_writer *locations, const char *path)
{
    uint64_t *id = map_insert(&locations->files, (uintptr_t)path, NULL);
    if (!*id)
        *id = (uint64_t)file_id(locations->writer, path);
    return (profile_id)*id;
}

static profile_id known_function(struct location_writer *locations, const struct code_frame *frame)
{
    uint64_t key =
        hash_mix(hash_mix(hash_mix(0, (uintptr_t)frame->function), (uintptr_t)frame->file),
                 frame->first_line);
    uint64_t *id = map_insert(&locations->functions, key, NULL);
    if (!*id)
        *id = (uint64_t)intern_function(locations->writer, locations->module_id, frame);
    return (profile_id)*id;
}

static bool is_same_location(const struct profile_location *a, const struct profile_location *b)
{
    return a->function == b->function && a->file == b->file && a->line == b->line &&
           a->inlined_at == b->inlined_at && a->spinning == b->spinning;
}

profile_id location_writer_add(struct location_writer *locations, const struct code_place *place,
                               bool spinning)
{
    const struct module *module = locations->module;
    if (!locations->module_id)
        locations->module_id =
            profile_intern_module(locations->writer, module->path, module->build_id);
    while (locations->last.count < place->count)
        array_push(&locations->last);
    profile_id location = 0;
    struct written_frame *last = locations->last.items;
    for (size_t i = place->count; i-- > 0; last++) {
        const struct code_frame *frame = &place->frames[i];
        struct profile_location row = {
            .function = known_function(locations, frame),
            .file = known_file(locations, frame->line_file),
            .line = frame->line,
            .inlined_at = location,
            .spinning = spinning && i == 0,
        };
        if (!is_same_location(&row, &last->row))
            *last = (struct written_frame){row, profile_intern_location(locations->writer, &row)};
        location = last->id;
    }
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
