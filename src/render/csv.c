#include "render/csv.h"

#include "base/cleanup.h"
#include "base/printable.h"
#include "render/parallel/records.h"
#include "render/placement.h"
#include "render/records.h"
#include "render/roofline.h"

struct csv_table {
    const char *name;
    record_source *records;
    const char *columns; // keys of the records
    enum {
        NO_FIGURES,
        SCOPE_FIGURES, // one more column for each count and metric
        CODE_FIGURES,
    } figures;
};

static void records_of_readings(const struct analysis *analysis, const label_list *labels,
                                struct record_sink *sink)
{
    CLEANUP(value_cleanup)
    json_t *readings = value_readings(&analysis->run.subject, labels, analysis->translated);
    array_for_each (label, labels) {
        json_t *name = value_text(label->name);
        json_t *record = json_object_get(readings, json_string_value(name));
        json_object_set_new(record, "name", name);
        json_object_set_new(record, "unit", value_text(label->unit));
        sink->take(sink, record);
    }
}

static void records_of_counts(const struct analysis *analysis, struct record_sink *sink)
{
    records_of_readings(analysis, &analysis->labels.counts, sink);
}

static void records_of_metrics(const struct analysis *analysis, struct record_sink *sink)
{
    records_of_readings(analysis, &analysis->labels.metrics, sink);
}

static void records_of_resources(const struct analysis *analysis, struct record_sink *sink)
{
    records_of_readings(analysis, &analysis->labels.resources, sink);
}

static void records_of_run(const struct analysis *analysis, struct record_sink *sink)
{
    record_emit(sink, record_run(analysis));
}

#define READING_COLUMNS "name,value,unit,source,estimate,partial,translated,reason,remedy"
#define TIME_COLUMNS                                                                           \
    "self_seconds,total_seconds,self_off_cpu_seconds,total_off_cpu_seconds,self_spin_seconds," \
    "total_spin_seconds,samples"
#define REGION_COLUMNS                                                                           \
    "label,calls,wall_seconds,exclusive_seconds,cpu_seconds,mean_seconds,stddev_seconds,"        \
    "min_seconds,max_seconds,open,short,pair_cost_seconds,overhead_percent,translated,function," \
    "file,line,end_line"
#define CALL_COLUMNS \
    "calls,bytes,seconds,share,min_seconds,max_seconds,least_seconds,mean_seconds,most_seconds"

static const struct csv_table tables[] = {
    {"run", records_of_run,
     "command,exit_status,complete,counters,translated,wall_seconds,cpu_seconds,spin_seconds",
     SCOPE_FIGURES},
    {"counts", records_of_counts, READING_COLUMNS, NO_FIGURES},
    {"metrics", records_of_metrics, READING_COLUMNS, NO_FIGURES},
    {"resources", records_of_resources, READING_COLUMNS, NO_FIGURES},
    {"processes", records_of_processes,
     "pid,parent_pid,rank,host,program,exit_status,complete,translated,native_reason,wall_seconds,"
     "cpu_seconds,spin_seconds",
     SCOPE_FIGURES},
    {"threads", records_of_threads,
     "pid,tid,name,wall_seconds,cpu_seconds,off_cpu_seconds,spin_seconds", SCOPE_FIGURES},
    {"placement", records_of_placement,
     "host,rank,pid,tid,binding,seen_on,migrations,crowded_seconds,peak_memory_bytes,read_bytes,"
     "written_bytes,storage_read_bytes,storage_written_bytes,partial,cpu_nodes,memory_nodes,"
     "remote_bytes,reason",
     NO_FIGURES},
    {"modules", records_of_modules, "module,build_id," TIME_COLUMNS, CODE_FIGURES},
    {"functions", records_of_functions, "name,file,line,module,spin_waiting," TIME_COLUMNS,
     CODE_FIGURES},
    {"lines", records_of_lines, "file,line,function,module,text," TIME_COLUMNS, CODE_FIGURES},
    {"call_tree", records_of_calls, "id,parent,depth,name,module,file,line,inlined," TIME_COLUMNS,
     NO_FIGURES},
    {"regions", records_of_regions, REGION_COLUMNS, SCOPE_FIGURES},
    {"region_threads", records_of_region_threads, "pid,rank,tid," REGION_COLUMNS, SCOPE_FIGURES},
    {"sites", records_of_plain_sites, "operation,class,file,line,function," CALL_COLUMNS,
     NO_FIGURES},
    {"site_times", records_of_site_times,
     "operation,class,file,line,function,rank,thread,calls,bytes,seconds,min_seconds,max_seconds",
     NO_FIGURES},
    {"workers", records_of_workers,
     "rank,thread,pid,tid,seconds,computation_seconds,waiting_seconds,idle_seconds", NO_FIGURES},
    {"classes", records_of_classes, "name," CALL_COLUMNS, NO_FIGURES},
    {"operations", records_of_operations, "name,class," CALL_COLUMNS, NO_FIGURES},
    {"activities", records_of_activities, "name,class,file,line,sampled," CALL_COLUMNS, NO_FIGURES},
    {"operation_tree", records_of_operation_tree,
     "id,parent,depth,name,class,file,line,self_seconds," CALL_COLUMNS, NO_FIGURES},
    {"uneven_lines", records_of_uneven_lines,
     "gain_seconds,operation,class,file,line,function,among,rank,late,least_seconds,mean_seconds,"
     "most_seconds",
     NO_FIGURES},
    {"transfers", records_of_transfers, "from,to,operations,bytes", NO_FIGURES},
    {"roofline", records_of_points,
     "kind,name,file,line,seconds,precision,flops,core_bytes,dram_bytes,bytes_of,flops_per_byte,"
     "flops_per_second,percent_of_peak,bound,level,percent_of_roof,most_speedup,estimate,partial,"
     "translated",
     NO_FIGURES},
    {"channels", records_of_channels,
     "host,socket,channel,read_bytes,write_bytes,total_bytes,read_bytes_per_second,"
     "write_bytes_per_second,total_bytes_per_second,estimate,partial,empty,reason",
     NO_FIGURES},
    {"findings", records_of_findings,
     "kind,seconds,file,line,function,ranks,threads,cause_file,cause_line,cause_function,"
     "translated,message,advice",
     NO_FIGURES},
    {"notes", records_of_notes, "kind,pid,program,message,remedy", NO_FIGURES},
    {"settings", records_of_settings, "host,section,name,value", NO_FIGURES},
};

struct error *csv_find_table(const char *name, const struct csv_table **table)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(name_list_deinit) name_list names = {0};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        *table = &tables[i];
        if (strcmp(name, tables[i].name) == 0)
            return NULL;
        *array_push(&names) = tables[i].name;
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

// With no record, the names of the columns.
static void put_figures(const label_list *labels, const json_t *readings, FILE *out)
{
    array_for_each (label, labels) {
        CLEANUP(value_cleanup) json_t *name = value_text(label->name);
        const json_t *reading = json_object_get(readings, json_string_value(name));
        fputc(',', out);
        put_cell(readings ? json_object_get(reading, "value") : name, out);
    }
}

static void put_row(const struct labels *labels, const struct csv_table *table,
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
        bool code = table->figures == CODE_FIGURES;
        json_t *counts = json_object_get(record, "counts");
        fputs(record ? "," : ",source", out);
        put_sources(counts, out);
        put_figures(code ? &labels->code_counts : &labels->counts, counts, out);
        put_figures(code ? &labels->code_metrics : &labels->metrics,
                    json_object_get(record, "metrics"), out);
    }
    fputc('\n', out);
}

struct csv_sink {
    struct record_sink sink;
    const struct labels *labels;
    const struct csv_table *table;
    FILE *out;
};

static void take(struct record_sink *sink, const json_t *record)
{
    const struct csv_sink *csv = (struct csv_sink *)sink;
    put_row(csv->labels, csv->table, record, csv->out);
}

void render_csv(const struct analysis *analysis, const struct csv_table *table, FILE *out)
{
    struct csv_sink csv = {{take}, &analysis->labels, table, out};
    put_row(&analysis->labels, table, NULL, out);
    table->records(analysis, &csv.sink);
}
