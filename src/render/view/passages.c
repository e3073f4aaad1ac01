// The sections of the text report are run here with a sink in place of a file. So the page has
// every remark of theirs, and every table that it does not draw itself, in the report's own words.
// A passage is a heading with the paragraphs and the table under it.
#include <fnmatch.h>

#include "base/cleanup.h"
#include "render/grid.h"
#include "render/parallel/sections.h"
#include "render/placement.h"
#include "render/roofline.h"
#include "render/sections.h"
#include "render/view/records.h"

enum {
    MOST_ROWS = 100,
    MOST_THREAD_TREES = 64,
};

struct passage_sink {
    struct page_sink sink;
    const char *topic;
    json_t *passages;
};

static json_t *last_passage(struct page_sink *base)
{
    const json_t *passages = ((struct passage_sink *)base)->passages;
    return json_array_get(passages, json_array_size(passages) - 1);
}

static void take_heading(struct page_sink *base, const char *title, const char *remark)
{
    struct passage_sink *sink = (struct passage_sink *)base;
    json_array_append_new(sink->passages,
                          json_pack("{s:s, s:o, s:o, s:[], s:n, s:i}", "topic", sink->topic,
                                    "title", value_text(title), "remark", value_text(remark),
                                    "paragraphs", "table", "rest", 0));
}

static void take_paragraph(struct page_sink *sink, const char *text)
{
    json_array_append_new(json_object_get(last_passage(sink), "paragraphs"), value_text(text));
}

// A column with no cell is left out.
static void take_table(struct page_sink *sink, const struct grid *grid)
{
    json_t *columns = json_array();
    for (size_t i = 0; i < grid->column_count; i++) {
        CLEANUP(value_cleanup) json_t *cells = json_array();
        bool has_any = false;
        for (size_t at = i; at < grid->cells.count; at += grid->column_count) {
            // The report's bars are rows of characters.
            const char *cell = grid->cells.items[at];
            has_any |= cell[strspn(cell, "#")] != '\0';
            json_array_append_new(cells, value_text(cell));
        }
        if (has_any)
            json_array_append_new(columns,
                                  json_pack("{s:o, s:b, s:O}", "heading",
                                            value_text(grid->columns[i].heading), "is_text",
                                            grid->columns[i].left, "cells", cells));
    }
    value_set(last_passage(sink), "table", columns);
}

static void take_rest(struct page_sink *sink, size_t count)
{
    value_set(last_passage(sink), "rest", json_integer((json_int_t)count));
}

static void overview(struct page *page, const struct analysis *analysis, size_t rows)
{
    section_headline(page, analysis);
    section_efficiencies(page, analysis);
    section_chosen_figures(page, analysis, rows);
    section_limits(page, analysis, true);
    section_chosen_absences(page, analysis, rows);
}

static void thread_trees(struct page *page, const struct analysis *analysis, size_t rows)
{
    size_t count = analysis->profile->threads.count - 1;
    if (count > 1 && count <= MOST_THREAD_TREES && !analysis_why_no_times(analysis))
        section_thread_trees(page, analysis, rows);
}

// A topic is named after the option of `fathom report` that prints it.
static const struct topic {
    const char *name;
    void (*section)(struct page *page, const struct analysis *analysis, size_t rows);
    const char *drawn; // a pattern for the titles of the tables that the page draws itself
} topics[] = {
    {"notes", section_notes, ""},
    {"overview", overview, "*"},
    {"regions", section_regions, ""},
    {"flat", section_flat_profile, "Functions"},
    {"operations", section_operations, "!(Time by class)"},
    {"loops", section_loops, ""},
    {"threads", thread_trees, ""},
    {"source", section_source, "*"},
    {"matrix", section_matrix, "Bytes between ranks"},
    {"roofline", section_roofline, "*"},
    {"memory", section_memory, "*whole machine*"},
    {"processes", section_processes, ""},
    {"placement", section_placement, ""},
    {"settings", section_settings, ""},
};

// What is left of a passage may be nothing.
static void keep_undrawn(json_t *kept, json_t *passage, const struct topic *topic)
{
    const char *title = json_string_value(json_object_get(passage, "title"));
    if (fnmatch(topic->drawn, title, FNM_EXTMATCH) == 0)
        value_set(passage, "table", json_null());
    if (json_array_size(json_object_get(passage, "paragraphs")) ||
        json_array_size(json_object_get(passage, "table")))
        json_array_append(kept, passage);
}

json_t *record_view_passages(const struct analysis *analysis, json_t *cuts)
{
    json_t *kept = json_array();
    for (const struct topic *topic = topics; topic < topics + COUNT_OF(topics); topic++) {
        CLEANUP(value_cleanup) json_t *passages = json_array();
        struct passage_sink sink = {
            {take_heading, take_paragraph, take_table, take_rest}, topic->name, passages};
        // As one among several, a section that has nothing to show says nothing.
        CLEANUP(page_deinit) struct page page = {.sink = &sink.sink, .started = true};
        page_heading(&page, "", NULL);
        topic->section(&page, analysis, MOST_ROWS);
        for (size_t i = 0; i < json_array_size(passages); i++)
            keep_undrawn(kept, json_array_get(passages, i), topic);
    }
    if (analysis->profile->threads.count - 1 > MOST_THREAD_TREES)
        view_cut(cuts, "With over %d threads, there is no tree for each.", MOST_THREAD_TREES);
    return kept;
}
