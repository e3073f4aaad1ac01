#include "older/perfsuite/metrics.h"

#include "base/cleanup.h"
#include "base/install.h"
#include "catalog/data_file.h"

void metrics_deinit(struct metrics *metrics)
{
    array_deinit(&metrics->list);
    arena_deinit(&metrics->arena);
}

static struct error *add_metric(struct metrics *metrics, const char *title, const char *formula,
                                const char *path, long line)
{
    struct metric metric = {.title = title};
    TRY(formula_parse(formula, arena_format(&metrics->arena, "%s:%ld", path, line), &metrics->arena,
                      &metric.formula));
    *array_push(&metrics->list) = metric;
    return NULL;
}

static struct error *read_section(void *metrics, const struct data_section *section)
{
    TRY(data_section_check_keys(section, (const char *const[]){"title", "formula", NULL}));
    return add_metric(metrics, data_section_text(section, "title", section->name),
                      data_section_text(section, "formula", ""), section->path, section->line);
}

static struct error *load_own(struct metrics *metrics)
{
    struct arena *arena = &metrics->arena;
    CLEANUP(data_file_list_deinit) data_file_list files = {0};
    const char *folder = arena_keep(arena, install_path("share/fathom/data/perfsuite"));
    TRY(data_folder_read(folder, arena, &files));
    if (!files.count)
        return error_create("cannot find fathom's data files in %s", folder);
    return data_files_parse(&files, arena, read_section, metrics);
}

static struct error *translate(const xmlNode *node, struct arena *arena, const char **formula);

static struct error *translate_apply(const xmlNode *node, struct arena *arena, const char **formula)
{
    static const char *const operators[][2] = {
        {"plus", " + "}, {"minus", " - "}, {"times", " * "}, {"divide", " / "}};
    CLEANUP(name_list_deinit) name_list operands = {0};
    const xmlNode *head = xmlFirstElementChild((xmlNode *)node);
    xml_for_each (child, node) {
        if (child != head)
            TRY(translate(child, arena, array_push(&operands)));
    }
    if (operands.count == 1 && xml_is(head, "abs")) {
        *formula = arena_format(arena, "max(%s, 0 - %s)", *operands.items, *operands.items);
        return strlen(*formula) > BUFSIZ ? xml_error_at(node, error_create("abs is too long"))
                                         : NULL;
    }
    for (size_t i = 0; operands.count && i < COUNT_OF(operators); i++) {
        if (!xml_is(head, operators[i][0]))
            continue;
        bool negates = operands.count == 1 && xml_is(head, "minus");
        *formula = arena_format(arena, "(%s%s)", negates ? "0 - " : "",
                                name_list_join(&operands, operators[i][1], arena));
        return NULL;
    }
    return xml_error_at(node, error_create("expected plus, minus, times, divide or abs, and then "
                                           "its operands"));
}

// From MathML to the catalog's formulas.
static struct error *translate(const xmlNode *node, struct arena *arena, const char **formula)
{
    if (xml_is(node, "apply"))
        return translate_apply(node, arena, formula);
    if (!xml_is(node, "ci") && !xml_is(node, "cn"))
        return xml_error_at(node, error_create("expected apply, ci or cn, not %s", node->name));
    *formula = arena_format(arena, xml_is(node, "ci") ? "{%s}" : "(%s)", xml_text(node, arena));
    return NULL;
}

static struct error *read_mathml(struct metrics *metrics, const xmlNode *node, const char *path)
{
    struct arena *arena = &metrics->arena;
    const xmlNode *top = xml_find(node, "apply") ?: xml_find(node, "ci") ?: xml_find(node, "cn");
    const char *title = xml_text(xml_find(node, "description") ?: xml_find(node, "name"), arena);
    if (!top || !title)
        return xml_error_at(node, error_create("a metric needs a name and a formula"));
    const char *formula = "";
    TRY(translate(top, arena, &formula));
    return add_metric(metrics, title, formula, path, xmlGetLineNo(top));
}

struct error *metrics_load(struct metrics *metrics, const char *path)
{
    if (!path)
        return load_own(metrics);
    CLEANUP(xml_cleanup) xmlDoc *document = NULL;
    TRY(xml_read(path, &document));
    xml_for_each (node, xmlDocGetRootElement(document)) {
        if (xml_is(node, "metric"))
            TRY(read_mathml(metrics, node, path));
    }
    return metrics->list.count ? NULL : error_create("%s defines no metric", path);
}

static struct reading find(void *counts, const struct term *term)
{
    return counts_find(counts, term->text);
}

// Tells what a formula lacks apart from what was listed and not counted.
static struct reading find_listed(void *counts, const struct term *term)
{
    struct reading reading = counts_find(counts, term->text);
    return reading.reason == counts_unlisted ? reading : reading_of(1, READING_KERNEL);
}

reading_list metrics_evaluate(const struct metrics *metrics, const struct counts *counts)
{
    reading_list readings = {0};
    array_for_each (metric, &metrics->list) {
        void *context = (void *)counts;
        if (formula_evaluate(metric->formula, find_listed, context).reason != counts_unlisted)
            *array_push(&readings) = (struct named_reading){
                metric->title, formula_evaluate(metric->formula, find, context)};
    }
    return readings;
}
