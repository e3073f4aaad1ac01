// The source texts of the page.
#include "analysis/source.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "render/view/records.h"

enum {
    MOST_BYTES = 3 << 20
};

struct chooser {
    struct sources sources;
    json_t *unused; // the ids of the files that have a text, by path
    json_t *chosen;
    size_t bytes;
    size_t left_out;
};

static void choose(struct chooser *chooser, json_t *path)
{
    profile_id file =
        (profile_id)json_integer_value(json_object_get(chooser->unused, json_string_value(path)));
    if (!file)
        return;
    json_object_del(chooser->unused, json_string_value(path));
    if (chooser->bytes > MOST_BYTES) {
        chooser->left_out++;
        return;
    }
    chooser->bytes += chooser->sources.profile->files.items[file].size;
    json_t *lines = json_array();
    const char *text;
    for (unsigned line = 1; (text = sources_line(&chooser->sources, file, line)); line++)
        json_array_append_new(lines, value_text(text));
    json_array_append_new(chooser->chosen, json_pack("{s:O, s:o}", "path", path, "lines", lines));
}

// Whether `relative` could be the name that the compiler was given for the file at `path`.
static bool could_name(const char *relative, const char *path)
{
    while (starts_with(relative, "./") || starts_with(relative, "../"))
        relative = strchr(relative, '/') + 1;
    size_t length = strlen(path), own = strlen(relative);
    return length > own && path[length - own - 1] == '/' &&
           strcmp(path + length - own, relative) == 0;
}

// A region has its file from __FILE__, where the texts have theirs from the debug information.
// Of several that fit, the one that holds the region's function is meant.
static profile_id file_of_region(const struct profile *profile, const char *relative,
                                 const char *caller)
{
    profile_id found = 0;
    size_t count = 0;
    for (size_t id = 1; id < profile->files.count; id++)
        if (profile->files.items[id].text && could_name(relative, profile->files.items[id].path)) {
            found = (profile_id)id;
            count++;
        }
    if (count <= 1)
        return found;
    array_for_each (function, &profile->functions)
        if (caller && function->file && strcmp(function->name, caller) == 0 &&
            could_name(relative, profile->files.items[function->file].path))
            return function->file;
    return 0;
}

static void place_regions(const struct chooser *chooser, const json_t *regions)
{
    const struct profile *profile = chooser->sources.profile;
    for (size_t i = 0; i < json_array_size(regions); i++) {
        json_t *region = json_array_get(regions, i);
        const char *path = json_string_value(json_object_get(region, "file"));
        if (!path || *path == '/' || json_object_get(chooser->unused, path))
            continue;
        profile_id file =
            file_of_region(profile, path, json_string_value(json_object_get(region, "function")));
        if (file)
            value_set(region, "file", value_text(profile->files.items[file].path));
    }
}

json_t *record_view_sources(const struct profile *profile, const json_t *report, json_t *cuts)
{
    // In the order of their claim to room.
    static const char *const tables[] = {"findings", "regions",      "sites",    "lines",
                                         "loops",    "data_objects", "functions"};
    struct chooser chooser = {{.profile = profile}, json_object(), json_array(), 0, 0};
    for (size_t id = 1; id < profile->files.count; id++) {
        CLEANUP(value_cleanup) json_t *path = value_text(profile->files.items[id].path);
        if (profile->files.items[id].text)
            json_object_set_new(chooser.unused, json_string_value(path),
                                json_integer((json_int_t)id));
    }
    place_regions(&chooser, json_object_get(report, "regions"));
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const json_t *rows = json_object_get(report, tables[i]);
        for (size_t number = 0; number < json_array_size(rows); number++) {
            const json_t *row = json_array_get(rows, number);
            choose(&chooser, json_object_get(row, "file"));
            choose(&chooser, json_object_get(row, "cause_file"));
        }
    }
    if (chooser.left_out)
        view_cut(cuts, "Past %d MB of source, %zu files that matter least are left out.",
                 MOST_BYTES >> 20, chooser.left_out);
    sources_deinit(&chooser.sources);
    json_decref(chooser.unused);
    return chooser.chosen;
}
