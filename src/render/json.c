#include "render/json.h"

#include "base/cleanup.h"
#include "render/parallel/records.h"
#include "render/phases.h"
#include "render/placement.h"
#include "render/records.h"
#include "render/roofline.h"
#include "render/waits.h"

struct json_sink {
    struct record_sink sink;
    FILE *out;
    const char *separator;
};

// Plain ASCII keeps every name harmless on a terminal. Past 15 digits, reals show only noise.
static void put(const json_t *value, size_t flags, FILE *out)
{
    json_dumpf(value, out, flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}

static void take(struct record_sink *sink, const json_t *record)
{
    struct json_sink *json = (struct json_sink *)sink;
    fputs(json->separator, json->out);
    put(record, 0, json->out);
    json->separator = ",\n";
}

void render_json(const struct analysis *analysis, FILE *out)
{
    static const struct {
        const char *key;
        record_source *records;
    } tables[] = {
        {"findings", records_of_findings},
        {"notes", records_of_notes},
        {"settings", records_of_settings},
        {"processes", records_of_processes},
        {"placement", records_of_placement},
        {"regions", records_of_regions},
        {"sites", records_of_sites},
        {"modules", records_of_modules},
        {"functions", records_of_functions},
        {"lines", records_of_lines},
        {"call_tree", records_of_calls},
        {"memory", records_of_memory},
        {"phases", records_of_phases},
        {"series", records_of_series},
        {"workers", records_of_workers},
        {"classes", records_of_classes},
        {"operations", records_of_operations},
        {"activities", records_of_activities},
        {"operation_tree", records_of_operation_tree},
        {"uneven_lines", records_of_uneven_lines},
        {"transfers", records_of_largest_transfers},
    };
    CLEANUP(value_cleanup) json_t *run = record_run(analysis);
    json_object_set_new(run, "phase_basis", value_phase_basis(analysis));
    json_object_set_new(run, "matrix", record_matrix(analysis));
    json_object_set_new(run, "trace", record_trace(analysis));
    json_object_set_new(run, "roofline", record_roofline(analysis));
    fputc('{', out);
    put(run, JSON_EMBED, out);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct json_sink json = {{take}, out, "\n"};
        fprintf(out, ",\n\"%s\": [", tables[i].key);
        tables[i].records(analysis, &json.sink);
        fputc(']', out);
    }
    fputs("}\n", out);
}
