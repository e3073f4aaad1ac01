// The parts of an analysis as JSON objects, which is also where CSV takes its cells.
// docs/reports.md lists the keys.
#pragma once

#include "render/values.h"

// Takes the records of a table one by one, so that a large table is never in memory as a whole.
struct record_sink {
    void (*take)(struct record_sink *sink, const json_t *record);
};

// Gives the record to the sink, and drops the reference.
void record_emit(struct record_sink *sink, json_t *record);

typedef void record_source(const struct analysis *analysis, struct record_sink *sink);

#define TABLE(name, records, ...) record_source records;
#include "render/tables.def"

// One row of the tables of these, as a new reference.
struct core_index;
json_t *record_function(const struct code_row *row);
json_t *record_loop(const struct analysis *analysis, const struct core_index *index,
                    const struct loop *loop);
json_t *record_region(const struct region_sum *sum); // without its `processes`
json_t *record_data_object(const struct analysis *analysis, const struct data_object *object);

// All but the tables above, as a new reference.
json_t *record_run(const struct analysis *analysis);
