// What psprocess derives from a report's counts.
#pragma once

#include "catalog/formula.h"
#include "older/perfsuite/counts.h"

struct metric {
    const char *title;
    struct formula *formula;
};

// `{0}` is empty.
struct metrics {
    struct arena arena;
    ARRAY(struct metric) list;
};

// From a file of PerfSuite's, whose formulas are MathML; or with no `path`, from fathom's data.
MUST_USE struct error *metrics_load(struct metrics *metrics, const char *path);
void metrics_deinit(struct metrics *metrics);

// By title, and only those whose events the report lists. The caller deinits the list.
reading_list metrics_evaluate(const struct metrics *metrics, const struct counts *counts);
