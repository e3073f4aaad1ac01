#include "analysis/scripts.h"

#include <math.h>

#include "analysis/analysis.h"
#include "analysis/script_counts.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/python_paths.h"

enum {
    SAMPLES_FOR_A_FIGURE = 10, // with fewer, a rate is off by a third, and a zero says nothing
};

const char *const script_count_names[] = {"flops", "instructions", "dram_read_bytes",
                                          "dram_write_bytes"};

// The rows of code that are Python's.
struct row_index {
    struct map functions;
    struct map lines;
};

const char *script_line_kind_name(enum script_line_kind kind)
{
    static const char *const names[] = {"line", "imports", "installed"};
    return names[kind];
}

static struct reading count_of(const struct script_figures *figures, enum script_count count)
{
    const struct subject *run = &figures->subject.analysis->run.subject;
    struct reading whole = subject_reading(run, script_count_names[count]);
    double value = round(figures->counts.of[count]);
    if (!reading_is_present(whole))
        return whole;
    if (!(figures->counts.known >> count & 1) ||
        (value < 1 && figures->times.samples < SAMPLES_FOR_A_FIGURE))
        return reading_absent("too few samples of it fell here", NULL);
    return (struct reading){
        .value = value, .source = READING_SAMPLED, .estimate = true, .partial = whole.partial};
}

static bool lookup(const struct subject *subject, const struct quantity *quantity,
                   struct reading *reading)
{
    const struct script_figures *figures = (const struct script_figures *)subject;
    if (quantity->kind == QUANTITY_WALL_SECONDS || quantity->kind == QUANTITY_CPU_SECONDS) {
        *reading = figures->times.samples >= SAMPLES_FOR_A_FIGURE
                       ? reading_of(seconds_from_ns(figures->times.cpu_ns), READING_SAMPLED)
                       : reading_absent("it has too few samples of time", NULL);
        return true;
    }
    // Sampled times leave the bursts out.
    if (quantity->kind == QUANTITY_SIMULATION_SECONDS) {
        *reading = reading_of(0, READING_SAMPLED);
        return true;
    }
    for (enum script_count count = 0; count < SCRIPT_COUNTS; count++) {
        if (strcmp(quantity->name, script_count_names[count]) == 0) {
            *reading = count_of(figures, count);
            return true;
        }
    }
    return false;
}

static uint64_t line_key(profile_id file, unsigned line)
{
    return (uint64_t)file << 32 | line;
}

static struct script_line *line_for(struct analysis *analysis, struct map *lines,
                                    enum script_line_kind kind, const struct profile_location *at)
{
    uint64_t *known = map_insert(lines, line_key(at->file, at->line), NULL);
    if (!*known) {
        struct script_line *line = arena_zeroed(&analysis->arena, 1, sizeof *line);
        *line = (struct script_line){.figures.subject = {analysis, lookup},
                                     .kind = kind,
                                     .function = at->function,
                                     .file = at->file,
                                     .line = at->line};
        *known = (uintptr_t)(*array_push(&analysis->scripts.lines) = line);
    }
    return (struct script_line *)*known;
}

// Packages make functions from strings, as namedtuple does.
static bool is_made_by_package(const struct analysis *analysis,
                               const struct profile_context *context, const char *path)
{
    const struct profile *profile = analysis->profile;
    profile_id caller = profile->contexts.items[analysis->scripts.frames[context->parent]].location;
    const char *callers_path = profile->files.items[profile->locations.items[caller].file].path;
    return strcmp(path, "<string>") == 0 && callers_path && python_path_is_installed(callers_path);
}

// A module of the user's that works while it is imported still has lines of its own.
static struct script_line *line_of_frame(struct analysis *analysis, struct map *lines,
                                         const struct profile_context *context)
{
    const struct profile *profile = analysis->profile;
    const struct profile_location *at = &profile->locations.items[context->location];
    const char *path = profile->files.items[at->file].path ?: "";
    struct script_line *outer = analysis->scripts.of_contexts[context->parent];
    if (python_path_is_importer(path))
        return line_for(analysis, lines, SCRIPT_IMPORTS, &(struct profile_location){0});
    if (!at->line || (outer && is_made_by_package(analysis, context, path)))
        return outer;
    if (!python_path_is_installed(path))
        return line_for(analysis, lines, SCRIPT_OWN_LINE, at);
    return outer && outer->kind != SCRIPT_INSTALLED_LINE
               ? outer
               : line_for(analysis, lines, SCRIPT_INSTALLED_LINE, at);
}

static void place_contexts(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct scripts *scripts = &analysis->scripts;
    CLEANUP(map_deinit) struct map lines = {0};
    scripts->frames = arena_zeroed(&analysis->arena, profile->contexts.count, sizeof(profile_id));
    scripts->of_contexts = arena_zeroed(&analysis->arena, profile->contexts.count, sizeof(void *));
    for (profile_id id = 1; (size_t)id < profile->contexts.count; id++) {
        const struct profile_context *context = &profile->contexts.items[id];
        bool is_python = module_of_location(profile, context->location) == scripts->module;
        scripts->frames[id] = is_python ? id : scripts->frames[context->parent];
        scripts->of_contexts[id] = is_python ? line_of_frame(analysis, &lines, context)
                                             : scripts->of_contexts[context->parent];
    }
}

static void add_times(struct analysis *analysis)
{
    const struct scripts *scripts = &analysis->scripts;
    array_for_each (time, &analysis->profile->times) {
        struct script_line *line = scripts->of_contexts[time->context];
        if (!line)
            continue;
        struct times times = times_of_row(analysis->profile, time);
        times_add(&line->figures.times, times);
        bool is_interpreted = scripts->frames[time->context] == time->context;
        *(is_interpreted ? &line->interpreter_ns : &line->native_ns) += times_work_ns(&times);
        line->waiting_ns += times.spin_ns + row_blocked_ns(time);
    }
    array_for_each (work, &analysis->profile->script_work) {
        struct script_line *line = scripts->of_contexts[work->context];
        if (line) {
            line->repeated_faults += work->repeated_faults;
            line->repeated_faults_ns += work->repeated_faults_ns;
        }
    }
}

static void index_row(struct analysis *analysis, struct code_row *row, struct map *rows,
                      uint64_t key)
{
    uint64_t *known = map_find(rows, key);
    if (!known)
        return;
    struct script_figures *figures = arena_zeroed(&analysis->arena, 1, sizeof *figures);
    *figures = (struct script_figures){.subject = {analysis, lookup}, .times = row->total};
    row->script = figures;
    *known = (uintptr_t)figures;
}

static void index_rows(struct analysis *analysis, struct row_index *index)
{
    const struct profile *profile = analysis->profile;
    array_for_each (at, &profile->locations) {
        if (profile->functions.items[at->function].module != analysis->scripts.module)
            continue;
        map_insert(&index->functions, (uint64_t)at->function, NULL);
        map_insert(&index->lines, line_key(at->file, at->line), NULL);
    }
    array_for_each (row, &analysis->code.functions)
        index_row(analysis, row, &index->functions, (uint64_t)row->function);
    array_for_each (row, &analysis->code.lines)
        index_row(analysis, row, &index->lines, line_key(row->file, row->line));
}

static void add_to(struct script_figures *figures, profile_id context,
                   const struct script_counts *counts)
{
    if (!figures || figures->last_context == context)
        return;
    figures->last_context = context;
    figures->counts.known |= counts->known;
    for (int count = 0; count < SCRIPT_COUNTS; count++)
        figures->counts.of[count] += counts->of[count];
}

static struct script_figures *figures_at(const struct map *rows, uint64_t key)
{
    const uint64_t *known = map_find(rows, key);
    return known ? (struct script_figures *)*known : NULL;
}

static void add_counts(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const struct scripts *scripts = &analysis->scripts;
    CLEANUP_FREE struct script_counts *counts = script_counts_by_context(analysis);
    struct row_index index = {0};
    index_rows(analysis, &index);
    for (profile_id id = 1; (size_t)id < profile->contexts.count; id++) {
        if (!counts[id].known)
            continue;
        if (scripts->of_contexts[id])
            add_to(&scripts->of_contexts[id]->figures, id, &counts[id]);
        for (profile_id frame = id; frame;
             frame = scripts->frames[profile->contexts.items[frame].parent]) {
            const struct profile_location *at =
                &profile->locations.items[profile->contexts.items[frame].location];
            add_to(figures_at(&index.functions, (uint64_t)at->function), id, &counts[id]);
            add_to(figures_at(&index.lines, line_key(at->file, at->line)), id, &counts[id]);
        }
    }
    map_deinit(&index.functions);
    map_deinit(&index.lines);
}

static int compare_lines(const void *first, const void *second)
{
    const struct script_line *a = *(struct script_line *const *)first;
    const struct script_line *b = *(struct script_line *const *)second;
    return COMPARE(a->kind == SCRIPT_INSTALLED_LINE, b->kind == SCRIPT_INSTALLED_LINE)
               ?: COMPARE(script_line_ns(b), script_line_ns(a))
                  ?: COMPARE(line_key(a->file, a->line), line_key(b->file, b->line));
}

void scripts_build(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct scripts *scripts = &analysis->scripts;
    for (profile_id id = 1; (size_t)id < profile->modules.count; id++)
        if (strcmp(profile->modules.items[id].path, PYTHON_MODULE) == 0)
            scripts->module = id;
    if (!scripts->module)
        return;
    place_contexts(analysis);
    add_times(analysis);
    add_counts(analysis);
    // A line that only calls others of the user's has nothing of its own.
    size_t kept = 0;
    array_for_each (line, &scripts->lines)
        if (script_line_ns(*line) || (*line)->figures.counts.of[SCRIPT_FLOPS] > 0)
            scripts->lines.items[kept++] = *line;
    scripts->lines.count = kept;
    array_sort(&scripts->lines, compare_lines);
}

void scripts_deinit(struct scripts *scripts)
{
    array_deinit(&scripts->lines);
}
