// The samples in a profile that PerfSuite has mapped to source lines.
#include "base/cleanup.h"
#include "base/map.h"
#include "older/perfsuite/text.h"

enum level {
    LEVEL_MODULE,
    LEVEL_FILE,
    LEVEL_FUNCTION,
    LEVEL_LINE,
    LEVEL_COUNT
};

enum {
    BRIEF_ROWS = 5
};

static const struct {
    const char *element;
    const char *title;
} levels[LEVEL_COUNT] = {{"module", "Module"},
                         {"file", "File"},
                         {"function", "Function"},
                         {"line", "Function:File:Line"}};

struct row {
    const char *name;
    uint64_t samples;
};

struct summary {
    struct page page;
    const char *names[LEVEL_COUNT]; // of the elements around the one that is being read
    struct map places[LEVEL_COUNT];
    ARRAY(struct row) rows[LEVEL_COUNT];
    uint64_t total;
};

static void summary_deinit(struct summary *summary)
{
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        map_deinit(&summary->places[level]);
        array_deinit(&summary->rows[level]);
    }
    page_deinit(&summary->page);
}

static struct error *add_line(struct summary *summary, const xmlNode *line)
{
    struct page *page = &summary->page;
    const char *text = xml_text(line, &page->arena);
    if (!*text || text[strspn(text, "0123456789")])
        return xml_error_at(line,
                            error_create("line holds '%.40s', not a number of samples", text));
    uint64_t samples = strtoull(text, NULL, 10);
    summary->total += samples;
    summary->names[LEVEL_LINE] =
        page_text(page, "%s:%s:%s", summary->names[LEVEL_FUNCTION], summary->names[LEVEL_FILE],
                  xml_attribute(line, "lineno", &page->arena) ?: "?");
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        bool added;
        uint64_t *place =
            map_insert(&summary->places[level], map_key_of_text(summary->names[level]), &added);
        if (added) {
            *place = summary->rows[level].count;
            array_push(&summary->rows[level])->name = summary->names[level];
        }
        summary->rows[level].items[*place].samples += samples;
    }
    return NULL;
}

static struct error *add_below(struct summary *summary, const xmlNode *parent, enum level level)
{
    xml_for_each (node, parent) {
        if (!xml_is(node, levels[level].element))
            continue;
        summary->names[level] = xml_attribute(node, "name", &summary->page.arena) ?: "??";
        TRY(level == LEVEL_LINE ? add_line(summary, node) : add_below(summary, node, level + 1));
    }
    return NULL;
}

static int compare_rows(const void *first, const void *second)
{
    const struct row *a = first, *b = second;
    return COMPARE(b->samples, a->samples) ?: strcmp(a->name, b->name);
}

static void put_level(struct summary *summary, enum level level, const struct text_options *options)
{
    struct page *page = &summary->page;
    text_heading(page, page_text(page, "%s Summary", levels[level].title));
    page_line(page, "%9s %8s %8s  %s", "Samples", "Self %", "Total %", levels[level].title);
    array_sort(&summary->rows[level], compare_rows);
    double so_far = 0;
    array_for_each (row, &summary->rows[level]) {
        double percent = 100.0 * (double)row->samples / (double)MAX_OF(summary->total, 1U);
        so_far += percent;
        if (percent < options->least_percent ||
            (options->brief && row - summary->rows[level].items == BRIEF_ROWS))
            break;
        page_line(page, "%9ju %7.2f%% %7.2f%%  %s", (uintmax_t)row->samples, percent, so_far,
                  row->name);
    }
}

struct error *text_profile(FILE *out, const xmlNode *report, const struct text_options *options)
{
    CLEANUP(summary_deinit) struct summary summary = {.page.out = out};
    struct page *page = &summary.page;
    const xmlNode *profile = xml_find(report, "hwpcprofile");
    if (!profile)
        return xml_error_at(report, error_create("the report has no hwpcprofile"));
    TRY(add_below(&summary, profile, LEVEL_MODULE));
    text_headline(page, report);
    text_context(page, report, options);
    text_heading(page, "Profile Information");
    page_line(page, "%ju samples, one for every %s of %s", (uintmax_t)summary.total,
              xml_text(xml_find(profile, "period"), &page->arena) ?: "n/a",
              xml_attribute(xml_find(profile, "hwpcevent"), "name", &page->arena) ?: "n/a");
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        put_level(&summary, level, options);
    return NULL;
}
