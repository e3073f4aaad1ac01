#include "render/json.h"

#include "base/cleanup.h"
#include "render/records.h"

void render_json(const struct analysis *analysis, FILE *out)
{
    CLEANUP(value_cleanup) json_t *report = record_run(analysis);
    json_object_set_new(report, "findings", records_of_findings(analysis));
    json_object_set_new(report, "notes", records_of_notes(analysis));
    json_object_set_new(report, "settings", records_of_settings(analysis));
    json_object_set_new(report, "processes", records_of_processes(analysis));
    json_object_set_new(report, "regions", json_array());
    json_object_set_new(report, "sites", json_array());
    json_object_set_new(report, "modules", records_of_modules(analysis));
    json_object_set_new(report, "functions", records_of_functions(analysis));
    json_object_set_new(report, "lines", records_of_lines(analysis));
    json_object_set_new(report, "call_tree", records_of_calls(analysis));
    // Plain ASCII keeps every name harmless on a terminal. Past 15 digits, reals show only noise.
    json_dumpf(report, out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}
