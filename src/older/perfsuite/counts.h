// The figures of one counting report, whoever wrote it.
#pragma once

#include "catalog/reading.h"
#include "older/perfsuite/xml.h"

struct named_reading {
    const char *name;
    struct reading reading;
};

typedef ARRAY(struct named_reading) reading_list;

// `{0}` is empty.
struct counts {
    struct arena arena;
    const xmlNode *report;
    reading_list events;
    // By the names that PerfSuite's metrics use: wallsecs, cpusecs, mhz and l1cacheline onwards.
    reading_list others;
};

// The reason of a reading that the report does not mention, and so of all that is built on one.
extern const char counts_unlisted[];

// The counts borrow from the report. Deinit them after a failure too.
MUST_USE struct error *counts_read(struct counts *counts, const xmlNode *report);
void counts_deinit(struct counts *counts);

// In any letter case.
struct reading counts_find(const struct counts *counts, const char *name);
