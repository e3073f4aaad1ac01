// The sections of a text report. `rows` is the most that a table may have.
#pragma once

#include "analysis/analysis.h"
#include "render/page.h"

// overview.c
void section_headline(struct page *page, const struct analysis *analysis);
void section_notes(struct page *page, const struct analysis *analysis, size_t rows);
// The first `advised` have their advice. With SIZE_MAX, it also says so if there are none.
void section_findings(struct page *page, const struct analysis *analysis, size_t rows,
                      size_t advised);

// figures.c
void section_chosen_figures(struct page *page, const struct analysis *analysis, size_t rows);
void section_chosen_absences(struct page *page, const struct analysis *analysis, size_t rows);
// It deinits the figures.
void section_absences(struct page *page, figure_list figures);
void section_all_figures(struct page *page, const struct analysis *analysis);

// flat.c
void section_top_functions(struct page *page, const struct analysis *analysis, size_t rows);
void section_flat_profile(struct page *page, const struct analysis *analysis, size_t rows);

// data_objects.c
void section_data_objects(struct page *page, const struct analysis *analysis, size_t rows);

// scripts.c
// Whether the lines of Python say more about the run than its hottest functions do.
bool scripts_lead_the_run(const struct analysis *analysis);
void section_top_script_lines(struct page *page, const struct analysis *analysis, size_t rows);
void section_script_lines(struct page *page, const struct analysis *analysis, size_t rows);

// loops.c
void section_loops(struct page *page, const struct analysis *analysis, size_t rows);

// regions.c
void section_top_regions(struct page *page, const struct analysis *analysis, size_t rows);
void section_regions(struct page *page, const struct analysis *analysis, size_t rows);

// calls.c
void section_call_tree(struct page *page, const struct analysis *analysis, size_t rows);
void section_thread_trees(struct page *page, const struct analysis *analysis, size_t rows);

// listing.c
void section_source(struct page *page, const struct analysis *analysis, size_t rows);

// tasks.c
void section_processes(struct page *page, const struct analysis *analysis, size_t rows);
void section_settings(struct page *page, const struct analysis *analysis, size_t rows);
