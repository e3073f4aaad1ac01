// The lines that the reports of hpmcount and libhpm share.
#pragma once

#include "analysis/analysis.h"
#include "render/page.h"

void hpm_put_resources(struct page *page, const struct subject *run);
// `title` may be empty.
void hpm_put_event(struct page *page, const char *name, const char *title, struct reading reading,
                   bool is_metric);
void hpm_put_metric(struct page *page, const struct definition *metric, struct reading reading);
// The heading "Notes", the source of the counts and the profile's notes.
void hpm_put_notes(struct page *page, const struct analysis *analysis);
