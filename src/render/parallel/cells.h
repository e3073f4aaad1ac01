// The cells that the tables of a parallel run have in common. The results belong to the page.
#pragma once

#include "analysis/parallel/parallel.h"
#include "render/page.h"

// Empty for NAN, as is a share.
const char *cell_seconds(struct page *page, double seconds);
const char *cell_share(struct page *page, double share);
// The time of these calls, which is marked if some of it is an estimate.
const char *cell_call_seconds(struct page *page, double seconds, const struct call_sums *sums);
// Of one call: "1.20 us".
const char *cell_duration(struct page *page, uint64_t ns);
// Empty for 0.
const char *cell_amount(struct page *page, uint64_t amount);
const char *cell_bar(struct page *page, double part, size_t columns);
// "rank" or "thread".
const char *cell_member_kind(const struct group *group);
// `kind`, and what limits its worth.
const char *cell_time_remark(struct page *page, const struct analysis *analysis, const char *kind);
