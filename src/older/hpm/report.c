#include "older/hpm/report.h"

#include <unistd.h>

#include "base/cleanup.h"
#include "older/hpm/lines.h"
#include "render/sections.h"

// Open MPI gives each rank a terminal, which cuts a write into pieces of under 2 KB, and another
// rank's output may come between them. So we end such a piece ourselves, at the end of a line.
enum {
    TERMINAL_PIECE = 1400 // without the ranks' labels
};

// As in HPM, the events of -e take the place of the set's.
static void put_events(struct page *page, const struct analysis *analysis)
{
    const struct labels *labels = &analysis->labels;
    size_t count = labels->asked_count ? labels->asked_count : labels->chosen_events.count;
    page_line(page, "%s", "");
    for (size_t i = 0; i < count; i++) {
        const struct label *label = &labels->chosen_events.items[i];
        hpm_put_event(page, label->name, label->definition ? label->title : "",
                      subject_reading(&analysis->run.subject, label->name), label->is_metric);
    }
}

static void put_metrics(struct page *page, const struct analysis *analysis)
{
    page_line(page, "%s", "");
    array_for_each (label, &analysis->labels.chosen_metrics)
        hpm_put_metric(page, label->definition,
                       subject_reading(&analysis->run.subject, label->name));
}

static void put_sources(struct page *page, const struct analysis *analysis)
{
    hpm_put_notes(page, analysis);
    section_absences(page, figures_chosen(analysis));
    section_absences(page, figures_of(analysis, &analysis->labels.resources));
}

static void put_report(const struct analysis *analysis, FILE *out)
{
    CLEANUP(page_deinit) struct page page = {.out = out};
    const struct profile *profile = analysis->profile;
    page_line(&page, " hpmcount (fathom %s) summary", profile->run.fathom_version);
    page_heading(&page,
                 page_text(&page, " Total execution time (wall clock time): %.6Lf seconds",
                           analysis->run.wall_seconds.value),
                 NULL);
    hpm_put_resources(&page, &analysis->run.subject);
    put_events(&page, analysis);
    put_metrics(&page, analysis);
    put_sources(&page, analysis);
}

void render_hpmcount(const struct analysis *analysis, int rank, FILE *out)
{
    CLEANUP_FREE char *text = NULL;
    size_t size;
    FILE *report = memory_checked(open_memstream(&text, &size));
    put_report(analysis, report);
    fclose(report);
    bool is_terminal = isatty(fileno(out));
    const char *unwritten = text;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
        if (is_terminal && rest - unwritten > TERMINAL_PIECE) {
            (void)fflush(out);
            unwritten = line;
        }
        if (rank >= 0)
            fprintf(out, "%4d:", rank);
        fprintf(out, "%s\n", line);
    }
}
