#include "render/view/view.h"

#include <zlib.h>

#include "base/cleanup.h"
#include "render/compare/records.h"
#include "render/json_printer.h"
#include "render/view/records.h"

enum {
    MOST_COMPARED_ROWS = 300,
    REAL_DIGITS = 10,
};

static void set_labels(json_t *object, const label_list *labels)
{
    array_for_each (label, labels)
        json_object_set_new(object, label->name,
                            json_pack("{s:o, s:o}", "title", value_text(label->title), "unit",
                                      value_text(label->unit)));
}

static json_t *record_labels(const struct view *view)
{
    const struct labels *labels = &view->analysis->labels;
    json_t *object = json_object();
    for (enum item_kind kind = 0; view->diff && kind < ITEM_KIND_COUNT; kind++)
        set_labels(object, &view->diff->labels[kind]);
    set_labels(object, &labels->code_counts);
    set_labels(object, &labels->code_columns);
    set_labels(object, &labels->counts);
    set_labels(object, &labels->metrics);
    set_labels(object, &labels->resources);
    return object;
}

// The rows that have changed most come first.
static json_t *shortened(json_t *comparison, json_t *cuts)
{
    static const char *const keys[] = {"regions", "functions", "sites"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *rows = json_object_get(comparison, keys[i]);
        if (json_array_size(rows) > MOST_COMPARED_ROWS)
            view_cut(cuts, "Runs are compared in %d of %zu %s.", MOST_COMPARED_ROWS,
                     json_array_size(rows), keys[i]);
        while (json_array_size(rows) > MOST_COMPARED_ROWS)
            json_array_remove(rows, json_array_size(rows) - 1);
    }
    return comparison;
}

// Its set-up is worded as in the text of `fathom diff`.
static json_t *record_view_diff(const struct diff *diff, json_t *cuts)
{
    json_t *record = shortened(record_diff(diff, &(rule_list){0}), cuts);
    for (size_t i = 0; i < diff->setup.count; i++) {
        json_t *row = json_array_get(json_object_get(record, "setup"), i);
        value_set(row, "brief_before", value_text(diff->setup.items[i].briefs[BEFORE]));
        value_set(row, "brief_after", value_text(diff->setup.items[i].briefs[AFTER]));
    }
    value_set(record, "leading",
              json_pack("{s:s, s:s, s:s}", "Regions", diff->leading_names[ITEM_REGION], "Functions",
                        diff->leading_names[ITEM_FUNCTION], "Sites",
                        diff->leading_names[ITEM_SITE]));
    return record;
}

static json_t *record_view(const struct view *view)
{
    const struct analysis *analysis = view->analysis;
    json_t *cuts = json_array(), *page = json_object();
    json_t *report = record_view_report(analysis, cuts);
    json_object_set_new(page, "report", report);
    json_object_set_new(page, "labels", record_labels(view));
    json_t *sources = record_view_sources(analysis->profile, report, cuts);
    view_annotate_sources(analysis, sources, cuts);
    json_object_set_new(page, "sources", sources);
    json_object_set_new(page, "passages", record_view_passages(analysis, cuts));
    json_object_set_new(page, "timeline", record_timeline(analysis, cuts));
    json_object_set_new(page, "diff",
                        view->diff ? record_view_diff(view->diff, cuts) : json_null());
    json_object_set_new(page, "scaling",
                        view->scaling ? shortened(record_scaling(view->scaling), cuts)
                                      : json_null());
    json_object_set_new(page, "scaling_reason", value_text(view->scaling_reason));
    json_object_set_new(page, "cuts", cuts);
    return page;
}

static void put_base64(const uint8_t *bytes, size_t size, FILE *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN_OF(size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i <= count; i++)
            putc_unlocked(digits[group >> (18 - 6 * i) & 63], out);
    }
}

// Compressed and encoded, no text of the user's can be taken for markup.
static void put_data(const json_t *page, FILE *out)
{
    CLEANUP(json_printer_deinit)
    struct json_printer printer = {.digits = REAL_DIGITS, .is_compact = true};
    json_printer_value(&printer, page);
    uLongf size = compressBound(printer.text.count);
    CLEANUP_FREE Bytef *packed = memory_resize(NULL, size, 1);
    compress(packed, &size, (const Bytef *)printer.text.items, printer.text.count);
    put_base64(packed, size, out);
}

bool render_view(const struct view *view, const struct view_code *code, FILE *out)
{
    CLEANUP(value_cleanup) json_t *page = record_view(view);
    fprintf(out,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n<title>fathom</title>\n<style>%s</style>\n"
            "<div id=\"page\"><noscript>This page needs JavaScript.</noscript></div>\n"
            "<script id=\"data\" type=\"text/plain\">",
            code->style);
    put_data(page, out);
    fprintf(out, "</script>\n<script>%s</script>\n", code->script);
    return json_array_size(json_object_get(page, "sources")) > 0;
}
