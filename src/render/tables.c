#include "render/tables.h"

#include "render/parallel/records.h"
#include "render/phases.h"
#include "render/placement.h"
#include "render/roofline.h"

const struct report_table report_tables[] = {
    {"findings", records_of_findings, true},
    {"notes", records_of_notes, true},
    {"settings", records_of_settings, false},
    {"processes", records_of_processes, false},
    {"placement", records_of_placement, false},
    {"regions", records_of_regions, true},
    {"sites", records_of_sites, true},
    {"modules", records_of_modules, false},
    {"functions", records_of_functions, false},
    {"lines", records_of_lines, false},
    {"call_tree", records_of_calls, true},
    {"memory", records_of_memory, true},
    {"phases", records_of_phases, true},
    {"series", records_of_series, true},
    {"workers", records_of_workers, true},
    {"classes", records_of_classes, true},
    {"operations", records_of_operations, false},
    {"activities", records_of_activities, true},
    {"operation_tree", records_of_operation_tree, true},
    {"uneven_lines", records_of_uneven_lines, true},
    {"transfers", records_of_largest_transfers, false},
    {0},
};
