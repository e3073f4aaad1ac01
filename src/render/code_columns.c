#include "render/code_columns.h"

#include "render/cells.h"
#include "render/words.h"

void code_columns_insert(struct grid *grid, size_t at, const struct analysis *analysis,
                         enum column_place place)
{
    const struct labels *labels = &analysis->labels;
    struct grid_column *all = arena_zeroed(
        &grid->page->arena, grid->column_count + labels->code_columns.count, sizeof *all);
    struct grid_column *next = mempcpy(all, grid->columns, at * sizeof *all);
    array_for_each (label, &labels->code_columns)
        if (column_is_shown(label->column, place))
            *next++ = (struct grid_column){
                .heading = label->column->heading,
                .optional = true,
                .dispensable = label->column->dispensable_in & 1U << place,
            };
    next = mempcpy(next, grid->columns + at, (grid->column_count - at) * sizeof *all);
    grid->columns = all;
    grid->column_count = (size_t)(next - all);
}

// A few stray FLOPs, as a shell has, are not worth a column or a row.
static bool is_stray(const struct subject *subject, const struct label *label)
{
    return label->is_about_flops && subject_hardly_has_flops(subject);
}

static const char *cell_of(struct page *page, const struct subject *subject,
                           const struct label *label)
{
    if (label->column->style == COLUMN_VECTOR)
        return cell_vector(page, subject);
    if (label->column->style == COLUMN_PRECISION)
        return cell_precision(page, subject);
    if (label->is_metric)
        return is_stray(subject, label) ? "" : cell_metric(page, subject, label->name);
    return is_stray(subject, label) && is_stray(&subject->analysis->run.subject, label)
               ? ""
               : cell_count(page, subject, label->name);
}

// A table's heading names the source of its counts, which is never the simulation or the clock.
static const char *marked(struct page *page, const struct subject *subject,
                          const struct label *label, const char *cell)
{
    struct reading reading = subject_reading(subject, label->name);
    bool is_apart = reading.source >= READING_SAMPLED && reading.estimate;
    return reading_is_present(reading) && is_apart ? page_text(page, "~%s", cell) : cell;
}

void code_columns_fill(struct grid *grid, const struct analysis *analysis, enum column_place place,
                       const struct subject *subject)
{
    array_for_each (label, &analysis->labels.code_columns) {
        if (!column_is_shown(label->column, place))
            continue;
        // Beside source, most counts of most lines are 0, and would hide the others.
        bool is_blank = !subject || (place == COLUMN_IN_SOURCE && !label->is_metric &&
                                     subject_value(subject, label->name) == 0);
        const char *cell = is_blank ? "" : cell_of(grid->page, subject, label);
        grid_add(grid, *cell ? marked(grid->page, subject, label, cell) : "");
    }
}

bool code_columns_have_share(const struct subject *subject, enum column_place place, double share)
{
    const struct analysis *analysis = subject->analysis;
    array_for_each (label, &analysis->labels.code_columns)
        if (column_is_shown(label->column, place) && !label->is_metric &&
            subject_value(subject, label->name) >
                share * subject_value(&analysis->run.subject, label->name) &&
            !is_stray(subject, label))
            return true;
    return false;
}
