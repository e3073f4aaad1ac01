#include "render/text.h"

#include "base/cleanup.h"
#include "render/parallel/sections.h"
#include "render/phases.h"
#include "render/placement.h"
#include "render/roofline.h"
#include "render/sections.h"
#include "render/words.h"

enum {
    SUMMARY_LINES = 23,
    WHOLE_PROSE_LINES = 3,
};

void render_text(const struct analysis *analysis, const struct text_options *options, FILE *out)
{
    static const struct {
        enum text_view view;
        void (*section)(struct page *page, const struct analysis *analysis, size_t rows);
    } tables[] = {
        {TEXT_BALANCE, section_balance},
        {TEXT_OPERATIONS, section_operations},
        {TEXT_TREE, section_operation_tree},
        {TEXT_MATRIX, section_matrix},
        {TEXT_REGIONS, section_regions},
        {TEXT_ROOFLINE, section_roofline},
        {TEXT_MEMORY, section_memory},
        {TEXT_FLAT, section_script_lines},
        {TEXT_FLAT, section_flat_profile},
        {TEXT_LOOPS, section_loops},
        {TEXT_DATA, section_data_objects},
        {TEXT_TREE, section_call_tree},
        {TEXT_THREAD_TREES, section_thread_trees},
        {TEXT_SOURCE, section_source},
        {TEXT_PROCESSES, section_processes},
        {TEXT_PHASES, section_phases},
        {TEXT_PLACEMENT, section_placement},
    };
    CLEANUP(page_deinit)
    struct page page = {
        .out = out, .width = options->width, .bold = options->bold, .percent = options->percent};
    if (options->views & TEXT_OVERVIEW) {
        section_headline(&page, analysis);
        section_efficiencies(&page, analysis);
        section_notes(&page, analysis, options->rows);
        section_chosen_figures(&page, analysis, SIZE_MAX);
        section_limits(&page, analysis, true);
        section_chosen_absences(&page, analysis, SIZE_MAX);
        section_findings(&page, analysis, options->rows, SIZE_MAX);
    }
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (options->views & tables[i].view)
            tables[i].section(&page, analysis, options->rows);
    if (options->views & TEXT_COUNTS)
        section_all_figures(&page, analysis);
    if (options->views & TEXT_SETTINGS)
        section_settings(&page, analysis, options->rows);
}

// How much of each part a summary has.
struct budget {
    size_t figure_rows, absences, notes, findings, functions, prose_lines;
};

static char *summary_within(const struct analysis *analysis, const char *path, bool bold,
                            const struct budget *budget, bool with_hints)
{
    char *text = NULL;
    size_t size;
    CLEANUP(page_deinit)
    struct page page = {
        .out = memory_checked(open_memstream(&text, &size)),
        .width = PAGE_STANDARD_WIDTH,
        .prose_lines = budget->prose_lines,
        .bold = bold,
    };
    section_headline(&page, analysis);
    section_efficiencies(&page, analysis);
    section_notes(&page, analysis, budget->notes);
    bool has_script = scripts_lead_the_run(analysis) && !analysis->regions.count;
    if (has_script)
        section_top_script_lines(&page, analysis, budget->functions);
    // Events that were asked for by name matter more than the tables of functions.
    size_t asked_rows = budget->functions ? (analysis->labels.asked_count + 1) / 2 : 0;
    section_chosen_figures(&page, analysis, MAX_OF(budget->figure_rows, asked_rows));
    if (budget->findings)
        section_limits(&page, analysis, with_hints);
    section_chosen_absences(&page, analysis, budget->absences);
    // A finding is what the summary is read for, so it is the last to be cut short.
    page.prose_lines += budget->prose_lines >= WHOLE_PROSE_LINES ? 2 : 0;
    section_findings(&page, analysis, budget->findings, 1);
    page.prose_lines = budget->prose_lines;
    // The regions that the user marked take the place of the functions that fathom would pick.
    if (analysis->regions.count)
        section_top_regions(&page, analysis, budget->functions);
    else if (!has_script)
        section_top_functions(&page, analysis, budget->functions);
    // A command that is cut could not be copied.
    page.width = 0;
    if (path)
        page_line(&page, "More: fathom report %s", words_quoted(&page, path));
    fclose(page.out);
    return text;
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

// Or else the last. Each is tried with hints, which take only lines that are spare, and then
// without.
static char *first_that_fits(const struct analysis *analysis, const char *path, bool bold,
                             const struct budget *budgets, size_t count)
{
    char *text = NULL;
    for (size_t i = 0; i < 2 * count && (!text || count_lines(text) > SUMMARY_LINES); i++) {
        free(text);
        text = summary_within(analysis, path, bold, &budgets[i / 2], i % 2 == 0);
    }
    return text;
}

void render_summary(const struct analysis *analysis, const char *path, bool bold, FILE *out)
{
    // The first that fits is taken. The last one fits whatever the profile holds.
    static const struct budget budgets[] = {
        {16, 6, 4, 3, 5, 3}, {8, 6, 4, 2, 4, 3}, {8, 6, 4, 2, 3, 3}, {6, 6, 4, 2, 3, 3},
        {6, 6, 4, 1, 3, 3},  {6, 4, 3, 1, 2, 3}, {5, 4, 3, 1, 2, 3}, {5, 4, 3, 1, 1, 3},
        {8, 4, 3, 1, 0, 3},  {5, 3, 3, 1, 0, 3}, {3, 2, 3, 1, 0, 3}, {5, 2, 2, 1, 0, 2},
        {3, 2, 2, 1, 0, 2},  {2, 1, 2, 1, 0, 2}, {4, 2, 2, 0, 0, 2}, {1, 2, 2, 0, 0, 1},
    };
    // A script's lines matter more than the figures of the whole run.
    static const struct budget for_scripts[] = {
        {8, 6, 4, 2, 5, 3}, {4, 4, 3, 1, 5, 3}, {3, 2, 3, 1, 4, 3}, {1, 2, 3, 1, 5, 3},
        {1, 2, 3, 1, 4, 3}, {1, 2, 3, 1, 3, 3}, {1, 2, 3, 1, 3, 2}, {1, 1, 3, 0, 3, 2},
    };
    CLEANUP_FREE char *text = NULL;
    if (scripts_lead_the_run(analysis) && !analysis->regions.count)
        text = first_that_fits(analysis, path, bold, for_scripts, COUNT_OF(for_scripts));
    if (!text || count_lines(text) > SUMMARY_LINES) {
        free(text);
        text = first_that_fits(analysis, path, bold, budgets, COUNT_OF(budgets));
    }
    fputs(text, out);
}
