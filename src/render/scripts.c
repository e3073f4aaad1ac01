// The lines of Python scripts, as a table and as records.
#include "analysis/source.h"
#include "base/cleanup.h"
#include "render/cells.h"
#include "render/grid.h"
#include "render/parallel/fields.h"
#include "render/records.h"
#include "render/sections.h"
#include "render/words.h"

#define NOTABLE_SHARE 0.005 // of the scripts' time or FLOPs
#define LEADING_SHARE 0.2   // of the CPU time of all else

enum {
    LEAST_BYTES = 1000000
};

static uint64_t time_of_scripts(const struct analysis *analysis)
{
    uint64_t ns = 0;
    array_for_each (line, &analysis->scripts.lines)
        ns += script_line_ns(*line);
    return ns;
}

// A script that only starts other programs waits for them, and they are what matters.
bool scripts_lead_the_run(const struct analysis *analysis)
{
    double cpu_ns = 0;
    array_for_each (line, &analysis->scripts.lines)
        cpu_ns += (double)(*line)->figures.times.cpu_ns;
    double others_ns = (double)analysis->run.times.cpu_ns - cpu_ns;
    bool is_alone = analysis->profile->processes.count <= 2;
    return analysis->scripts.lines.count && (is_alone || cpu_ns >= LEADING_SHARE * others_ns);
}

static const char *estimate_cell(struct page *page, const char *cell)
{
    return *cell ? page_text(page, "~%s", cell) : "";
}

static const char *traffic_cell(struct page *page, const struct subject *subject)
{
    double bytes =
        subject_value(subject, "dram_read_bytes") + subject_value(subject, "dram_write_bytes");
    return bytes >= LEAST_BYTES ? words_bytes(page, bytes) : "";
}

static const char *place_cell(struct page *page, struct sources *sources,
                              const struct script_line *line)
{
    if (line->kind == SCRIPT_IMPORTS)
        return "[imports]";
    const struct profile *profile = sources->profile;
    const char *text = sources_line(sources, line->file, line->line);
    return page_text(page, "%s  %s", words_place(page, profile, line->file, line->line, 0),
                     text ? text + strspn(text, " ")
                          : profile->functions.items[line->function].name);
}

static bool is_notable(const struct script_line *line, uint64_t whole_ns)
{
    const struct subject *subject = &line->figures.subject;
    return (double)script_line_ns(line) > NOTABLE_SHARE * (double)whole_ns ||
           (!subject_hardly_has_flops(subject) &&
            subject_value(subject, "flops") >
                NOTABLE_SHARE * subject_value(&subject->analysis->run.subject, "flops"));
}

// Returns how many rows it has left out.
static size_t put_lines(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "Python", .optional = true},
        {.heading = "native", .optional = true},
        {.heading = "waiting", .optional = true},
        {.heading = "FLOPs", .optional = true},
        {.heading = "MFLOP/s", .optional = true},
        {.heading = "DRAM", .optional = true},
        {.heading = "line", .left = true, .shrinks = true},
    };
    CLEANUP(sources_deinit) struct sources sources = {.profile = analysis->profile};
    uint64_t whole_ns = time_of_scripts(analysis);
    struct grid grid = GRID(page, columns);
    size_t shown = 0;
    array_for_each (item, &analysis->scripts.lines) {
        const struct script_line *line = *item;
        const struct subject *subject = &line->figures.subject;
        if (shown == rows || (rows != SIZE_MAX && !is_notable(line, whole_ns)))
            continue;
        shown++;
        bool has_flops = !subject_hardly_has_flops(subject);
        grid_add(&grid, words_time(page, line->interpreter_ns, whole_ns));
        grid_add(&grid, words_time(page, line->native_ns, whole_ns));
        grid_add(&grid, words_time(page, line->waiting_ns, whole_ns));
        grid_add(&grid, estimate_cell(page, has_flops ? cell_count(page, subject, "flops") : ""));
        grid_add(&grid, estimate_cell(page, cell_flop_metric(page, subject, "mflops")));
        grid_add(&grid, estimate_cell(page, traffic_cell(page, subject)));
        grid_add(&grid, place_cell(page, &sources, line));
    }
    if (shown)
        page_heading(page, "Lines of the script", words_time_remark(page, analysis));
    grid_finish(&grid);
    return shown ? analysis->scripts.lines.count - shown : 0;
}

void section_top_script_lines(struct page *page, const struct analysis *analysis, size_t rows)
{
    put_lines(page, analysis, rows);
}

void section_script_lines(struct page *page, const struct analysis *analysis, size_t rows)
{
    page_rest(page, put_lines(page, analysis, rows));
}

void records_of_script_lines(const struct analysis *analysis, struct record_sink *sink)
{
    const struct profile *profile = analysis->profile;
    const struct labels *labels = &analysis->labels;
    CLEANUP(sources_deinit) struct sources sources = {.profile = profile};
    array_for_each (item, &analysis->scripts.lines) {
        const struct script_line *line = *item;
        const struct subject *subject = &line->figures.subject;
        json_t *object = json_object();
        value_set(object, "kind", value_text(script_line_kind_name(line->kind)));
        field_place(object, profile, line->file, line->line);
        value_set(object, "function", value_text(profile->functions.items[line->function].name));
        value_set(object, "text", value_text(sources_line(&sources, line->file, line->line)));
        value_set(object, "interpreter_seconds", value_seconds(line->interpreter_ns));
        value_set(object, "native_seconds", value_seconds(line->native_ns));
        value_set(object, "waiting_seconds", value_seconds(line->waiting_ns));
        value_set(object, "samples", json_integer((json_int_t)line->figures.times.samples));
        value_set(object, "counts", value_readings(subject, &labels->script_counts, false));
        value_set(object, "metrics",
                  value_readings(subject, &labels->script_metrics, analysis->translated));
        record_emit(sink, object);
    }
}
