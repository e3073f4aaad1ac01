// The source texts of the page.
#include "analysis/source.h"
#include "base/cleanup.h"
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

json_t *record_view_sources(const struct profile *profile, const json_t *report, json_t *cuts)
{
    // In the order of their claim to room.
    static const char *const tables[] = {"findings", "regions", "sites", "lines", "functions"};
    struct chooser chooser = {{.profile = profile}, json_object(), json_array(), 0, 0};
    for (size_t id = 1; id < profile->files.count; id++) {
        CLEANUP(value_cleanup) json_t *path = value_text(profile->files.items[id].path);
        if (profile->files.items[id].text)
            json_object_set_new(chooser.unused, json_string_value(path),
                                json_integer((json_int_t)id));
    }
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
