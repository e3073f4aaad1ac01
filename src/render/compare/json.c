// Comparisons of runs, for programs.
#include "base/cleanup.h"
#include "render/compare/compare.h"
#include "render/compare/records.h"
#include "render/parallel/fields.h"

static const struct {
    enum item_kind kind;
    const char *key;
    const char *name_key; // as in `report --json`
} tables[] = {
    {ITEM_REGION, "regions", "label"},
    {ITEM_FUNCTION, "functions", "name"},
    {ITEM_SITE, "sites", "operation"},
};

static json_t *record_compared_run(const struct compared_run *run)
{
    const struct profile_run *record = &run->analysis->profile->run;
    json_t *command = json_array();
    for (char *const *word = record->command; *word; word++)
        json_array_append_new(command, value_text(*word));
    return json_pack("{s:o, s:o, s:o, s:b, s:o, s:b}", "profile", value_text(run->analysis->path),
                     "command", command, "exit_status",
                     value_integer_if(record->exit_status >= 0, record->exit_status), "complete",
                     record->complete, "counters", value_text(record->counters), "translated",
                     run->analysis->translated);
}

static json_t *record_item(const struct item *item, const char *name_key)
{
    json_t *object =
        json_pack("{s:o, s:o, s:o}", name_key, value_text(item->name), "file",
                  value_text(item->file), "line", value_integer_if(item->line, item->line));
    if (item->kind == ITEM_SITE)
        json_object_set_new(object, "function", value_text(item->function));
    return object;
}

static json_t *value_amount(long double amount)
{
    bool is_whole = amount == floorl(amount) && fabsl(amount) < 0x1p63L;
    return is_whole ? json_integer((json_int_t)amount) : value_real((double)amount);
}

static json_t *value_side(const struct item *item, const label_list *labels)
{
    return item ? value_readings(&item->subject, labels, item->subject.analysis->translated)
                : json_null();
}

static json_t *with_changes(json_t *object, const struct matched_row *row, const label_list *labels)
{
    json_t *amounts = json_object(), *percents = json_object();
    array_for_each (label, labels) {
        CLEANUP(value_cleanup) json_t *key = value_text(label->name);
        struct change change = change_of(row, label->name);
        json_object_set_new(amounts, json_string_value(key), value_amount(change.amount));
        json_object_set_new(percents, json_string_value(key), value_real(change.percent));
    }
    json_object_set_new(object, "before", value_side(row->items[BEFORE], labels));
    json_object_set_new(object, "after", value_side(row->items[AFTER], labels));
    json_object_set_new(object, "change", amounts);
    json_object_set_new(object, "change_percent", percents);
    return object;
}

static json_t *record_rule(const struct rule *rule)
{
    static const char *const outcomes[] = {"not_met", "met", "not_judged"};
    const struct change *change = &rule->change;
    bool judged = rule->outcome != RULE_NOT_JUDGED;
    return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o, s:o}", "rule", value_text(rule->text),
                     "outcome", outcomes[rule->outcome], "reason", value_text(rule->reason),
                     "before", value_amount(judged ? change->before.value : NAN), "after",
                     value_amount(judged ? change->after.value : NAN), "change",
                     value_amount(judged ? change->amount : NAN), "change_percent",
                     value_real(judged ? change->percent : NAN));
}

static json_t *record_finding_change(const struct diff *diff, const struct finding_change *change)
{
    const struct finding *finding = change->before ?: change->after;
    const struct profile *profile =
        diff->comparison.runs.items[change->before ? BEFORE : AFTER].analysis->profile;
    json_t *object = json_object();
    value_set(object, "change", value_text(finding_change_name(change)));
    value_set(object, "kind", value_text(finding->kind));
    value_set(object, "message", value_text(finding->message));
    value_set(object, "function", value_text(profile->functions.items[finding->function].name));
    field_place(object, profile, finding->file, finding->line);
    value_set(object, "predicted_seconds", value_real(finding->seconds));
    value_set(object, "predicted_speedup", value_real(finding->speedup));
    value_set(object, "measured_seconds", value_real(change->measured_seconds));
    value_set(object, "remaining_seconds",
              value_real(change->after ? change->after->seconds : NAN));
    return object;
}

json_t *record_diff(const struct diff *diff, const rule_list *rules)
{
    const struct comparison *comparison = &diff->comparison;
    json_t *verdicts = json_array(), *setup = json_array();
    array_for_each (rule, rules)
        json_array_append_new(verdicts, record_rule(rule));
    array_for_each (change, &diff->setup)
        json_array_append_new(
            setup, json_pack("{s:o, s:o, s:o, s:o}", "section", value_text(change->section), "name",
                             value_text(change->name), "before", value_text(change->values[BEFORE]),
                             "after", value_text(change->values[AFTER])));
    json_t *object =
        json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o}", "format", 1, "before",
                  record_compared_run(&comparison->runs.items[BEFORE]), "after",
                  record_compared_run(&comparison->runs.items[AFTER]), "rules", verdicts,
                  "warnings", value_texts(&comparison->warnings), "setup", setup, "totals",
                  with_changes(json_object(), comparison->rows[ITEM_TOTALS].items,
                               &diff->labels[ITEM_TOTALS]));
    json_t *findings = json_array();
    array_for_each (change, &diff->findings)
        json_array_append_new(findings, record_finding_change(diff, change));
    value_set(object, "findings", findings);
    value_set(object, "speedup", value_real(diff->speedup));
    value_set(object, "suggestion", value_text(rules_suggestion(rules, diff)));
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        json_t *rows = json_array();
        array_for_each (row, &comparison->rows[tables[i].kind])
            json_array_append_new(rows, with_changes(record_item(row->latest, tables[i].name_key),
                                                     row, &diff->labels[tables[i].kind]));
        json_object_set_new(object, tables[i].key, rows);
    }
    return object;
}

static json_t *record_point(const struct scaling_point *point, const struct compared_run *run)
{
    static const char *const figures[] = {"wall_seconds", "load_balance",
                                          "communication_efficiency", "parallel_efficiency"};
    json_t *object = record_compared_run(run);
    json_object_set_new(object, "ranks", json_integer((json_int_t)point->ranks));
    json_object_set_new(object, "workers", json_integer((json_int_t)point->workers));
    json_object_set_new(object, "seconds", value_real(point->seconds));
    json_object_set_new(object, "speedup", value_real(point->speedup));
    json_object_set_new(object, "efficiency", value_real(point->efficiency));
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_object_set_new(object, figures[i],
                            value_number(subject_reading(&run->analysis->run.subject, figures[i])));
    return object;
}

// By run, of the thread that has the most.
static json_t *value_wall_times(const struct scaling *scaling, const struct matched_row *row,
                                const char *name, bool is_total)
{
    const struct label label = {.name = name, .is_metric = true, .is_timed = true};
    json_t *readings = json_array();
    for (size_t i = 0; i < scaling->points.count; i++) {
        const struct item *item = row->items[i];
        if (!item) {
            json_array_append_new(readings, json_null());
            continue;
        }
        struct reading reading = subject_reading(&item->subject, name);
        reading.value = is_total ? item->total_path_seconds : item->path_seconds;
        json_array_append_new(readings,
                              value_reading(reading, &label, item->subject.analysis->translated));
    }
    return readings;
}

static json_t *with_scaling(json_t *object, const struct scaling *scaling,
                            const struct matched_row *row)
{
    json_t *seconds = json_array(), *efficiencies = json_array();
    for (size_t i = 0; i < scaling->points.count; i++) {
        json_array_append_new(seconds, value_real(scaling_seconds(row, i)));
        json_array_append_new(efficiencies, value_real(scaling_efficiency(scaling, row, i)));
    }
    size_t stop = scaling_stops_at(scaling, row);
    json_object_set_new(object, "seconds", seconds);
    json_object_set_new(object, "efficiency", efficiencies);
    json_object_set_new(object, "lost_seconds", value_real(row->weight));
    json_object_set_new(object, "stops_at", value_integer_if(stop, (long long)stop));
    static const char *const wall_names[] = {"self_wall_seconds", "total_wall_seconds"};
    for (size_t i = 0; row->latest->kind == ITEM_FUNCTION && i < COUNT_OF(wall_names); i++)
        value_set(object, wall_names[i], value_wall_times(scaling, row, wall_names[i], i == 1));
    return object;
}

json_t *record_scaling(const struct scaling *scaling)
{
    const struct comparison *comparison = &scaling->comparison;
    json_t *runs = json_array();
    for (size_t i = 0; i < scaling->points.count; i++)
        json_array_append_new(runs,
                              record_point(&scaling->points.items[i], &comparison->runs.items[i]));
    json_t *object = json_pack("{s:i, s:b, s:o, s:o}", "format", 1, "weak", scaling->is_weak,
                               "warnings", value_texts(&comparison->warnings), "runs", runs);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        json_t *rows = json_array();
        array_for_each (row, &comparison->rows[tables[i].kind])
            json_array_append_new(
                rows, with_scaling(record_item(row->latest, tables[i].name_key), scaling, row));
        json_object_set_new(object, tables[i].key, rows);
    }
    return object;
}

void render_diff_json(const struct diff *diff, const rule_list *rules, FILE *out)
{
    value_print_line(record_diff(diff, rules), out);
}

void render_scaling_json(const struct scaling *scaling, FILE *out)
{
    value_print_line(record_scaling(scaling), out);
}
