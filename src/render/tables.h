// The tables of `report --json`, which the page shares.
#pragma once

#include "render/records.h"

struct report_table {
    const char *key;
    record_source *records;
    bool is_in_page; // not so functions and lines, of which the page makes its own
};

// In the report's order. The last has no key.
extern const struct report_table report_tables[];
