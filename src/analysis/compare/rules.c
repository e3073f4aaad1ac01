#include "analysis/compare/rules.h"

#include <math.h>

#include "analysis/compare/spinning.h"
#include "base/cleanup.h"

#define LARGEST_PERCENT_BY_CHANCE 20

// The parameters of a C++ function may be left out.
static bool has_short_name(const struct item *item, const char *name)
{
    size_t length = strlen(name);
    return item->kind == ITEM_FUNCTION && strncmp(item->name, name, length) == 0 &&
           item->name[length] == '(';
}

static struct error *find_row(const struct diff *diff, const struct rule *rule,
                              const struct matched_row **found)
{
    const matched_row_list *rows = &diff->comparison.rows[rule->kind];
    CLEANUP(name_list_deinit) name_list names = {0};
    size_t overloads = 0;
    array_for_each (row, rows) {
        if (!rule->name || strcmp(row->latest->name, rule->name) == 0) {
            *found = row;
            return NULL;
        }
        if (has_short_name(row->latest, rule->name) && !overloads++)
            *found = row;
        *array_push(&names) = row->latest->name;
    }
    if (overloads > 1)
        return error_create("%zu functions are called %s; give the parameters too, as in %s",
                            overloads, rule->name, (*found)->latest->name);
    if (!names.count)
        return error_create("neither run has any %s", item_kind_name(rule->kind));
    return overloads ? NULL : name_unknown(item_kind_name(rule->kind), rule->name, &names);
}

static struct error *check_quantity(const struct diff *diff, const struct rule *rule)
{
    CLEANUP(name_list_deinit) name_list names = {0};
    array_for_each (label, &diff->labels[rule->kind])
        *array_push(&names) = label->name;
    if (rule->kind != ITEM_OPERATION)
        array_for_each (item, catalog_definitions(diff->comparison.runs.items->analysis->catalog))
            name_list_add(&names, (*item)->name);
    if (name_list_contains(&names, rule->quantity))
        return NULL;
    if (!rule->name && strchr(rule->quantity, ':'))
        return error_create(
            "neither run has the event '%s'; a rule on a part of the run starts with "
            "region:, function:, module: or operation:",
            rule->quantity);
    return name_unknown("quantity", rule->quantity, &names);
}

static struct error *check_side(struct diff *diff, const struct rule *rule,
                                const struct matched_row *row, size_t side)
{
    const struct compared_run *run = &diff->comparison.runs.items[side];
    const struct item *item = row->items[side];
    const char *fault = compared_run_fault(&diff->comparison, run);
    if (fault)
        return error_create("the run of %s %s", run->analysis->path, fault);
    if (!item)
        return error_create("%s has no %s '%s'", run->analysis->path, item_kind_name(rule->kind),
                            rule->name);
    struct reading reading = subject_reading(&item->subject, rule->quantity);
    if (!reading_is_present(reading))
        return error_create("%s lacks %s: %s%s%s", run->analysis->path, rule->quantity,
                            reading.reason, reading.remedy ? "; " : "", reading.remedy ?: "");
    if (reading.partial)
        return error_create("in %s, %s covers only a part of the run", run->analysis->path,
                            rule->quantity);
    if (reading.source == READING_SIMULATED && !run->analysis->simulation.is_full)
        return error_create("in %s, %s is an estimate from bursts of simulation, which differs "
                            "from run to run; use --simulate=full",
                            run->analysis->path, rule->quantity);
    if (run->analysis->simulation.clock_hz > 0 && reading_is_by_clock(reading))
        return error_create("in %s, %s is an estimate from CPU time; use instructions or "
                            "cpu_seconds, or --counters=hardware",
                            run->analysis->path, rule->quantity);
    if (item_may_hold_spinning(item, rule->quantity))
        return error_create("in %s, %s may hold spin-waiting that cannot be told from work; use "
                            "exact counts of the run or of a function",
                            run->analysis->path, rule->quantity);
    return NULL;
}

static struct error *measure(struct rule *rule, struct diff *diff)
{
    const struct matched_row *row = NULL;
    TRY(check_quantity(diff, rule));
    struct error *error = find_row(diff, rule, &row);
    if (error || !row)
        return error;
    TRY(check_side(diff, rule, row, BEFORE));
    TRY(check_side(diff, rule, row, AFTER));
    const struct compared_run *runs = diff->comparison.runs.items;
    int before = runs[BEFORE].analysis->profile->run.exit_status;
    int after = runs[AFTER].analysis->profile->run.exit_status;
    // A program that fails early does less of everything.
    if (before != after)
        return error_create("the runs ended with different statuses, %d and %d", before, after);
    rule->change = change_of(row, rule->quantity);
    if (rule->change.before.source != rule->change.after.source)
        return error_create("one count is %s and the other %s",
                            reading_source_name(rule->change.before.source),
                            reading_source_name(rule->change.after.source));
    const char *old_caches = runs[BEFORE].analysis->simulation.caches ?: "";
    const char *new_caches = runs[AFTER].analysis->simulation.caches ?: "";
    if (rule->change.before.source == READING_SIMULATED && strcmp(old_caches, new_caches) != 0)
        return error_create("the runs simulated different caches, %s and %s; give both the same "
                            "with --caches",
                            old_caches, new_caches);
    return isnan(rule->change.amount) ? error_create("its value is no number") : NULL;
}

static bool has_setting(const struct profile *profile, const char *name, const char *value)
{
    array_for_each (setting, &profile->settings)
        if (strcmp(setting->name, name) == 0 && strcmp(setting->value, value) == 0)
            return true;
    return false;
}

// A script is no part of a build, so it may have been edited.
static bool counts_differ_in_one_build(const struct diff *diff)
{
    array_for_each (change, &diff->setup)
        if (strcmp(change->section, "build_id") == 0 || strcmp(change->name, "command") == 0)
            return false;
    struct change change = change_of(diff->comparison.rows[ITEM_TOTALS].items, "instructions");
    return fabs(change.percent) > 0 && fabs(change.percent) < LARGEST_PERCENT_BY_CHANCE;
}

const char *rules_suggestion(const rule_list *rules, const struct diff *diff)
{
    bool is_randomized = false, is_in_doubt = counts_differ_in_one_build(diff);
    array_for_each (run, &diff->comparison.runs)
        is_randomized |= has_setting(run->analysis->profile, "address_randomization", "on");
    array_for_each (rule, rules)
        is_in_doubt |= rule->outcome == RULE_MET && rule->change.after.source != READING_KERNEL &&
                       !strstr(rule->quantity, "seconds");
    return is_randomized && is_in_doubt
               ? "Random addresses and hash seeds can change the counts of one program. To rule "
                 "that out, measure both runs with `fathom run --repeatable`."
               : NULL;
}

void rule_judge(struct rule *rule, struct diff *diff)
{
    struct error *error = measure(rule, diff);
    if (error) {
        rule->outcome = RULE_NOT_JUDGED;
        rule->reason = arena_format(&diff->comparison.arena, "%s", error->message);
        error_destroy(error);
        return;
    }
    long double change = rule->in_percent ? rule->change.percent : rule->change.amount;
    long double limit = rule->in_percent ? (double)rule->limit : rule->limit;
    bool is_met = change == limit ? rule->or_equal : (change > limit) == rule->above;
    rule->outcome = is_met ? RULE_MET : RULE_NOT_MET;
}
