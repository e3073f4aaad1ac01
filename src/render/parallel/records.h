// The analyses of a parallel run as JSON objects. docs/load-balance.md lists the keys.
#pragma once

#include "render/records.h"

record_source records_of_sites, records_of_site_times, records_of_workers, records_of_classes,
    records_of_operations, records_of_activities, records_of_operation_tree,
    records_of_uneven_lines, records_of_transfers;
// With no lists by rank or thread.
record_source records_of_plain_sites;
// As many as the matrix has cells.
record_source records_of_largest_transfers;

// A new reference; null if no rank sent anything to another.
json_t *record_matrix(const struct analysis *analysis);
