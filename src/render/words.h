// Numbers, readings and places as people read them. The results belong to the page.
#pragma once

#include "analysis/analysis.h"
#include "render/page.h"

// Three digits or more, and commas between thousands: 0.0123, 4.56, 78,901.
const char *words_number(struct page *page, long double number);
// Every digit of a whole number: 6,431,000,000.
const char *words_whole(struct page *page, long double number);
// With an SI prefix from a thousand on: 6.43G.
const char *words_short(struct page *page, long double number);
// "6.43 GB".
const char *words_bytes(struct page *page, double bytes);
// A factor that is expected and not measured, so with few digits: 1.05x, 2.5x, 6x, over 10x.
const char *words_speedup(struct page *page, double factor);
// "1 thread", "2 threads".
const char *words_counted(struct page *page, uint64_t count, const char *one, const char *many);

// A reading's value, with ~ before an estimate and + after a partial one. "n/a" if it is absent.
const char *words_flagged(struct page *page, struct reading reading, const char *value);
// "exact counts", "estimated hardware counts": for a table of counts like this one.
const char *words_counts_remark(struct page *page, struct reading count);
// "cause; remedy".
const char *words_cause(struct page *page, const char *reason, const char *remedy);

// Seconds, or a share of `whole_ns` on a page of percentages. Empty if it rounds to nothing.
const char *words_time(struct page *page, uint64_t ns, uint64_t whole_ns);
// "seconds" or "percent", with how the times were taken.
const char *words_time_remark(struct page *page, const struct analysis *analysis);

// A function's name; on a page with an edge, without parameters, long template arguments or the
// version of the library that names it.
const char *words_function(struct page *page, const char *name);
// "triad.c:12", or else the module's file name.
const char *words_place(struct page *page, const struct profile *profile, profile_id file,
                        unsigned line, profile_id module);
// "lmp (pid 123)".
const char *words_process(struct page *page, const struct profile_process *process);
// As it would be typed in a shell.
const char *words_quoted(struct page *page, const char *word);
