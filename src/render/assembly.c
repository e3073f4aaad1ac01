// Hot code as assembly, between the source lines that it came from.
#include "analysis/assembly.h"

#include "analysis/source.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "isa/disassembly.h"
#include "render/cells.h"
#include "render/grid.h"
#include "render/loops.h"
#include "render/words.h"

enum {
    HOT_PERCENT = 1, // of the run for a function or a loop, and of its function for an instruction
    NEIGHBOURS = 3,  // instructions
    FIGURE_COLUMNS = 4,
    DEEPEST_GUTTER = 8,
};

struct listing {
    struct page *page;
    const struct analysis *analysis;
    struct sources sources;
    bool shows_all;
    bool *is_hot_loop; // by compiled loop
};

static bool is_hot(const struct analysis *analysis, uint64_t cpu_ns, uint64_t executions)
{
    return cpu_ns > analysis->run.times.cpu_ns / 100 * HOT_PERCENT ||
           (double)executions >
               subject_value(&analysis->run.subject, "instructions") / 100 * HOT_PERCENT;
}

static bool *find_hot_loops(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    size_t count = profile->compiled_loops.count;
    CLEANUP_FREE uint64_t *executions = memory_zeroed(count, sizeof *executions);
    array_for_each (instruction, &profile->instructions)
        executions[instruction->compiled_loop] += instruction->executions;
    bool *hot = memory_zeroed(count, sizeof *hot);
    for (size_t id = 1; id < count; id++)
        hot[id] = is_hot(analysis, analysis->loops.versions[id].self.cpu_ns, executions[id]);
    return hot;
}

// A bar for each loop around the instruction.
static const char *gutter_of(const struct profile *profile, profile_id loop)
{
    static const char bars[DEEPEST_GUTTER + 1] = "||||||||";
    size_t depth = 0;
    for (; loop && depth < DEEPEST_GUTTER; loop = profile->compiled_loops.items[loop].parent)
        depth++;
    return bars + DEEPEST_GUTTER - depth;
}

static void add_remark(struct grid *grid, const char *gutter, const char *text)
{
    for (int i = 0; i < FIGURE_COLUMNS; i++)
        grid_add(grid, "");
    grid_add(grid, gutter);
    grid_add(grid, text);
}

static const char *loop_remark(const struct listing *listing,
                               const struct profile_compiled_loop *compiled)
{
    struct page *page = listing->page;
    const struct analysis *analysis = listing->analysis;
    const char *place =
        words_loop_place(page, analysis->profile, &analysis->loops.by_id[compiled->loop]);
    if (!compiled->is_counted)
        return page_text(page, "Loop %s", place);
    return page_text(page, "Loop %s: %s, %s", place,
                     words_counted(page, compiled->entries, "entry", "entries"),
                     words_counted(page, compiled->iterations, "iteration", "iterations"));
}

static const char *source_remark(struct listing *listing, const struct profile_location *place)
{
    const char *text = sources_line(&listing->sources, place->file, place->line) ?: "";
    text += strspn(text, " ");
    return page_text(
        listing->page, "%s%s%s",
        words_place(listing->page, listing->analysis->profile, place->file, place->line, 0),
        *text ? "  " : "", text);
}

// Neither 0% nor 100% unless it is never or always.
static const char *taken_cell(struct page *page, const struct profile_instruction *branch)
{
    if (!branch->is_counted_branch || !branch->executions)
        return "";
    if (!branch->taken || branch->taken >= branch->executions)
        return branch->taken ? "100%" : "0%";
    double percent = 100 * (double)branch->taken / (double)branch->executions;
    return percent < 0.05     ? "<0.1%"
           : percent >= 99.95 ? ">99.9%"
                              : page_text(page, "%.1f%%", percent);
}

static void add_instruction(struct grid *grid, const struct listing *listing,
                            const struct assembly_line *line)
{
    struct page *page = listing->page;
    const struct analysis *analysis = listing->analysis;
    const struct profile_instruction *row = line->instruction;
    grid_add(grid, !line->self.samples ? ""
                   : page->percent ? words_time(page, line->self.cpu_ns, analysis->run.times.cpu_ns)
                                   : words_whole(page, line->self.samples));
    grid_add(grid, row->is_counted ? words_whole(page, row->executions) : "");
    grid_add(grid, taken_cell(page, row));
    grid_add(grid, page_text(page, "%llx", (unsigned long long)row->address));
    grid_add(grid, gutter_of(analysis->profile, row->compiled_loop));
    struct instruction_text text = disassemble(row->machine, row->code, row->size, row->address);
    grid_add(grid, row->callee
                       ? page_text(page, "  %s <%s>", text.text, words_function(page, row->callee))
                       : page_text(page, "  %s", text.text));
}

static bool is_shown(const struct listing *listing, const struct assembly_function *function,
                     const struct assembly_line *line, uint64_t most_executions)
{
    const struct profile_instruction *row = line->instruction;
    if (!row->size || listing->shows_all)
        return row->size;
    if (listing->is_hot_loop[row->compiled_loop])
        return true;
    // Without counts, the straight code around a sample is all that is known to have run.
    if (!row->is_counted) {
        const struct assembly_line *first = function->lines.items;
        size_t own = (size_t)(line - first);
        for (size_t i = own - MIN_OF(own, (size_t)NEIGHBOURS);
             i <= own + NEIGHBOURS && i < function->lines.count; i++)
            if (first[i].self.cpu_ns)
                return true;
        return false;
    }
    return row->executions > most_executions / 100 * HOT_PERCENT ||
           line->self.cpu_ns > function->self.cpu_ns / 100 * HOT_PERCENT;
}

static void put_function(struct listing *listing, const struct assembly_function *function)
{
    static const struct grid_column columns[] = {
        {.heading = "samples", .optional = true},
        {.heading = "executions", .optional = true},
        {.heading = "taken", .optional = true},
        {.heading = "address"},
        {.heading = "", .left = true, .optional = true},
        {.heading = "", .left = true, .tight = true, .shrinks = true},
    };
    struct page *page = listing->page;
    const struct profile *profile = listing->analysis->profile;
    uint64_t most_executions = 0;
    array_for_each (line, &function->lines)
        most_executions = MAX_OF(most_executions, line->instruction->executions);
    struct grid grid = GRID(page, columns);
    const struct profile_location *shown = &profile->locations.items[0];
    uint64_t next_address = 0;
    array_for_each (line, &function->lines) {
        const struct profile_instruction *row = line->instruction;
        if (!is_shown(listing, function, line, most_executions))
            continue;
        const struct profile_compiled_loop *loop =
            &profile->compiled_loops.items[row->compiled_loop];
        const struct profile_location *place = &profile->locations.items[row->location];
        const char *gutter = gutter_of(profile, row->compiled_loop);
        if (next_address && row->address != next_address)
            add_remark(&grid, "", "...");
        if (row->compiled_loop && loop->address == row->address)
            add_remark(&grid, gutter, loop_remark(listing, loop));
        if (place->line && (place->line != shown->line || place->file != shown->file))
            add_remark(&grid, gutter, source_remark(listing, place));
        add_instruction(&grid, listing, line);
        shown = place;
        next_address = row->address + row->size;
    }
    const struct profile_function *own = &profile->functions.items[function->function];
    page_heading(page, words_function(page, own->name),
                 page_text(page, "%s%s", words_place(page, profile, 0, 0, own->module),
                           function->is_partial ? "; partial counts" : ""));
    grid_finish(&grid);
}

// Why nothing can be shown, or NULL.
static const char *why_no_code(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    array_for_each (instruction, &profile->instructions)
        if (instruction->size)
            return NULL;
    if (profile->instructions.count > 1)
        return "the run was made with --no-source, which leaves the program's code out";
    return "the profile holds no instructions: no function took enough of the run, or the profile "
           "is of format 1";
}

struct error *render_assembly(const struct analysis *analysis, const char *function,
                              const struct text_options *options, bool follows_text, FILE *out)
{
    CLEANUP(assembly_deinit) assembly functions = assembly_build(analysis);
    const char *lack = why_no_code(analysis);
    if (function && !lack)
        TRY(assembly_select(&functions, analysis->profile, function));
    CLEANUP(page_deinit)
    struct page page = {.out = out,
                        .width = options->width,
                        .bold = options->bold,
                        .percent = options->percent,
                        .started = follows_text};
    page_heading(&page, "Assembly", cells_remark(&page, analysis));
    if (lack) {
        page_prose(&page, 2, 4, "n/a: %s", lack);
        return NULL;
    }
    CLEANUP_FREE bool *is_hot_loop = find_hot_loops(analysis);
    struct listing listing = {&page,
                              analysis,
                              {.profile = analysis->profile},
                              function || options->rows == SIZE_MAX,
                              is_hot_loop};
    size_t shown = 0;
    array_for_each (each, &functions) {
        if (shown < options->rows &&
            (listing.shows_all || !shown ||
             is_hot(analysis, times_work_ns(&each->self), each->executions))) {
            put_function(&listing, each);
            shown++;
        }
    }
    page_rest(&page, functions.count - shown);
    sources_deinit(&listing.sources);
    return NULL;
}
