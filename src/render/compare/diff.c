// Two runs side by side, as text or Markdown.
#include <math.h>

#include "render/compare/compare.h"
#include "render/words.h"

// Of the largest change in a table.
#define NOTABLE_SHARE 0.001

enum {
    WIDEST_SETTING = 100
};

static const char *percent_cell(struct page *page, double percent)
{
    if (isnan(percent))
        return "";
    if (isinf(percent))
        return "from 0";
    if (percent == 0)
        return "0%";
    if (fabs(percent) < 0.005)
        return percent > 0 ? "+0.00%" : "-0.00%";
    return page_text(page, "%+.*f%%", fabs(percent) < 10 ? 2 : fabs(percent) < 1000, percent);
}

static const char *value_cell(struct page *page, struct reading reading)
{
    return words_flagged(page, reading, words_short(page, reading.value));
}

static const char *amount_cell(struct page *page, long double amount)
{
    return isnan(amount)
               ? ""
               : page_text(page, "%s%s", amount > 0 ? "+" : "", words_short(page, amount));
}

static const char *exact_words(struct page *page, struct reading reading)
{
    bool is_whole = reading.value == floorl(reading.value);
    return words_flagged(page, reading,
                         (is_whole ? words_whole : words_number)(page, reading.value));
}

const char *render_rule(struct page *page, const struct rule *rule)
{
    if (rule->outcome == RULE_NOT_JUDGED)
        return page_text(page, "Cannot judge '%s': %s", rule->text, rule->reason);
    return page_text(page, "%s '%s': %s to %s (%s)",
                     rule->outcome == RULE_MET ? "FAILED by" : "Passed", rule->text,
                     exact_words(page, rule->change.before), exact_words(page, rule->change.after),
                     percent_cell(page, rule->change.percent));
}

static void put_setup(struct document *document, const setup_change_list *setup)
{
    static const struct grid_column columns[] = {
        {.heading = "setting", .left = true, .shrinks = true, .keeps_end = true},
        {.heading = "before", .left = true, .shrinks = true, .keeps_end = true},
        {.heading = "after", .left = true, .shrinks = true, .keeps_end = true},
    };
    document_heading(document, setup->count ? "Set-up that differs" : "The set-up is the same",
                     NULL);
    struct grid grid = GRID(&document->page, columns);
    size_t shown = MIN_OF(setup->count, document->rows);
    for (const struct setup_change *change = setup->items; grid.cells.count < 3 * shown; change++) {
        grid_add(&grid, page_text(grid.page, "%s: %s", change->section, change->name));
        for (size_t side = BEFORE; side <= AFTER; side++) {
            const char *value = page_printable(grid.page, change->briefs[side] ?: "(none)");
            grid_add(&grid, document->rows == SIZE_MAX
                                ? value
                                : page_cut_end(grid.page, value, WIDEST_SETTING));
        }
    }
    document_table(document, &grid, setup->count - shown);
}

static const char *translated_remark(const struct diff *diff)
{
    const struct compared_run *runs = diff->comparison.runs.items;
    return runs[BEFORE].analysis->translated || runs[AFTER].analysis->translated
               ? "; times are translated"
               : "";
}

static void put_totals(struct document *document, const struct diff *diff)
{
    static const struct grid_column columns[] = {
        {.heading = "before"},
        {.heading = "after"},
        {.heading = "change"},
        {.heading = "by"},
        {.heading = "quantity", .left = true, .shrinks = true},
    };
    struct page *page = &document->page;
    document_heading(document, "Totals",
                     page_text(page, "counts without spin-waiting%s", translated_remark(diff)));
    struct grid grid = GRID(page, columns);
    array_for_each (total, &diff->totals) {
        grid_add(&grid, value_cell(page, total->change.before));
        grid_add(&grid, value_cell(page, total->change.after));
        grid_add(&grid, percent_cell(page, total->change.percent));
        grid_add(&grid, amount_cell(page, total->change.amount));
        grid_add(&grid, total->label->name);
    }
    document_table(document, &grid, 0);
}

static const char *seconds_cell(struct page *page, double seconds)
{
    return isnan(seconds) ? "" : page_text(page, "%.2f", seconds);
}

static void put_findings(struct document *document, const struct diff *diff)
{
    static const struct grid_column columns[] = {
        {.heading = "change", .left = true},
        {.heading = "predicted"},
        {.heading = "measured"},
        {.heading = "left", .optional = true},
        {.heading = "finding", .left = true, .shrinks = true},
    };
    if (!diff->findings.count)
        return;
    struct page *page = &document->page;
    struct grid grid = GRID(page, columns);
    size_t shown = MIN_OF(diff->findings.count, document->rows);
    for (size_t i = 0; i < shown; i++) {
        const struct finding_change *change = &diff->findings.items[i];
        const struct finding *finding = change->before ?: change->after;
        const struct profile *profile =
            diff->comparison.runs.items[change->before ? BEFORE : AFTER].analysis->profile;
        const char *place = "";
        if (finding->function || finding->file)
            place = page_text(page, "%s: ",
                              words_place(page, profile, finding->file, finding->line,
                                          profile->functions.items[finding->function].module));
        grid_add(&grid, finding_change_name(change));
        grid_add(&grid, seconds_cell(page, finding->seconds));
        grid_add(&grid, seconds_cell(page, change->measured_seconds));
        grid_add(&grid,
                 change->before && change->after ? seconds_cell(page, change->after->seconds) : "");
        grid_add(&grid, page_text(page, "%s%s", place, finding->headline));
    }
    document_heading(document, "Findings", "seconds gained");
    document_table(document, &grid, diff->findings.count - shown);
    const struct finding_change *first = diff->findings.items;
    if (first->before && !first->after && isfinite(diff->speedup))
        document_paragraph(
            document, page_text(page, "The first predicted a speed-up of %s; the run's is %.2fx.",
                                words_speedup(page, first->before->speedup), diff->speedup));
}

static void add_change(struct grid *grid, const struct matched_row *row, const char *name)
{
    struct change change = change_of(row, name);
    bool is_known = reading_is_present(change.before) || reading_is_present(change.after);
    const char *percent = !row->items[BEFORE]  ? "new"
                          : !row->items[AFTER] ? "gone"
                                               : percent_cell(grid->page, change.percent);
    grid_add(grid, is_known && row->items[BEFORE] ? value_cell(grid->page, change.before) : "");
    grid_add(grid, is_known && row->items[AFTER] ? value_cell(grid->page, change.after) : "");
    grid_add(grid, is_known ? percent : "");
}

// The change in seconds, which tells work from waiting.
static const char *cpu_cell(struct page *page, const struct matched_row *row)
{
    double amount = (double)change_of(row, "self_seconds").amount;
    return fabs(amount) >= 0.005 ? page_text(page, "%+.2f", amount) : "";
}

static void put_rows(struct document *document, const struct diff *diff, enum item_kind kind,
                     const char *title)
{
    bool is_site = kind == ITEM_SITE;
    const struct grid_column columns[] = {
        {.heading = is_site ? "calls" : "instr", .optional = true},
        {.heading = "after", .optional = true},
        {.heading = "change", .optional = true},
        {.heading = "seconds", .optional = true},
        {.heading = "after", .optional = true},
        {.heading = "change", .optional = true},
        {.heading = "CPU", .optional = true, .dispensable = true},
        {.heading = is_site ? "bytes" : "FLOPs", .optional = true, .dispensable = true},
        {.heading = item_kind_name(kind), .left = true, .shrinks = true, .keeps_end = !is_site},
    };
    const matched_row_list *rows = &diff->comparison.rows[kind];
    if (!rows->count)
        return;
    struct page *page = &document->page;
    struct grid grid = GRID(page, columns);
    size_t shown = 0;
    array_for_each (row, rows) {
        bool is_slight =
            kind == ITEM_FUNCTION && row->weight <= NOTABLE_SHARE * rows->items->weight;
        if (shown == document->rows || (is_slight && document->rows != SIZE_MAX))
            break;
        shown++;
        add_change(&grid, row, is_site ? "calls" : "instructions");
        add_change(&grid, row, diff->time_names[kind]);
        grid_add(&grid, kind == ITEM_FUNCTION ? cpu_cell(page, row) : "");
        struct change last = change_of(row, is_site ? "bytes" : "flops");
        grid_add(&grid, last.amount != 0 ? percent_cell(page, last.percent) : "");
        grid_add(&grid, document_item(document, row->latest));
    }
    document_heading(document, title,
                     page_text(page, "by change in %stime%s",
                               diff->is_by_counts[kind] ? "instructions or " : "",
                               kind == ITEM_FUNCTION ? "; sampled, on and off the CPU" : ""));
    document_table(document, &grid, rows->count - shown);
}

void render_diff(const struct diff *diff, const rule_list *rules, struct document *document)
{
    struct page *page = &document->page;
    const struct compared_run *runs = diff->comparison.runs.items;
    document_heading(document,
                     page_text(page, "fathom: from %s to %s", runs[BEFORE].analysis->path,
                               runs[AFTER].analysis->path),
                     NULL);
    array_for_each (rule, rules)
        document_paragraph(document, render_rule(page, rule));
    const char *suggestion = rules_suggestion(rules, diff);
    if (suggestion)
        document_paragraph(document, suggestion);
    document_warnings(document, &diff->comparison.warnings);
    put_totals(document, diff);
    put_findings(document, diff);
    put_rows(document, diff, ITEM_REGION, "Regions");
    put_rows(document, diff, ITEM_FUNCTION, "Functions");
    put_rows(document, diff, ITEM_SITE, "Sites");
    put_setup(document, &diff->setup);
}
