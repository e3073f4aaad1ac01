// What tables.def says of the tables of a report, as data.
#pragma once

#include "render/records.h"

enum {
    IN_JSON = 1,
    IN_CSV = 2,
    IN_PAGE = 4,
};

struct report_table {
    const char *name;
    record_source *records;
    unsigned outputs;
    enum {
        NO_FIGURES,
        SCOPE_FIGURES,  // all counts and metrics, as a process has them
        CODE_FIGURES,   // those that a function has
        ACCESS_FIGURES, // the simulated counts of an access, and no metrics
        SCRIPT_FIGURES, // those of a line of Python
    } figures;
    const char *columns;
};

// The last has no name.
extern const struct report_table report_tables[];
