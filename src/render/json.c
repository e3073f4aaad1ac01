#include "render/json.h"

#include "base/cleanup.h"
#include "render/json_printer.h"
#include "render/parallel/records.h"
#include "render/phases.h"
#include "render/roofline.h"
#include "render/tables.h"
#include "render/waits.h"

enum {
    BYTES_OF_A_WRITE = 1 << 16
};

struct json_sink {
    struct record_sink sink;
    struct json_printer *printer;
    FILE *out;
    bool is_first;
};

static void take(struct record_sink *sink, const json_t *record)
{
    struct json_sink *json = (struct json_sink *)sink;
    json_printer_text(json->printer, json->is_first ? "\n" : ",\n");
    json_printer_value(json->printer, record);
    json->is_first = false;
    if (json->printer->text.count >= BYTES_OF_A_WRITE)
        json_printer_flush(json->printer, json->out);
}

static void put_table(struct json_printer *printer, const struct analysis *analysis,
                      const char *name, record_source *records, FILE *out)
{
    CLEANUP_FREE char *start = text_format(",\n\"%s\": [", name);
    json_printer_text(printer, start);
    records(analysis, &(struct json_sink){{take}, printer, out, true}.sink);
    json_printer_text(printer, "]");
}

void render_json(const struct analysis *analysis, FILE *out)
{
    CLEANUP(value_cleanup) json_t *run = record_run(analysis);
    json_object_set_new(run, "phase_basis", value_phase_basis(analysis));
    json_object_set_new(run, "matrix", record_matrix(analysis));
    json_object_set_new(run, "trace", record_trace(analysis));
    CLEANUP(value_cleanup) json_t *roofline = record_roofline(analysis);
    CLEANUP(json_printer_deinit) struct json_printer printer = {.digits = JSON_FULL_DIGITS};
    json_printer_text(&printer, "{");
    json_printer_members(&printer, run);
    json_printer_text(&printer, ", \"roofline\": {");
    json_printer_members(&printer, roofline);
    put_table(&printer, analysis, "points", records_of_points, out);
    json_printer_text(&printer, "}");
    for (const struct report_table *table = report_tables; table->name; table++)
        if (table->outputs & IN_JSON)
            put_table(&printer, analysis, table->name, table->records, out);
    json_printer_text(&printer, "}\n");
    json_printer_flush(&printer, out);
}
