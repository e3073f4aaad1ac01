// Statistics over the counting reports of many processes or threads.
#include <math.h>

#include "base/cleanup.h"
#include "older/perfsuite/text.h"

struct row {
    const char *title;
    ARRAY(long double) values; // of the reports that have one
};

typedef ARRAY(struct row) row_list;

static void row_list_deinit(row_list *rows)
{
    array_for_each (row, rows)
        array_deinit(&row->values);
    array_deinit(rows);
}

static void add_value(row_list *rows, const char *title, struct reading reading, struct page *page)
{
    struct row *found = NULL;
    array_for_each (row, rows)
        found = strcmp(row->title, title) == 0 ? row : found;
    if (!found) {
        found = array_push(rows);
        found->title = page_text(page, "%s", title);
    }
    if (reading_is_present(reading))
        *array_push(&found->values) = reading.value;
}

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const long double *)a, *(const long double *)b);
}

static void put_row(struct page *page, struct row *row, bool adds_up)
{
    size_t count = row->values.count;
    page_line(page, "%s", row->title);
    if (!count) {
        page_line(page, "%7d %11s", 0, "n/a");
        return;
    }
    array_sort(&row->values, compare_values);
    const long double *values = row->values.items;
    long double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    long double mean = sum / count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    page_line(page, "%7zu %11.6Lg %11.6Lg %11.6Lg %11.6Lg %11.6Lg%s", count, values[0],
              values[count - 1], (values[(count - 1) / 2] + values[count / 2]) / 2, mean,
              sqrtl(squares / count), adds_up ? page_text(page, " %12.0Lf", sum) : "");
}

static void put_rows(struct page *page, const char *title, const row_list *rows, bool adds_up)
{
    text_heading(page, title);
    page_line(page, "%7s %11s %11s %11s %11s %11s%s", "Reports", "Min", "Max", "Median", "Mean",
              "StdDev", adds_up ? "          Sum" : "");
    array_for_each (row, rows)
        put_row(page, row, adds_up);
}

struct error *text_many_counts(FILE *out, const xmlNode *reports,
                               const struct text_options *options)
{
    CLEANUP(page_deinit) struct page page = {.out = out};
    CLEANUP(row_list_deinit) row_list events = {0};
    CLEANUP(row_list_deinit) row_list metrics = {0};
    xml_for_each (report, reports) {
        if (!xml_is(report, "hwpcreport"))
            continue;
        CLEANUP(counts_deinit) struct counts counts = {0};
        TRY(counts_read(&counts, report));
        array_for_each (event, &counts.events)
            add_value(&events, event->name, event->reading, &page);
        reading_list derived = metrics_evaluate(options->metrics, &counts);
        array_for_each (metric, &derived)
            add_value(&metrics, metric->name, metric->reading, &page);
        array_deinit(&derived);
    }
    if (!events.count)
        return xml_error_at(reports, error_create("it holds no report with events"));
    text_headline(&page, reports);
    put_rows(&page, "Aggregate Counter Values", &events, true);
    put_rows(&page, "Aggregate Statistics", &metrics, false);
    return NULL;
}
