// The file perfhpmNNNN.PID. Its readers take every line from the first section on as NAME: VALUE,
// so the notes come before the sections.
#include <math.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "older/hpm/events.h"
#include "older/hpm/lines.h"
#include "older/hpm/report.h"
#include "render/sections.h"

typedef ARRAY(const struct region_part *) part_list;

static int compare_numbers(const void *first, const void *second)
{
    const struct region_part *a = *(const struct region_part *const *)first;
    const struct region_part *b = *(const struct region_part *const *)second;
    return COMPARE(a->region->number, b->region->number)
               ?: COMPARE(a->time->thread, b->time->thread);
}

// Threads that use one number add up.
static region_list find_sections(const struct libhpm_report *report)
{
    part_list parts = {0};
    array_for_each (sum, &report->analysis->regions) {
        array_for_each (part, &sum->parts) {
            const struct profile_region *region = (*part)->region;
            if ((*part)->process == report->process && region->has_number &&
                region->number == (int)region->number)
                *array_push(&parts) = *part;
        }
    }
    array_sort(&parts, compare_numbers);
    region_list sections = {0};
    array_for_each (part, &parts) {
        if (part == parts.items || part[-1]->region->number != (*part)->region->number)
            region_sum_init(array_push(&sections), report->analysis);
        region_sum_add(&sections.items[sections.count - 1], *part);
    }
    array_deinit(&parts);
    return sections;
}

static const definition_list *metrics_of(const struct libhpm_report *report)
{
    static const definition_list none;
    const struct event_set *set = NULL;
    error_destroy(
        catalog_find_set(report->analysis->catalog, report->events->set ?: HPM_DEFAULT_SET, &set));
    return set ? &set->metrics : &none;
}

static void add_absence(struct page *page, figure_list *figures, const char *name,
                        struct reading reading)
{
    if (reading_is_present(reading))
        return;
    array_for_each (figure, figures) {
        if (figure->label->name == name && strcmp(figure->reading.reason, reading.reason) == 0)
            return;
    }
    struct label *label = arena_zeroed(&page->arena, 1, sizeof *label);
    label->name = name;
    *array_push(figures) = (struct figure){label, reading};
}

static void put_notes(struct page *page, const struct libhpm_report *report,
                      const region_list *sections)
{
    const struct analysis *analysis = report->analysis;
    hpm_put_notes(page, analysis);
    if (report->events->problem)
        page_prose(page, 2, 4, "%s; event set %s was used", report->events->problem,
                   report->events->set);
    if (analysis->processes[report->process].child_count > 1)
        page_prose(page, 2, 4,
                   "A section holds only the work of the threads that started it, "
                   "and of their OpenMP and OpenBLAS workers.");
    figure_list absent = {0};
    array_for_each (section, sections) {
        const struct subject *subject = &section->subject;
        add_absence(page, &absent, "cpu_seconds", subject_reading(subject, "cpu_seconds"));
        array_for_each (event, &report->events->list)
            add_absence(page, &absent, event->name, subject_tool_event(subject, event));
        array_for_each (metric, metrics_of(report))
            add_absence(page, &absent, (*metric)->name, subject_reading(subject, (*metric)->name));
    }
    section_absences(page, absent);
    section_absences(page, figures_of(analysis, &analysis->labels.resources));
}

static const char *line_text(struct page *page, unsigned line)
{
    return line ? page_text(page, "%u", line) : "n/a";
}

static void put_times(struct page *page, const struct libhpm_report *report,
                      const struct region_sum *section)
{
    page_line(page, " Count: %ju", (uintmax_t)section->calls);
    page_line(page, " Wall Clock Time: %.9f seconds", (double)seconds_from_ns(section->wall_ns));
    if (section->calls > 1) {
        page_line(page, " Average duration: %.9f seconds", region_mean(section));
        double deviation = region_deviation(section);
        page_line(page, " Standard deviation: %s",
                  isnan(deviation) ? "n/a" : page_text(page, "%.9f seconds", deviation));
    }
    // Each is rounded by itself, for each thread.
    bool is_outer = section->exclusive_ns + section->parts.count < section->wall_ns;
    if (is_outer || report->always_exclusive)
        page_line(page, " Exclusive duration: %.9f seconds",
                  (double)seconds_from_ns(section->exclusive_ns));
    struct reading cpu = subject_reading(&section->subject, "cpu_seconds");
    page_line(page, " Total time in user mode: %s",
              cpu.reason
                  ? "n/a"
                  : page_text(page, "%.9Lf seconds%s", cpu.value, cpu.partial ? " (partial)" : ""));
    if (section->left_open)
        page_line(page, " Calls left open: %ju", (uintmax_t)section->left_open);
    if (region_is_short(section))
        page_line(page, " Too short to time well, fathom's share: %.1f %%",
                  region_overhead_percent(section));
}

static void put_section(FILE *out, const struct libhpm_report *report,
                        const struct region_sum *section)
{
    CLEANUP(page_deinit) struct page page = {.out = out};
    const struct profile_region *region = section->region;
    const char *path = report->analysis->profile->files.items[region->file].path;
    page_line(&page, "%s", "");
    page_line(&page, " Instrumented section: %jd - Label: %s - process: %d",
              (intmax_t)region->number, region->label, report->task);
    page_line(&page, " file: %s, lines: %s <--> %s", path ? basename(path) : "n/a",
              line_text(&page, region->line), line_text(&page, region->end_line));
    put_times(&page, report, section);
    page_line(&page, "%s", "");
    array_for_each (event, &report->events->list)
        hpm_put_event(&page, event->name, event->title,
                      subject_tool_event(&section->subject, event), false);
    page_line(&page, "%s", "");
    array_for_each (metric, metrics_of(report))
        hpm_put_metric(&page, *metric, subject_reading(&section->subject, (*metric)->name));
}

void render_libhpm(const struct libhpm_report *report, FILE *out)
{
    CLEANUP(page_deinit) struct page page = {.out = out};
    CLEANUP(region_list_deinit) region_list sections = find_sections(report);
    const struct profile *profile = report->analysis->profile;
    const char *cpu = profile->hosts.items[profile->processes.items[report->process].host].cpu;
    page_line(&page, " libhpm (fathom %s) summary - running on %s", profile->run.fathom_version,
              cpu ?: "an unknown processor");
    page_heading(&page,
                 page_text(&page,
                           " Total execution time of instrumented code (wall time): %.6f seconds",
                           (double)seconds_from_ns(report->wall_ns)),
                 NULL);
    hpm_put_resources(&page, &report->analysis->run.subject);
    put_notes(&page, report, &sections);
    array_for_each (section, &sections)
        put_section(out, report, section);
}
