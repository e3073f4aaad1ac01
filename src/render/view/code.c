// The page's functions and lines. A large program has far more than are shown, so only those get a
// record.
#include "render/parallel/fields.h"
#include "render/records.h"
#include "render/view/records.h"

enum {
    MOST_FUNCTIONS = 1000,
    MOST_LINES = 20000,
};

json_t *record_view_functions(const struct analysis *analysis, json_t *cuts)
{
    const struct code_table *functions = &analysis->code.functions;
    json_t *rows = json_array();
    uint64_t least_ns = analysis->run.times.cpu_ns / MOST_FUNCTIONS;
    // The callers of the busy functions have little time of their own, and so come last.
    for (size_t i = 0; i < functions->count; i++) {
        const struct code_row *row = &functions->items[i];
        if (i < MOST_FUNCTIONS || row->total.cpu_ns + row->total.off_cpu_ns > least_ns)
            json_array_append_new(rows, record_function(row));
    }
    view_cut_rows(cuts, rows, functions->count, "functions");
    return rows;
}

static json_t *record_columns(const struct analysis *analysis, enum column_place place)
{
    json_t *columns = json_array();
    array_for_each (label, &analysis->labels.code_columns)
        if (column_is_shown(label->column, place))
            json_array_append_new(columns,
                                  json_pack("{s:o, s:o, s:s}", "name", value_text(label->name),
                                            "heading", value_text(label->column->page_heading),
                                            "among", label->is_metric ? "metrics" : "counts"));
    return columns;
}

json_t *record_view_columns(const struct analysis *analysis)
{
    return json_pack("{s:o, s:o}", "functions", record_columns(analysis, COLUMN_IN_PAGE_FUNCTIONS),
                     "source", record_columns(analysis, COLUMN_IN_PAGE_SOURCE));
}

// The figures beside a line of source.
struct margin {
    label_list counts;
    label_list metrics;
};

// A line of Python has the time of what it calls, as it has the counts.
static uint64_t margin_ns(const struct code_row *row)
{
    return row->script ? row->total.cpu_ns : row->self.cpu_ns;
}

static bool has_margin(const struct code_row *row, const struct margin *margin)
{
    array_for_each (label, &margin->counts)
        if (subject_value(code_row_shown(row), label->name))
            return true;
    return margin_ns(row);
}

static json_t *record_margin(const struct code_row *row, const struct margin *margin)
{
    const struct analysis *analysis = row->subject.analysis;
    json_t *object = json_object();
    field_place(object, analysis->profile, row->file, row->line);
    value_set(object, "self_seconds",
              analysis_why_no_times(analysis) ? json_null() : value_seconds(margin_ns(row)));
    value_set(object, "counts", value_readings(code_row_shown(row), &margin->counts, false));
    value_set(object, "metrics",
              value_readings(code_row_shown(row), &margin->metrics, analysis->translated));
    return object;
}

json_t *record_view_lines(const struct analysis *analysis, json_t *cuts)
{
    struct margin margin = {0};
    array_for_each (label, &analysis->labels.code_columns)
        if (column_is_shown(label->column, COLUMN_IN_PAGE_SOURCE))
            *array_push(label->is_metric ? &margin.metrics : &margin.counts) = *label;
    json_t *rows = json_array();
    size_t count = 0;
    array_for_each (row, &analysis->code.lines)
        if (row->line && has_margin(row, &margin) && ++count <= MOST_LINES)
            json_array_append_new(rows, record_margin(row, &margin));
    view_cut_rows(cuts, rows, count, "lines");
    array_deinit(&margin.counts);
    array_deinit(&margin.metrics);
    return rows;
}
