#include "analysis/compare/diff.h"

#include <math.h>

#define LEAST_CLEAR_SECONDS 0.05
#define LEAST_CLEAR_SHARE 0.25

static struct reading reading_in(const struct item *item, const char *name)
{
    return item ? subject_reading(&item->subject, name) : reading_absent("the run lacks it", NULL);
}

struct change change_of(const struct matched_row *row, const char *name)
{
    struct change change = {.name = name,
                            .before = reading_in(row->items[BEFORE], name),
                            .after = reading_in(row->items[AFTER], name),
                            .amount = NAN,
                            .percent = NAN};
    if (reading_is_present(change.before) && reading_is_present(change.after)) {
        change.amount = change.after.value - change.before.value;
        change.percent =
            change.amount == 0 ? 0 : (double)(100 * change.amount / fabsl(change.before.value));
    }
    return change;
}

static double value_in(const struct item *item, const char *name)
{
    return item ? subject_value(&item->subject, name) : 0;
}

static double distance(const struct matched_row *row, const char *name)
{
    return fabs(value_in(row->items[AFTER], name) - value_in(row->items[BEFORE], name));
}

// Times vary from run to run and exact counts do not, so beside those a change must be clear.
static double clear_change_in_time(const struct matched_row *row)
{
    double before = row->items[BEFORE] ? row->items[BEFORE]->steady_seconds : 0;
    double after = row->items[AFTER] ? row->items[AFTER]->steady_seconds : 0;
    double change = fabs(after - before);
    return change >= fmax(LEAST_CLEAR_SECONDS, LEAST_CLEAR_SHARE * fmax(before, after)) ? change
                                                                                        : 0;
}

static double seconds_per_instruction(const struct comparison *comparison)
{
    double seconds = 0, instructions = 0;
    array_for_each (run, &comparison->runs) {
        seconds += subject_value(&run->analysis->run.subject, "cpu_seconds");
        instructions += subject_value(&run->analysis->run.subject, "instructions");
    }
    return seconds > 0 && instructions > 0 ? seconds / instructions : 1e-9;
}

// A row's weight is in seconds.
static void order_rows(struct diff *diff, enum item_kind kind, const char *time_name)
{
    matched_row_list *rows = &diff->comparison.rows[kind];
    bool is_exact = kind != ITEM_SITE;
    array_for_each (run, &diff->comparison.runs)
        is_exact &= run->analysis->code.has_exact_counts;
    double instruction = seconds_per_instruction(&diff->comparison);
    array_for_each (row, rows) {
        // A library's function has CPU time, and its wall time is its caller's.
        double seconds = fmax(distance(row, time_name),
                              kind == ITEM_FUNCTION ? distance(row, "self_seconds") : 0);
        // Time, brought below one instruction, also orders rows whose counts changed alike.
        double counted = (distance(row, "instructions") + seconds / (1 + seconds)) * instruction;
        row->weight = is_exact ? fmax(counted, clear_change_in_time(row)) : seconds;
    }
    matched_rows_sort(rows);
    bool counts_lead =
        is_exact && rows->count && rows->items->weight > clear_change_in_time(rows->items);
    diff->time_names[kind] = time_name;
    diff->is_by_counts[kind] = is_exact;
    diff->leading_names[kind] = counts_lead ? "instructions" : time_name;
}

static bool is_main(const struct diff *diff, const char *name)
{
    static const char *const names[] = {
        "wall_seconds", "cpu_seconds",         "max_rss_kb",   "instructions",
        "flops",        "parallel_efficiency", "load_balance", "communication_efficiency",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    bool is_chosen = false;
    array_for_each (run, &diff->comparison.runs) {
        figure_list figures = figures_worth_showing(run->analysis);
        array_for_each (figure, &figures)
            is_chosen |= strcmp(name, figure->label->name) == 0;
        array_deinit(&figures);
    }
    return is_chosen;
}

static int compare_totals(const void *first, const void *second)
{
    const struct total_change *a = first, *b = second;
    return COMPARE(fmax(fabs(b->change.percent), -1), fmax(fabs(a->change.percent), -1))
               ?: COMPARE(a->label, b->label);
}

void diff_init(struct diff *diff, struct analysis *before, struct analysis *after)
{
    *diff = (struct diff){0};
    struct comparison *comparison = &diff->comparison;
    comparison_add_run(comparison, before);
    comparison_add_run(comparison, after);
    comparison_match(comparison);
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++)
        array_for_each (run, &comparison->runs)
            item_labels_add(&diff->labels[kind], run->analysis, kind);
    order_rows(diff, ITEM_REGION, "wall_seconds");
    order_rows(diff, ITEM_FUNCTION, "self_wall_seconds");
    order_rows(diff, ITEM_SITE, "seconds");
    array_for_each (label, &diff->labels[ITEM_TOTALS])
        if (is_main(diff, label->name))
            *array_push(&diff->totals) = (struct total_change){
                label, change_of(comparison->rows[ITEM_TOTALS].items, label->name)};
    array_sort(&diff->totals, compare_totals);
    diff->findings = finding_changes(before, after);
    diff->speedup = measured_speedup(before, after);
    diff->setup = setup_changes(before, after, &comparison->arena);
}

void diff_deinit(struct diff *diff)
{
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++)
        array_deinit(&diff->labels[kind]);
    array_deinit(&diff->totals);
    array_deinit(&diff->findings);
    array_deinit(&diff->setup);
    comparison_deinit(&diff->comparison);
}
