#include "render/phases.h"

#include <math.h>

#include "base/cleanup.h"
#include "render/grid.h"
#include "render/parallel/fields.h"
#include "render/words.h"

#define LEAST_NAMED_SHARE 0.05

enum {
    FUNCTIONS_OF_STRETCH = 3,
    FUNCTIONS_OF_PHASE = 10,
    FUNCTIONS_IN_TEXT = 3,
    CHART_WIDTH = 72,
};

static const char *kind_of(const struct phases *phases, const struct stretch *phase)
{
    return phase_is_fast(phases, phase) ? "fast" : "slow";
}

static const char *caller_name(const struct profile *profile, const struct blocked_call *call)
{
    return profile->functions.items[profile->locations.items[call->caller].function].name;
}

static json_t *value_callers(const struct stretch *stretch, profile_id function)
{
    const struct profile *profile = stretch->subject.analysis->profile;
    json_t *array = json_array();
    array_for_each (call, &stretch->blocked_calls) {
        if (call->function != function)
            continue;
        const struct profile_location *caller = &profile->locations.items[call->caller];
        json_t *object = json_pack("{s:o, s:f}", "name", value_text(caller_name(profile, call)),
                                   "blocked_seconds", call->seconds);
        field_place(object, profile, caller->file, caller->line);
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *value_functions(const struct stretch *stretch, size_t most)
{
    const struct profile *profile = stretch->subject.analysis->profile;
    json_t *array = json_array();
    for (size_t i = 0; i < MIN_OF(stretch->functions.count, most); i++) {
        const struct function_time *time = &stretch->functions.items[i];
        const struct profile_function *function = &profile->functions.items[time->function];
        json_array_append_new(
            array,
            json_pack("{s:o, s:o, s:f, s:f, s:o}", "name", value_text(function->name), "module",
                      value_text(profile->modules.items[function->module].path), "cpu_seconds",
                      time->cpu_seconds, "blocked_seconds", time->blocked_seconds, "callers",
                      value_callers(stretch, time->function)));
    }
    return array;
}

static json_t *record_stretch(const struct stretch *stretch, const char *kind, size_t functions)
{
    const struct analysis *analysis = stretch->subject.analysis;
    const struct phases *phases = &analysis->phases;
    return json_pack(
        "{s:s*, s:f, s:f, s:o, s:o, s:o, s:o, s:o, s:o}", "kind", kind, "start_seconds",
        stretch->start_seconds, "end_seconds", stretch->end_seconds, "relative_speed",
        value_number(reading_of(phases_relative_speed(phases, stretch), READING_KERNEL)),
        "cpu_seconds", value_number(stretch->amounts[STRETCH_CPU_SECONDS]), "user_seconds",
        value_number(stretch->amounts[STRETCH_USER_SECONDS]), "counts",
        value_readings(&stretch->subject, &phases->counts, false), "metrics",
        value_readings(&stretch->subject, &phases->metrics, analysis->translated), "functions",
        value_functions(stretch, functions));
}

void records_of_phases(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (phase, &analysis->phases.all)
        record_emit(sink,
                    record_stretch(phase, kind_of(&analysis->phases, phase), FUNCTIONS_OF_PHASE));
}

void records_of_series(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (stretch, &analysis->phases.series)
        record_emit(sink, record_stretch(stretch, NULL, FUNCTIONS_OF_STRETCH));
}

static bool has_sums(const struct phases *phases)
{
    return phases->all.count > 2;
}

json_t *value_phase_sums(const struct analysis *analysis)
{
    const struct phases *phases = &analysis->phases;
    if (!has_sums(phases))
        return json_array();
    return json_pack("[o, o]", record_stretch(&phases->fast, "fast", FUNCTIONS_OF_PHASE),
                     record_stretch(&phases->slow, "slow", FUNCTIONS_OF_PHASE));
}

json_t *value_phase_basis(const struct analysis *analysis)
{
    return value_text(analysis->phases.all.count ? stretch_quantity_names[analysis->phases.basis]
                                                 : NULL);
}

// With the caller that waited longest.
static const char *blocked_words(struct page *page, const struct stretch *stretch,
                                 profile_id function)
{
    const struct profile *profile = stretch->subject.analysis->profile;
    array_for_each (call, &stretch->blocked_calls)
        if (call->function == function)
            return page_text(page, " blocked in %s",
                             words_function(page, caller_name(profile, call)));
    return " blocked";
}

static const char *functions_cell(struct page *page, const struct stretch *stretch)
{
    const struct profile *profile = stretch->subject.analysis->profile;
    bool is_waiting = phase_is_waiting(&stretch->subject.analysis->phases, stretch);
    double whole = 0;
    array_for_each (time, &stretch->functions)
        whole += time->cpu_seconds + (is_waiting ? time->blocked_seconds : 0);
    CLEANUP(name_list_deinit) name_list names = {0};
    array_for_each (time, &stretch->functions) {
        double blocked = is_waiting ? time->blocked_seconds : 0;
        const char *name = words_function(page, profile->functions.items[time->function].name);
        if (names.count < FUNCTIONS_IN_TEXT &&
            time->cpu_seconds + blocked > LEAST_NAMED_SHARE * whole)
            *array_push(&names) = page_text(
                page, "%s %.2f%s", name, time->cpu_seconds + blocked,
                blocked > time->cpu_seconds ? blocked_words(page, stretch, time->function) : "");
    }
    return name_list_join(&names, ", ", &page->arena);
}

static const char *traffic_cell(struct page *page, const struct stretch *phase)
{
    struct reading read = subject_reading(&phase->subject, "dram_read_bytes");
    struct reading written = subject_reading(&phase->subject, "dram_write_bytes");
    struct reading bytes = reading_derive(read.value + written.value, read, written);
    return reading_is_present(bytes)
               ? words_flagged(page, bytes, words_bytes(page, (double)bytes.value))
               : "";
}

static void add_phase(struct grid *grid, const struct stretch *phase, const char *kind,
                      const char *start)
{
    struct page *page = grid->page;
    const struct phases *phases = &phase->subject.analysis->phases;
    struct reading rate =
        subject_reading(&phase->subject, phases->basis == STRETCH_FLOPS ? "mflops" : "mips");
    struct reading busy = subject_reading(&phase->subject, "utilization_percent");
    double speed = phases_relative_speed(phases, phase);
    grid_add(grid, kind);
    grid_add(grid, start);
    grid_add(grid, page_text(page, "%.2f", stretch_seconds(phase)));
    grid_add(grid, isnan(speed) ? "" : page_text(page, "%.0f%%", 100 * speed));
    grid_add(grid, rate.reason ? "" : words_flagged(page, rate, words_number(page, rate.value)));
    grid_add(grid, busy.reason ? "" : page_text(page, "%.0Lf%%", busy.value));
    grid_add(grid, traffic_cell(page, phase));
    grid_add(grid, functions_cell(page, phase));
}

static void draw_chart(struct page *page, const struct phases *phases)
{
    static const char levels[] = "_.:-=+*#";
    const struct stretch *stretch = phases->series.items,
                         *last = stretch + phases->series.count - 1;
    char chart[CHART_WIDTH + 1] = "";
    size_t width = MIN_OF(CHART_WIDTH, page->width ? page->width - 4 : CHART_WIDTH);
    for (size_t i = 0; i < width; i++) {
        while (stretch < last &&
               stretch->end_seconds < last->end_seconds * ((double)i + 0.5) / (double)width)
            stretch++;
        double speed = phases_relative_speed(phases, stretch);
        chart[i] = (char)(isnan(speed) ? ' ' : levels[lround(7 * fmin(speed, 1))]);
    }
    page_line(page, "  %s", chart);
}

void section_phases(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const char *const bases[] = {"FLOPs", "instructions", "user time", "CPU time"};
    const struct phases *phases = &analysis->phases;
    const struct grid_column columns[] = {
        {.heading = "", .left = true},
        {.heading = "from"},
        {.heading = "for"},
        {.heading = "speed", .optional = true},
        {.heading = phases->basis == STRETCH_FLOPS ? "MFLOP/s" : "MIPS", .optional = true},
        {.heading = "CPU", .optional = true},
        {.heading = "simulated DRAM", .optional = true, .dispensable = true},
        {.heading = "functions", .left = true, .shrinks = true, .optional = true},
    };
    if (!phases->all.count) {
        page_heading(page, "Phases", NULL);
        page_line(page, "  The profile has no time series.");
        return;
    }
    page_heading(page, "Phases",
                 page_text(page, "seconds%s; speed is by %s",
                           analysis->translated ? ", translated" : "", bases[phases->basis]));
    draw_chart(page, phases);
    struct grid grid = GRID(page, columns);
    if (has_sums(phases)) {
        add_phase(&grid, &phases->fast, "all fast", "");
        add_phase(&grid, &phases->slow, "all slow", "");
    }
    size_t shown = MIN_OF(phases->all.count, rows);
    for (const struct stretch *phase = phases->all.items; phase < phases->all.items + shown;
         phase++)
        add_phase(&grid, phase, kind_of(phases, phase),
                  page_text(page, "%.2f", phase->start_seconds));
    grid_finish(&grid);
    page_rest(page, phases->all.count - shown);
}
