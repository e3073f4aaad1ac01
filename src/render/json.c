#include "render/json.h"

#include "base/cleanup.h"
#include "render/parallel/records.h"
#include "render/phases.h"
#include "render/roofline.h"
#include "render/tables.h"
#include "render/waits.h"

struct json_sink {
    struct record_sink sink;
    FILE *out;
    const char *separator;
};

// Plain ASCII keeps every name harmless on a terminal. Past 15 digits, reals show only noise.
static void put(const json_t *value, size_t flags, FILE *out)
{
    json_dumpf(value, out, flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}

static void take(struct record_sink *sink, const json_t *record)
{
    struct json_sink *json = (struct json_sink *)sink;
    fputs(json->separator, json->out);
    put(record, 0, json->out);
    json->separator = ",\n";
}

void render_json(const struct analysis *analysis, FILE *out)
{
    CLEANUP(value_cleanup) json_t *run = record_run(analysis);
    json_object_set_new(run, "phase_basis", value_phase_basis(analysis));
    json_object_set_new(run, "matrix", record_matrix(analysis));
    json_object_set_new(run, "trace", record_trace(analysis));
    json_object_set_new(run, "roofline", record_roofline(analysis));
    fputc('{', out);
    put(run, JSON_EMBED, out);
    for (const struct report_table *table = report_tables; table->name; table++) {
        if (!(table->outputs & IN_JSON))
            continue;
        struct json_sink json = {{take}, out, "\n"};
        fprintf(out, ",\n\"%s\": [", table->name);
        table->records(analysis, &json.sink);
        fputc(']', out);
    }
    fputs("}\n", out);
}
