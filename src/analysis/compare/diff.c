#include "analysis/compare/diff.h"

#include <math.h>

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

static void order_rows(struct diff *diff, enum item_kind kind, const char *time_name)
{
    bool is_exact = kind != ITEM_SITE;
    array_for_each (run, &diff->comparison.runs)
        is_exact &= run->analysis->code.has_exact_counts;
    diff->time_names[kind] = time_name;
    diff->order_names[kind] = is_exact ? "instructions" : time_name;
    array_for_each (row, &diff->comparison.rows[kind]) {
        double seconds = distance(row, time_name);
        // Time, brought below one instruction, only orders rows whose counts changed alike.
        row->weight = is_exact ? distance(row, "instructions") + seconds / (1 + seconds) : seconds;
    }
    matched_rows_sort(&diff->comparison.rows[kind]);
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
    order_rows(diff, ITEM_FUNCTION, "self_seconds");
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
