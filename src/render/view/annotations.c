// What the reader can ask to see beside the source: more figures, and the instructions of a line.
// Only the files that the page holds have them, so a page without source has no code at all.
#include "base/cleanup.h"
#include "base/text.h"
#include "render/records.h"
#include "render/view/records.h"

enum {
    MOST_LINES = 20000,
    MOST_INSTRUCTIONS = 20000,
};

static bool is_offered(const struct label *label)
{
    return strstr(label->name, "_misses") || starts_with(label->name, "dram_") ||
           strcmp(label->name, "vector_flops_percent") == 0 ||
           (label->column && (column_is_shown(label->column, COLUMN_IN_PAGE_FUNCTIONS) ||
                              column_is_shown(label->column, COLUMN_IN_SOURCE)));
}

static label_list offered_figures(const struct analysis *analysis)
{
    label_list offered = {0};
    array_for_each (label, &analysis->labels.code_columns)
        if (is_offered(label))
            *array_push(&offered) = *label;
    array_for_each (label, &analysis->labels.code_counts) {
        bool is_new = is_offered(label) && !strstr(label->name, "_llc");
        array_for_each (other, &offered)
            is_new &= strcmp(other->name, label->name) != 0;
        if (is_new)
            *array_push(&offered) = *label;
    }
    return offered;
}

json_t *record_view_margins(const struct analysis *analysis)
{
    label_list offered = offered_figures(analysis);
    json_t *names = json_array();
    array_for_each (label, &offered)
        json_array_append_new(names, value_text(label->name));
    array_deinit(&offered);
    return names;
}

static json_t *record_figures(const struct code_row *row, const label_list *offered)
{
    const struct subject *subject = code_row_shown(row);
    json_t *readings = json_object();
    array_for_each (label, offered) {
        struct reading reading = subject_labelled(subject, label);
        if (reading_is_present(reading) && reading.value != 0)
            json_object_set_new(readings, label->name,
                                value_reading(reading, label, subject->analysis->translated));
    }
    return readings;
}

static void add_figures(const struct analysis *analysis, const json_t *by_path, json_t *cuts)
{
    label_list offered = offered_figures(analysis);
    size_t count = 0;
    array_for_each (row, &analysis->code.lines) {
        CLEANUP(value_cleanup)
        json_t *path = value_text(analysis->profile->files.items[row->file].path);
        const json_t *source = json_object_get(by_path, json_string_value(path));
        if (source && row->line && ++count <= MOST_LINES)
            json_array_append_new(json_object_get(source, "figures"),
                                  json_pack("{s:I, s:o}", "line", (json_int_t)row->line, "readings",
                                            record_figures(row, &offered)));
    }
    if (count > MOST_LINES)
        view_cut(cuts, "The margin's choices cover the first %d of %zu lines.", MOST_LINES, count);
    array_deinit(&offered);
}

struct instruction_sink {
    struct record_sink sink;
    const json_t *by_path;
    size_t count;
};

static void take_instruction(struct record_sink *base, const json_t *record)
{
    static const char *const keys[] = {"line",  "address", "text",   "executions",
                                       "taken", "partial", "samples"};
    struct instruction_sink *sink = (struct instruction_sink *)base;
    const json_t *source =
        json_object_get(sink->by_path, json_string_value(json_object_get(record, "file")));
    if (!source || json_is_null(json_object_get(record, "text")) ||
        ++sink->count > MOST_INSTRUCTIONS)
        return;
    json_t *row = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(row, keys[i], json_object_get(record, keys[i]));
    json_array_append_new(json_object_get(source, "instructions"), row);
}

void view_annotate_sources(const struct analysis *analysis, json_t *sources, json_t *cuts)
{
    if (!json_array_size(sources))
        return;
    CLEANUP(value_cleanup) json_t *by_path = json_object();
    for (size_t i = 0; i < json_array_size(sources); i++) {
        json_t *source = json_array_get(sources, i);
        value_set(source, "figures", json_array());
        value_set(source, "instructions", json_array());
        json_object_set(by_path, json_string_value(json_object_get(source, "path")), source);
    }
    add_figures(analysis, by_path, cuts);
    struct instruction_sink sink = {{take_instruction}, by_path, 0};
    records_of_instructions(analysis, &sink.sink);
    if (sink.count > MOST_INSTRUCTIONS)
        view_cut(cuts, "The page has %d of %zu instructions, of the busiest functions.",
                 MOST_INSTRUCTIONS, sink.count);
}
