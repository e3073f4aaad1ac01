#include "older/hpm/lines.h"

#include "profile/resources.h"
#include "render/sections.h"
#include "render/simulation.h"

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

void hpm_put_resources(struct page *page, const struct subject *run)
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

void hpm_put_event(struct page *page, const char *name, const char *title, struct reading reading,
                   bool is_metric)
{
    put_value(page, *title ? page_text(page, "%s (%s)", name, title) : name, reading,
              is_metric ? 3 : 0, "", VALUE_WIDTH);
}

void hpm_put_metric(struct page *page, const struct definition *metric, struct reading reading)
{
    if (metric->hpm_title)
        reading.value *= metric->hpm_scale;
    put_value(page, metric->hpm_title ? metric->hpm_title : metric->title, reading, 3,
              metric->hpm_title ? metric->hpm_unit : metric->unit, VALUE_WIDTH);
}

void hpm_put_notes(struct page *page, const struct analysis *analysis)
{
    const char *counters = analysis->profile->run.counters;
    page_heading(page, " Notes", NULL);
    page_prose(page, 2, 4, "Source of the counts: %s%s. Times and resources: kernel.", counters,
               analysis->translated ? " (times and rates include the cost of translation)" : "");
    const char *estimates = words_estimates_of_tools(page, analysis);
    if (estimates)
        page_prose(page, 2, 4, "Estimates: %s.", estimates);
    section_notes(page, analysis, SIZE_MAX);
}
