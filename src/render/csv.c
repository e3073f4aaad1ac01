#include "render/csv.h"

#include "base/cleanup.h"
#include "base/printable.h"

static void records_of_readings(const struct analysis *analysis, const label_list *labels,
                                struct record_sink *sink)
{
    array_for_each (label, labels) {
        struct reading reading = subject_reading(&analysis->run.subject, label->name);
        json_t *record = value_reading(reading, label, analysis->translated);
        value_set(record, "name", value_text(label->name));
        value_set(record, "unit", value_text(label->unit));
        record_emit(sink, record);
    }
}

void records_of_counts(const struct analysis *analysis, struct record_sink *sink)
{
    records_of_readings(analysis, &analysis->labels.counts, sink);
}

void records_of_metrics(const struct analysis *analysis, struct record_sink *sink)
{
    records_of_readings(analysis, &analysis->labels.metrics, sink);
}

void records_of_resources(const struct analysis *analysis, struct record_sink *sink)
{
    records_of_readings(analysis, &analysis->labels.resources, sink);
}

void records_of_run(const struct analysis *analysis, struct record_sink *sink)
{
    record_emit(sink, record_run(analysis));
}

struct error *csv_find_table(const char *name, const struct report_table **table)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(name_list_deinit) name_list names = {0};
    for (*table = report_tables; (*table)->name; ++*table) {
        if (!((*table)->outputs & IN_CSV))
            continue;
        if (strcmp(name, (*table)->name) == 0)
            return NULL;
        *array_push(&names) = (*table)->name;
    }
    return error_create("unknown table '%s'; the tables are %s", name,
                        name_list_join(&names, ", ", &arena));
}

// A spreadsheet takes a cell that starts with one of these for a formula, quoted or not.
static void put_text(const char *text, FILE *out)
{
    CLEANUP_FREE char *shown = printable_copy(text);
    char first = shown[strspn(shown, " ")];
    bool formula = first && strchr("=+-@", first);
    const char *quote = formula || strpbrk(shown, ",;\" ") ? "\"" : "";
    fprintf(out, "%s%s", quote, formula ? "'" : "");
    for (const char *c = shown; *c; c++) {
        if (*c == '"')
            fputc('"', out);
        fputc(*c, out);
    }
    fputs(quote, out);
}

static void put_words(const json_t *array, FILE *out)
{
    CLEANUP_FREE char *text = NULL;
    size_t size;
    FILE *words = memory_checked(open_memstream(&text, &size));
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *word = json_array_get(array, i);
        fputs(i ? " " : "", words);
        if (json_is_string(word))
            fputs(json_string_value(word), words);
        else
            json_dumpf(word, words, JSON_ENCODE_ANY);
    }
    fclose(words);
    put_text(text, out);
}

// What is absent is an empty cell.
static void put_cell(const json_t *value, FILE *out)
{
    if (json_is_string(value))
        put_text(json_string_value(value), out);
    else if (json_is_array(value))
        put_words(value, out);
    else if (value && !json_is_null(value))
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

// Where the row's counts came from, and their flags, as a list of words.
static void put_sources(const json_t *counts, FILE *out)
{
    struct shown_readings readings;
    value_unpack_readings(counts, &readings);
    CLEANUP(name_list_deinit) name_list words = {0};
    array_for_each (shown, &readings) {
        if (!shown->marks.reason)
            name_list_add(&words, reading_source_name(shown->marks.source));
        if (shown->marks.estimate)
            name_list_add(&words, "estimate");
        if (shown->marks.partial)
            name_list_add(&words, "partial");
    }
    CLEANUP(value_cleanup) json_t *cell = value_texts(&words);
    put_cell(cell, out);
}

static bool has_column(const struct report_table *table, const char *name)
{
    CLEANUP_FREE char *all = text_format(",%s,source,", table->columns);
    CLEANUP_FREE char *one = text_format(",%s,", name);
    return strstr(all, one);
}

// A name that the table has already is given as in the JSON: a region's `calls` are not its
// `counts.calls`.
static void put_figure_names(const struct report_table *table, const label_list *labels,
                             const char *key, FILE *out)
{
    array_for_each (label, labels) {
        CLEANUP(value_cleanup) json_t *name = value_text(label->name);
        fputc(',', out);
        if (has_column(table, label->name))
            fprintf(out, "%s.%s", key, label->name);
        else
            put_cell(name, out);
    }
}

// A record has its readings in the order of the labels, but may leave some out.
static void put_figures(const label_list *labels, const json_t *figures, FILE *out)
{
    struct shown_readings readings;
    value_unpack_readings(figures, &readings);
    size_t next = 0;
    array_for_each (label, labels) {
        fputc(',', out);
        if (next == readings.count || strcmp(readings.items[next].name, label->name) != 0)
            continue;
        CLEANUP(value_cleanup) json_t *number = value_shown_number(&readings.items[next++]);
        put_cell(number, out);
    }
}

static void put_row(const struct labels *labels, const struct report_table *table,
                    const json_t *record, FILE *out)
{
    for (const char *column = table->columns; *column;) {
        size_t length = strcspn(column, ",");
        if (record)
            put_cell(json_object_getn(record, column, length), out);
        else
            fwrite(column, 1, length, out);
        column += length;
        if (*column)
            fputc(*column++, out);
    }
    if (table->figures != NO_FIGURES) {
        const label_list none = {0};
        const label_list *counted[] = {NULL, &labels->counts, &labels->code_counts,
                                       &labels->access_counts, &labels->script_counts};
        const label_list *derived[] = {NULL, &labels->metrics, &labels->code_metrics, &none,
                                       &labels->script_metrics};
        if (record) {
            fputc(',', out);
            put_sources(json_object_get(record, "counts"), out);
            put_figures(counted[table->figures], json_object_get(record, "counts"), out);
            put_figures(derived[table->figures], json_object_get(record, "metrics"), out);
        } else {
            fputs(",source", out);
            put_figure_names(table, counted[table->figures], "counts", out);
            put_figure_names(table, derived[table->figures], "metrics", out);
        }
    }
    fputc('\n', out);
}

struct csv_sink {
    struct record_sink sink;
    const struct labels *labels;
    const struct report_table *table;
    FILE *out;
};

static void take(struct record_sink *sink, const json_t *record)
{
    const struct csv_sink *csv = (struct csv_sink *)sink;
    put_row(csv->labels, csv->table, record, csv->out);
}

void render_csv(const struct analysis *analysis, const struct report_table *table, FILE *out)
{
    struct csv_sink csv = {{take}, &analysis->labels, table, out};
    put_row(&analysis->labels, table, NULL, out);
    table->records(analysis, &csv.sink);
}
