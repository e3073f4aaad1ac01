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
static void put_sources(json_t *counts, FILE *out)
{
    static const char *const flags[] = {"estimate", "partial"};
    CLEANUP(value_cleanup) json_t *seen = json_object(), *words = json_array();
    const char *key;
    json_t *value;
    json_object_foreach (counts, key, value) {
        const char *source = json_string_value(json_object_get(value, "source"));
        if (source)
            json_object_set_new(seen, source, json_true());
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            if (json_object_get(value, flags[i]))
                json_object_set_new(seen, flags[i], json_true());
    }
    json_object_foreach (seen, key, value)
        json_array_append_new(words, json_string(key));
    put_words(words, out);
}

static bool has_column(const struct report_table *table, const char *name)
{
    CLEANUP_FREE char *all = text_format(",%s,source,", table->columns);
    CLEANUP_FREE char *one = text_format(",%s,", name);
    return strstr(all, one);
}

// With no record, the names of the columns. One that the table has already is named as in the JSON:
// a region's `calls` are not its `counts.calls`.
static void put_figures(const struct report_table *table, const label_list *labels,
                        const json_t *record, const char *key, FILE *out)
{
    const json_t *readings = json_object_get(record, key);
    array_for_each (label, labels) {
        CLEANUP(value_cleanup) json_t *name = value_text(label->name);
        const char *text = json_string_value(name);
        fputc(',', out);
        if (record)
            put_cell(json_object_get(json_object_get(readings, text), "value"), out);
        else if (has_column(table, text))
            fprintf(out, "%s.%s", key, text);
        else
            put_cell(name, out);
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
        json_t *counts = json_object_get(record, "counts");
        fputs(record ? "," : ",source", out);
        put_sources(counts, out);
        put_figures(table, counted[table->figures], record, "counts", out);
        put_figures(table, derived[table->figures], record, "metrics", out);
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
