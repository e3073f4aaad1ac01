// A loop is known by the branches that control it: those that leave it or go back to its header.
// The innermost inlined function that has all of them, and most of the loop's other instructions,
// holds the loop, and their first line is where it begins. If the source file is at hand, the loop
// statement around that line gives the true first and last line.
#include "collect/code/loop_source.h"

#include "base/cleanup.h"
#include "collect/code/locations.h"

struct parsed_source {
    char *path;
    struct loop_statements statements;
};

typedef ARRAY(const struct code_place *) place_list;

// What a loop's instructions say about it.
struct evidence {
    place_list controls;
    place_list work; // of all instructions but those that only move a value, which stray the most
    bool has_calls;
    const struct loop_statements *statements;
    const struct loop_statement *statement; // or NULL
    bool is_controlled_there;  // by the statement's own test, not by some line of its body
    bool deals_out_iterations; // it fetches chunks of an OpenMP loop, which is inside it
};

void loop_sources_deinit(struct loop_sources *sources)
{
    array_for_each (file, &sources->files) {
        loop_statements_deinit(&(*file)->statements);
        free((*file)->path);
        free(*file);
    }
    array_deinit(&sources->files);
}

static const struct loop_statements *statements_of(struct loop_sources *sources,
                                                   const struct module *module, const char *path)
{
    array_for_each (file, &sources->files)
        if (strcmp((*file)->path, path) == 0)
            return &(*file)->statements;
    struct parsed_source *file = *array_push(&sources->files) = memory_zeroed(1, sizeof *file);
    file->path = text_copy(path);
    CLEANUP_FREE char *text = locations_read_source(module, sources->choice, path).text;
    loop_statements_init(&file->statements, path, text ?: "");
    return &file->statements;
}

static bool is_same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

// Counted from the outermost.
static const struct code_frame *frame_at(const struct code_place *place, uint32_t depth)
{
    return &place->frames[place->count - 1 - depth];
}

// Whether both places lie in the same copy of the function at that depth.
static bool share_frame(const struct code_place *a, const struct code_place *b, uint32_t depth)
{
    if (a->count <= depth || b->count <= depth)
        return false;
    for (uint32_t i = 1; i <= depth; i++)
        if (frame_at(a, i - 1)->line != frame_at(b, i - 1)->line ||
            !is_same_text(frame_at(a, i)->function, frame_at(b, i)->function))
            return false;
    return true;
}

static size_t count_sharing(const place_list *places, const struct code_place *with, uint32_t depth)
{
    size_t count = 0;
    array_for_each (place, places)
        count += share_frame(*place, with, depth);
    return count;
}

static uint32_t line_of(const struct loop_source *source, const struct code_place *place)
{
    if (!share_frame(place, source->place, source->depth))
        return 0;
    const struct code_frame *frame = frame_at(place, source->depth);
    bool precedes_function =
        frame->line < frame->first_line && is_same_text(frame->file, frame->line_file);
    return is_same_text(frame->line_file, source->file) && !precedes_function ? frame->line : 0;
}

uint32_t loop_source_line_of(const struct loop_source *source, struct module *module,
                             const struct flow_instruction *instruction)
{
    return line_of(source, module_place(module, instruction->offset));
}

static bool is_in_same_frame(const struct loop_source *a, const struct loop_source *b)
{
    return a->line && b->line && a->depth == b->depth && is_same_text(a->file, b->file) &&
           share_frame(a->place, b->place, a->depth);
}

bool loop_source_is_same(const struct loop_source *a, const struct loop_source *b)
{
    return is_in_same_frame(a, b) && a->line == b->line && a->last_line == b->last_line;
}

static bool controls_loop(const struct loop_nest *nest, uint32_t loop, uint32_t block)
{
    const struct flow_instruction *last = control_flow_last(&nest->flow, block);
    if (!last || last->step.kind != STEP_BRANCH)
        return false;
    for_each_edge_out_of (edge, &nest->flow, block)
        if (edge->to == nest->loops.items[loop].header || loop_nest_is_exit(nest, loop, edge))
            return true;
    return false;
}

static void gather(const struct loop_nest *nest, uint32_t loop, struct evidence *evidence)
{
    const struct control_flow *flow = &nest->flow;
    array_for_each (block, &nest->loops.items[loop].blocks) {
        for_each_instruction_of (instruction, flow, *block) {
            if (control_flow_effect(instruction) != EFFECT_MOVES)
                *array_push(&evidence->work) = module_place(flow->module, instruction->offset);
            evidence->has_calls |=
                instruction->step.kind == STEP_CALL && nest->loop_of[*block] == loop;
        }
        if (controls_loop(nest, loop, *block))
            *array_push(&evidence->controls) =
                module_place(flow->module, control_flow_last(flow, *block)->offset);
    }
}

static uint32_t first_line_of(const struct loop_source *source, const place_list *places)
{
    uint32_t first = 0;
    array_for_each (place, places) {
        uint32_t line = line_of(source, *place);
        first = line && (!first || line < first) ? line : first;
    }
    return first;
}

// How many of the places have a line from `first` to `last`.
static size_t count_within(const struct loop_source *source, const place_list *places,
                           uint32_t first, uint32_t last)
{
    size_t count = 0;
    array_for_each (place, places) {
        uint32_t line = line_of(source, *place);
        count += line >= first && line <= last;
    }
    return count;
}

static void choose_frame(struct loop_source *source, const struct evidence *evidence)
{
    const place_list *deciding = evidence->controls.count ? &evidence->controls : &evidence->work;
    source->place = deciding->count ? deciding->items[0] : source->place;
    source->depth = source->place->count - 1;
    while (
        source->depth &&
        (count_sharing(deciding, source->place, source->depth) < deciding->count ||
         2 * count_sharing(&evidence->work, source->place, source->depth) < evidence->work.count))
        source->depth--;
    // The loop may be in a file that the function includes.
    source->file = loop_source_frame(source)->file;
    if (!first_line_of(source, &evidence->work))
        source->file = loop_source_frame(source)->line_file;
}

static void choose_lines(struct loop_source *source, const struct evidence *evidence)
{
    uint32_t first = first_line_of(source, &evidence->work);
    uint32_t control = first_line_of(source, &evidence->controls) ?: first;
    source->line = source->control_line = source->control_last_line = control;
    array_for_each (place, &evidence->work)
        source->last_line = MAX_OF(source->last_line, line_of(source, *place));
    // The body of a `do ... while` comes before its test.
    if (first < control && count_within(source, &evidence->work, 1, control - 1) >=
                               count_within(source, &evidence->work, control, UINT32_MAX)) {
        source->line = first;
        source->control_line = source->control_last_line = 0;
    }
}

// NULL if the statement is one around the function, as it may be for a lambda or an OpenMP region.
static const struct loop_statement *if_in_function(const struct loop_source *source,
                                                   const struct loop_statement *statement)
{
    const struct code_frame *frame = loop_source_frame(source);
    return statement && statement->line < frame->first_line &&
                   is_same_text(frame->file, source->file)
               ? NULL
               : statement;
}

static bool is_control_line(const struct evidence *evidence, uint32_t line)
{
    const struct loop_statement *statement = evidence->statement;
    bool ends_with_control = evidence->statements->is_fortran || !statement->control_last_line;
    return (line >= statement->directive_line && line <= statement->control_last_line) ||
           (ends_with_control && line == statement->last_line);
}

static void choose_statement(const struct loop_source *source, struct evidence *evidence)
{
    uint32_t control = first_line_of(source, &evidence->controls) ?: source->line;
    const struct loop_statement *statement =
        if_in_function(source, loop_statements_at(evidence->statements, control));
    size_t lines = count_within(source, &evidence->work, 1, UINT32_MAX);
    while (statement && 2 * count_within(source, &evidence->work, statement->directive_line,
                                         statement->last_line) <
                            lines)
        statement = if_in_function(source, loop_statements_around(evidence->statements, statement));
    evidence->statement = statement;
    array_for_each (place, &evidence->controls)
        evidence->is_controlled_there |=
            statement && is_control_line(evidence, line_of(source, *place));
}

static bool has_directive(const struct loop_statement *statement)
{
    return statement->directive_line < statement->line;
}

// The nearest loop around this one that was given the statement, or NO_INDEX.
static uint32_t outer_loop_with(const struct loop_nest *nest, const struct evidence *all,
                                uint32_t loop, const struct loop_statement *statement)
{
    const struct compiled_loop *loops = nest->loops.items;
    uint32_t outer = loops[loop].parent;
    while (outer != NO_INDEX && (all[outer].statement != statement ||
                                 !is_in_same_frame(&loops[outer].source, &loops[loop].source)))
        outer = loops[outer].parent;
    return outer;
}

// A macro or an array statement makes a loop of its own inside a statement's body.
static bool is_implicit(const struct loop_nest *nest, const struct evidence *all, uint32_t loop)
{
    const struct evidence *own = &all[loop];
    const struct loop_source *source = &nest->loops.items[loop].source;
    if (own->is_controlled_there)
        return false;
    uint32_t outer = outer_loop_with(nest, all, loop, own->statement);
    bool is_fortran = own->statements->is_fortran;
    if (has_directive(own->statement))
        return outer != NO_INDEX && is_fortran && !all[outer].has_calls;
    return outer != NO_INDEX || (is_fortran && source->line == source->last_line);
}

// gcc gives some of a loop's branches the line of the loop inside it, so two can claim a statement.
static void give_way_to(const struct loop_nest *nest, struct evidence *all, uint32_t inner)
{
    const struct loop_statement *statement = all[inner].statement;
    for (uint32_t outer = inner;
         (outer = outer_loop_with(nest, all, outer, statement)) != NO_INDEX;) {
        const struct loop_statement *around =
            if_in_function(&nest->loops.items[outer].source,
                           loop_statements_around(all[inner].statements, statement));
        if (has_directive(statement))
            all[outer].deals_out_iterations = true;
        else if (around && outer_loop_with(nest, all, outer, around) == NO_INDEX)
            all[outer].statement = around;
    }
}

// Compilers may make a nest of one loop whose body has several ways back to its test. A statement
// of one line may as well hold a macro or an array statement that is a loop of its own.
static bool is_split_off(const struct loop_nest *nest, const struct evidence *all, uint32_t loop)
{
    const struct loop_statement *statement = all[loop].statement;
    uint32_t parent = nest->loops.items[loop].parent;
    return statement && parent != NO_INDEX && !all[parent].deals_out_iterations &&
           statement->last_line > statement->control_last_line &&
           outer_loop_with(nest, all, loop, statement) == parent;
}

static void take_statement(struct loop_source *source, const struct evidence *evidence)
{
    const struct loop_statement *statement = evidence->statement;
    source->line = evidence->deals_out_iterations ? statement->directive_line : statement->line;
    source->last_line = statement->last_line;
    source->control_line = statement->control_last_line ? statement->directive_line : 0;
    source->control_last_line = statement->control_last_line;
}

static uint64_t header_offset(const struct loop_nest *nest, const struct compiled_loop *loop)
{
    array_for_each (block, &loop->blocks)
        for_each_instruction_of (instruction, &nest->flow, *block)
            return instruction->offset;
    return 0;
}

void loop_sources_locate(struct loop_sources *sources, struct loop_nest *nest)
{
    struct compiled_loop *loops = nest->loops.items;
    uint32_t count = (uint32_t)nest->loops.count;
    CLEANUP_FREE struct evidence *all = memory_zeroed(count + 1, sizeof *all);
    bool has_lines = count && !module_why_no_lines(nest->flow.module);
    for (uint32_t i = 0; i < count; i++) {
        struct loop_source *source = &loops[i].source;
        source->place = module_place(nest->flow.module, header_offset(nest, &loops[i]));
        if (!has_lines)
            continue;
        gather(nest, i, &all[i]);
        choose_frame(source, &all[i]);
        choose_lines(source, &all[i]);
        if (source->line) {
            all[i].statements = statements_of(sources, nest->flow.module, source->file);
            choose_statement(source, &all[i]);
        }
        if (all[i].statement && is_implicit(nest, all, i))
            all[i].statement = NULL;
        array_deinit(&all[i].controls);
        array_deinit(&all[i].work);
    }
    for (uint32_t i = count; i-- > 0;)
        if (all[i].statement)
            give_way_to(nest, all, i);
    for (uint32_t i = 0; i < count; i++) {
        if (all[i].statement)
            take_statement(&loops[i].source, &all[i]);
        loops[i].source.is_split_off = is_split_off(nest, all, i);
        for (uint32_t outer = loops[i].parent; outer != NO_INDEX; outer = loops[outer].parent)
            loops[i].source.level += loop_source_is_same(&loops[outer].source, &loops[i].source);
    }
}
