// PerfSuite's reports as psprocess shows them.
#pragma once

#include "catalog/catalog.h"
#include "older/perfsuite/metrics.h"
#include "render/page.h"

struct text_options {
    const struct catalog *catalog; // for the titles of events
    const struct metrics *metrics;
    bool brief;
    double least_percent; // of a profile's rows
};

// text.c
void text_heading(struct page *page, const char *title);
void text_headline(struct page *page, const xmlNode *report);
// Who ran what, and unless it is brief, on which machine.
void text_context(struct page *page, const xmlNode *report, const struct text_options *options);
MUST_USE struct error *text_counts(FILE *out, const xmlNode *report,
                                   const struct text_options *options);

// text_many.c: statistics over the reports in a multihwpcreport.
MUST_USE struct error *text_many_counts(FILE *out, const xmlNode *reports,
                                        const struct text_options *options);

// text_profile.c: the samples of a hwpcprofilereport, by module, file, function and line.
MUST_USE struct error *text_profile(FILE *out, const xmlNode *report,
                                    const struct text_options *options);
