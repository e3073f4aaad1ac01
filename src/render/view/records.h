// The page's data. web/src/data.ts gives its shape.
#pragma once

#include "render/values.h"
#include "render/view/view.h"

// All give new references, and add to `cuts` a sentence for what they leave out.
json_t *record_view_report(const struct analysis *analysis, json_t *cuts);
json_t *record_view_functions(const struct analysis *analysis, json_t *cuts);
json_t *record_view_columns(const struct analysis *analysis);
json_t *record_view_lines(const struct analysis *analysis, json_t *cuts);
json_t *record_view_loops(const struct analysis *analysis, json_t *cuts);
json_t *record_view_data_objects(const struct analysis *analysis, json_t *cuts);
// The figures that the reader can put beside the source.
json_t *record_view_margins(const struct analysis *analysis);
// The texts that the report's rows lead to. A region that names its file by a relative path
// gets the path of its text.
json_t *record_view_sources(const struct profile *profile, const json_t *report, json_t *cuts);
// What the text report says beyond the page's own tables and charts.
json_t *record_view_passages(const struct analysis *analysis, json_t *cuts);
json_t *record_timeline(const struct analysis *analysis, json_t *cuts);

// Gives each of `sources` those figures of its lines, and their instructions.
void view_annotate_sources(const struct analysis *analysis, json_t *sources, json_t *cuts);

PRINTF_LIKE(2) void view_cut(json_t *cuts, const char *format, ...);
// Says so if `rows` are only some of `count`.
void view_cut_rows(json_t *cuts, const json_t *rows, size_t count, const char *what);
