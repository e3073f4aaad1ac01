// The parts of an analysis as JSON, which is also where CSV takes its cells. Each function gives a
// new reference; docs/reports.md lists the keys.
#pragma once

#include "render/values.h"

json_t *record_run(const struct analysis *analysis);

// Arrays of objects.
json_t *records_of_processes(const struct analysis *analysis);
json_t *records_of_threads(const struct analysis *analysis);
json_t *records_of_modules(const struct analysis *analysis);
json_t *records_of_functions(const struct analysis *analysis);
json_t *records_of_lines(const struct analysis *analysis);
json_t *records_of_calls(const struct analysis *analysis);
json_t *records_of_findings(const struct analysis *analysis);
json_t *records_of_notes(const struct analysis *analysis);
json_t *records_of_settings(const struct analysis *analysis);
