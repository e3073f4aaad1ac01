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
    for (size_t i = 0; i < MIN_OF(functions->count, MOST_FUNCTIONS); i++)
        json_array_append_new(rows, record_function(&functions->items[i]));
    view_cut_rows(cuts, rows, functions->count, "functions");
    return rows;
}

static json_t *record_margin(const struct code_row *row, const label_list *counts)
{
    const struct analysis *analysis = row->subject.analysis;
    json_t *object = json_object();
    field_place(object, analysis->profile, row->file, row->line);
    value_set(object, "self_seconds",
              analysis_why_no_times(analysis) ? json_null() : value_seconds(row->self.cpu_ns));
    value_set(object, "counts", value_readings(&row->subject, counts, false));
    return object;
}

json_t *record_view_lines(const struct analysis *analysis, json_t *cuts)
{
    label_list flops = {0};
    array_for_each (label, &analysis->labels.code_counts)
        if (strcmp(label->name, "flops") == 0)
            flops = (label_list){.items = label, .count = 1};
    json_t *rows = json_array();
    size_t count = 0;
    array_for_each (row, &analysis->code.lines)
        if (row->line && (row->self.cpu_ns || subject_value(&row->subject, "flops")) &&
            ++count <= MOST_LINES)
            json_array_append_new(rows, record_margin(row, &flops));
    view_cut_rows(cuts, rows, count, "lines");
    return rows;
}
