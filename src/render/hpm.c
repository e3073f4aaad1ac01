#include "render/hpm.h"

#include "base/cleanup.h"
#include "profile/resources.h"
#include "render/sections.h"
#include "render/words.h"

enum {
    TITLE_WIDTH = 45,
    VALUE_WIDTH = 15,
};

// In the order of profile_resources.
static const struct {
    const char *title;
    const char *unit;
} resource_lines[PROFILE_RESOURCE_TOTAL] = {
    {"Total amount of time in user mode", "seconds"},
    {"Total amount of time in system mode", "seconds"},
    {"Maximum resident set size", "Kbytes"},
    {"Average shared memory use in text segment", "Kbytes*sec"},
    {"Average unshared memory use in data segment", "Kbytes*sec"},
    {"Number of page faults without I/O activity", ""},
    {"Number of page faults with I/O activity", ""},
    {"Number of times process was swapped out", ""},
    {"Number of times file system performed INPUT", ""},
    {"Number of times file system performed OUTPUT", ""},
    {"Number of IPC messages sent", ""},
    {"Number of IPC messages received", ""},
    {"Number of signals delivered", ""},
    {"Number of voluntary context switches", ""},
    {"Number of involuntary context switches", ""},
};

// Scripts read these values, so their marks come after the unit.
static void put_value(struct page *page, const char *title, struct reading reading, int decimals,
                      const char *unit, int width)
{
    if (!reading_is_present(reading)) {
        page_line(page, " %-*s: %*s", TITLE_WIDTH, title, width, "n/a");
        return;
    }
    page_line(page, " %-*s: %*.*Lf%s%s%s%s", TITLE_WIDTH, title, width, decimals, reading.value,
              *unit ? " " : "", unit, reading.estimate ? " (estimate)" : "",
              reading.partial ? " (partial)" : "");
}

static void put_resources(struct page *page, const struct subject *run)
{
    page_heading(page, " ########  Resource Usage Statistics  ########", NULL);
    page_line(page, "%s", "");
    for (size_t i = 0; i < PROFILE_RESOURCE_TOTAL; i++) {
        int decimals = profile_resources[i].kind == PROFILE_RESOURCE_TIME ? 6 : 0;
        put_value(page, resource_lines[i].title, subject_reading(run, profile_resources[i].name),
                  decimals, resource_lines[i].unit, 0);
    }
    page_heading(page, " #######  End of Resource Statistics  ########", NULL);
}

// As in HPM, the events of -e take the place of the set's.
static void put_events(struct page *page, const struct analysis *analysis)
{
    const struct labels *labels = &analysis->labels;
    size_t count = labels->asked_count ? labels->asked_count : labels->chosen_events.count;
    page_line(page, "%s", "");
    for (size_t i = 0; i < count; i++) {
        const struct label *label = &labels->chosen_events.items[i];
        const char *title =
            label->definition ? page_text(page, "%s (%s)", label->name, label->title) : label->name;
        put_value(page, title, subject_reading(&analysis->run.subject, label->name),
                  label->is_metric ? 3 : 0, "", VALUE_WIDTH);
    }
}

static void put_metrics(struct page *page, const struct analysis *analysis)
{
    page_line(page, "%s", "");
    array_for_each (label, &analysis->labels.chosen_metrics) {
        const struct definition *metric = label->definition;
        struct reading reading = subject_reading(&analysis->run.subject, label->name);
        if (metric->hpm_title)
            reading.value *= metric->hpm_scale;
        put_value(page, metric->hpm_title ? metric->hpm_title : metric->title, reading, 3,
                  metric->hpm_title ? metric->hpm_unit : metric->unit, VALUE_WIDTH);
    }
}

static void put_sources(struct page *page, const struct analysis *analysis)
{
    const char *counters = analysis->profile->run.counters;
    page_heading(page, " Notes", NULL);
    page_prose(page, 2, 4, "Source of the counts: %s%s. Times and resources: kernel.", counters,
               analysis->translated ? " (times and rates include the cost of translation)" : "");
    section_notes(page, analysis, SIZE_MAX);
    section_absences(page, figures_chosen(analysis));
    section_absences(page, figures_of(analysis, &analysis->labels.resources));
}

void render_hpmcount(const struct analysis *analysis, FILE *out)
{
    CLEANUP(page_deinit) struct page page = {.out = out};
    const struct profile *profile = analysis->profile;
    page_line(&page, " hpmcount (fathom %s) summary", profile->fathom_version);
    page_heading(&page,
                 page_text(&page, " Total execution time (wall clock time): %.6Lf seconds",
                           analysis->run.wall_seconds.value),
                 NULL);
    put_resources(&page, &analysis->run.subject);
    put_events(&page, analysis);
    put_metrics(&page, analysis);
    put_sources(&page, analysis);
}
