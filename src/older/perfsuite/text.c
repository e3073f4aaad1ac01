#include "older/perfsuite/text.h"

#include "base/cleanup.h"
#include "render/words.h"

#define RULE "================================================================================"
#define DOTS "................................................................"

enum {
    FIELD_WIDTH = 29,
    TITLE_WIDTH = sizeof DOTS - 1,
    VALUE_WIDTH = 16,
    INDEX_WIDTH = 6,
};

void text_heading(struct page *page, const char *title)
{
    page_heading(page, title, NULL);
    page_line(page, RULE);
}

static void put_field(struct page *page, const char *title, const char *value)
{
    if (value && *value)
        page_line(page, "%-*s: %s", FIELD_WIDTH, title, value);
}

// `fields` are pairs of a title and an element.
static void put_fields(struct page *page, const xmlNode *node, const char *const (*fields)[2],
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_field(page, fields[i][0], xml_text(xml_find(node, fields[i][1]), &page->arena));
}

void text_headline(struct page *page, const xmlNode *report)
{
    page_line(page, "PerfSuite Hardware Performance Summary Report");
    page_line(page, "%s", "");
    put_field(page, "Version", xml_attribute(report, "version", &page->arena));
    put_field(page, "Generator", "psprocess (fathom " FATHOM_VERSION ")");
    put_field(page, "XML Source", report->doc->name);
}

static void put_caches(struct page *page, const xmlNode *caches)
{
    static const char *const fields[][2] = {
        {"Size (KB)", "size"}, {"Linesize (B)", "linesize"}, {"Assoc", "associativity"}};
    text_heading(page, "Cache Information");
    put_field(page, "Cache levels", xml_text(xml_find(caches, "levels"), &page->arena));
    xml_for_each (cache, caches) {
        if (!xml_is(cache, "cache"))
            continue;
        page_line(page, "%s", "");
        put_field(page, "Level", xml_attribute(cache, "level", &page->arena));
        put_field(page, "Type", xml_attribute(cache, "type", &page->arena));
        put_fields(page, cache, fields, COUNT_OF(fields));
    }
}

void text_context(struct page *page, const xmlNode *report, const struct text_options *options)
{
    static const char *const execution[][2] = {
        {"Date", "date"},
        {"Host", "hostname"},
        {"Process ID", "pid"},
        {"Thread", "thread"},
        {"User", "username"},
        {"Command", "command"},
        {"Annotation", "annotation"},
    };
    static const char *const machine[][2] = {
        {"Node CPUs", "cpucount"},
        {"Vendor", "vendor"},
        {"Brand", "brand"},
        {"CPUID Info", "cpuidinfo"},
        {"CPU Revision", "revision"},
        {"Clock (MHz)", "clockspeed"},
        {"Memory (MB)", "memoryinfo"},
        {"Pagesize (KB)", "syspagesize"},
    };
    text_heading(page, "Execution Information");
    put_field(page, "Collector", xml_attribute(report, "generator", &page->arena));
    put_fields(page, xml_find(report, "executioninfo"), execution, COUNT_OF(execution));
    put_field(page, "MD5", xml_attribute(xml_find(report, "command"), "md5sum", &page->arena));
    if (options->brief)
        return;
    text_heading(page, "Processor and System Information");
    put_fields(page, report, machine, COUNT_OF(machine));
    if (xml_find(report, "cacheinfo"))
        put_caches(page, xml_find(report, "cacheinfo"));
}

static const char *text_title_of(const struct text_options *options, const char *event)
{
    const struct definition *definition = catalog_find(options->catalog, event);
    return definition ? definition->title : event;
}

static void put_dotted(struct page *page, const char *title, const char *value, const char *marks)
{
    size_t columns = text_columns(page_printable(page, title));
    page_line(page, "%s%s%*s%s", title, &DOTS[MIN_OF(columns, TITLE_WIDTH - 1U)], VALUE_WIDTH,
              value, marks);
}

static void put_reading(struct page *page, const char *title, struct reading reading, int decimals)
{
    if (reading.reason) {
        put_dotted(page, title, "n/a", "");
        return;
    }
    put_dotted(page, title, page_text(page, " %.*Lf", decimals, reading.value),
               page_text(page, "%s%s", reading.estimate ? " (estimate)" : "",
                         reading.partial ? " (partial)" : ""));
}

static void put_events(struct page *page, const struct counts *counts,
                       const struct text_options *options)
{
    text_heading(page, page_text(page, "%-*s%*s", TITLE_WIDTH, "Index Description", VALUE_WIDTH,
                                 "Counter Value"));
    for (size_t i = 0; i < counts->events.count; i++) {
        const struct named_reading *event = &counts->events.items[i];
        put_reading(
            page,
            page_text(page, "%*zu %s", INDEX_WIDTH - 1, i + 1, text_title_of(options, event->name)),
            event->reading, 0);
    }
    text_heading(page, "Event Index");
    for (size_t i = 0; i < counts->events.count; i++)
        page_line(page, "%*zu: %s", INDEX_WIDTH - 1, i + 1, counts->events.items[i].name);
}

static void put_statistics(struct page *page, const struct counts *counts,
                           const struct text_options *options)
{
    const xmlNode *data = xml_find(counts->report, "hwpceventdata");
    text_heading(page, "Statistics");
    put_dotted(page, "Counting domain", xml_attribute(data, "domain", &page->arena) ?: "user", "");
    put_dotted(page, "Multiplexed", xml_attribute(data, "multiplexed", &page->arena) ?: "n/a", "");
    reading_list metrics = metrics_evaluate(options->metrics, counts);
    array_for_each (metric, &metrics) {
        long double size = MAX_OF(metric->reading.value, -metric->reading.value);
        put_reading(page, metric->name, metric->reading, size > 0 && size < 0.1L ? 9 : 3);
    }
    array_deinit(&metrics);
}

static void put_notes(struct page *page, const struct counts *counts)
{
    CLEANUP(name_list_deinit) name_list notes = {0};
    xml_for_each (note, counts->report) {
        if (xml_is(note, "note"))
            *array_push(&notes) = xml_text(note, &page->arena);
    }
    array_for_each (event, &counts->events) {
        if (event->reading.reason)
            *array_push(&notes) =
                page_text(page, "n/a %s: %s", event->name,
                          words_cause(page, event->reading.reason, event->reading.remedy));
    }
    if (notes.count)
        text_heading(page, "Notes");
    array_for_each (note, &notes)
        page_prose(page, 0, 4, "%s", *note);
}

struct error *text_counts(FILE *out, const xmlNode *report, const struct text_options *options)
{
    CLEANUP(counts_deinit) struct counts counts = {0};
    TRY(counts_read(&counts, report));
    CLEANUP(page_deinit) struct page page = {.out = out};
    text_headline(&page, report);
    text_context(&page, report, options);
    put_events(&page, &counts, options);
    put_statistics(&page, &counts, options);
    put_notes(&page, &counts);
    return NULL;
}
