// The program's data objects with their simulated misses, as text and as JSON objects.
#include "render/cells.h"
#include "render/grid.h"
#include "render/parallel/fields.h"
#include "render/records.h"
#include "render/sections.h"
#include "render/words.h"

json_t *record_data_object(const struct analysis *analysis, const struct data_object *object)
{
    const struct profile *profile = analysis->profile;
    const struct profile_data_object *source = object->source;
    json_t *record = json_object();
    value_set(record, "name", value_text(object->name));
    value_set(record, "kind", value_text(data_kind_name(object->kind)));
    field_place(record, profile, source->file, source->line);
    value_set(record, "function", value_text(profile->functions.items[source->function].name));
    value_set(record, "module", value_text(profile->modules.items[source->module].path));
    value_set(record, "caller_file", value_text(profile->files.items[source->caller_file].path));
    value_set(record, "caller_line", value_integer_if(source->caller_line, source->caller_line));
    value_set(record, "bytes", value_integer_if(object->bytes, (long long)object->bytes));
    value_set(record, "block_bytes",
              value_integer_if(object->block_bytes, (long long)object->block_bytes));
    value_set(record, "counts",
              value_readings(&object->row.subject, &analysis->labels.access_counts, false));
    return record;
}

void records_of_data_objects(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (object, &analysis->data_objects.all)
        record_emit(sink, record_data_object(analysis, *object));
}

static const char *where_cell(struct page *page, const struct profile *profile,
                              const struct data_object *object)
{
    const struct code_row *row = &object->row;
    if (row->function && !object->variable)
        return row->line ? words_function(page, profile->functions.items[row->function].name)
                         : words_place(page, profile, 0, 0, row->module);
    return words_place(page, profile, row->file, row->line, row->module);
}

static void explain_absence(struct page *page, const struct analysis *analysis)
{
    struct reading misses = subject_reading(&analysis->run.subject, "l1d_misses");
    page_prose(page, 2, 4, "n/a: %s",
               reading_is_present(misses)
                   ? "misses are put down to data only by the simulation, with --counters=exact"
                   : words_cause(page, misses.reason, misses.remedy));
}

void section_data_objects(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const char *const counts[] = {"l1d_misses", "l2_misses", "tlb_misses", "dram_read_bytes",
                                         "dram_write_bytes"};
    static const struct grid_column columns[] = {
        {.heading = "L1 miss", .optional = true},
        {.heading = "L2 miss", .optional = true},
        {.heading = "TLB miss", .optional = true, .dispensable = true},
        {.heading = "DRAM read", .optional = true},
        {.heading = "written", .optional = true},
        {.heading = "bytes", .optional = true},
        {.heading = "object", .left = true, .shrinks = true, .keeps_end = true},
        {.heading = "in", .left = true, .optional = true, .shrinks = true, .keeps_end = true},
    };
    const struct data_objects *objects = &analysis->data_objects;
    if (page->started && !objects->all.count)
        return;
    page_heading(page, "Data", objects->all.count ? "simulated; DRAM traffic in bytes" : NULL);
    if (!objects->all.count) {
        explain_absence(page, analysis);
        return;
    }
    struct grid grid = GRID(page, columns);
    size_t shown = MIN_OF(rows, objects->all.count);
    for (size_t i = 0; i < shown; i++) {
        const struct data_object *object = objects->all.items[i];
        for (size_t count = 0; count < COUNT_OF(counts); count++)
            grid_add(&grid, cell_count(page, &object->row.subject, counts[count]));
        grid_add(&grid, object->bytes ? words_short(page, object->bytes) : "");
        grid_add(&grid, object->name);
        grid_add(&grid, where_cell(page, analysis->profile, object));
    }
    grid_finish(&grid);
    page_rest(page, objects->all.count - shown);
}
