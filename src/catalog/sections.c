// Turns the sections of data files into a catalog's definitions and sets.
#include "base/cleanup.h"
#include "catalog/contents.h"
#include "catalog/formula.h"

static const char *origin_of(struct catalog *catalog, const struct data_section *section,
                             const char *key)
{
    const struct data_entry *entry = key ? data_section_find(section, key) : NULL;
    return arena_format(&catalog->arena, "%s:%u", section->path,
                        entry ? entry->line : section->line);
}

static struct error *read_sources(struct catalog *catalog, const struct data_section *section,
                                  struct definition *quantity)
{
    CLEANUP(name_list_deinit) name_list names = {0};
    name_list_split(&names, data_section_text(section, "sources", "hardware"), &catalog->arena);
    array_for_each (name, &names) {
        enum reading_source source;
        if (!reading_source_parse(*name, &source))
            return error_create("%s: unknown source '%s'; there are exact, hardware and kernel",
                                origin_of(catalog, section, "sources"), *name);
        quantity->sources |= 1U << source;
    }
    return NULL;
}

static struct error *read_selectors(struct catalog *catalog, const struct data_section *section)
{
    CLEANUP(name_list_deinit) name_list pairs = {0};
    name_list_split(&pairs, data_section_text(section, "selectors", ""), &catalog->arena);
    array_for_each (pair, &pairs) {
        char *colon, *end = NULL;
        struct selector selector = {.event = section->name};
        selector.counter = (unsigned)strtoul(*pair, &colon, 10);
        if (colon > *pair && *colon == ':')
            selector.number = (unsigned)strtoul(colon + 1, &end, 10);
        if (!end || end == colon + 1 || *end)
            return error_create("%s: '%s' is not COUNTER:NUMBER",
                                origin_of(catalog, section, "selectors"), *pair);
        *array_push(&catalog->selectors) = selector;
    }
    return NULL;
}

static struct error *read_definition(struct catalog *catalog, const struct data_section *section,
                                     enum definition_kind kind)
{
    struct definition *definition = arena_zeroed(&catalog->arena, 1, sizeof(struct definition));
    const char *hpm_unit = data_section_text(section, "hpm_unit", "");
    *definition = (struct definition){
        .kind = kind,
        .name = section->name,
        .title = data_section_text(section, "title", section->name),
        .unit = data_section_text(section, "unit", ""),
        .description = data_section_text(section, "description", ""),
        .hpm_title = data_section_text(section, "hpm_title", NULL),
        .hpm_unit = hpm_unit,
        .hpm_scale = strcmp(hpm_unit, "M") == 0 ? 1e-6 : 1,
        .never_zero = strcmp(data_section_text(section, "never_zero", ""), "yes") == 0,
        .no_counterpart = data_section_text(section, "no_counterpart", NULL),
        .origin = origin_of(catalog, section, NULL),
    };
    if (section->name[name_length(section->name)])
        return error_create("%s: '%s' is not a name: use letters, digits and underscores",
                            definition->origin, section->name);

    const char *formula = data_section_text(section, "formula", NULL);
    if (formula)
        TRY(formula_parse(formula, origin_of(catalog, section, "formula"), &catalog->arena,
                          &definition->formula));
    else if (kind != DEFINITION_QUANTITY && !definition->no_counterpart)
        return error_create("%s: '%s' has no formula", definition->origin, section->name);
    if (kind == DEFINITION_QUANTITY)
        TRY(read_sources(catalog, section, definition));
    TRY(read_selectors(catalog, section));
    return catalog_add_definition(catalog, definition);
}

static struct error *read_set(struct catalog *catalog, const struct data_section *section)
{
    struct arena *arena = &catalog->arena;
    struct set_record *record = arena_zeroed(arena, 1, sizeof(struct set_record));
    struct event_set *set = &record->set;
    set->name = section->name;
    set->description = data_section_text(section, "description", "");
    set->origin = origin_of(catalog, section, NULL);
    record->metrics_origin = origin_of(catalog, section, "metrics");
    name_list_split(&set->events, data_section_text(section, "events", ""), arena);
    name_list_split(&record->metric_names, data_section_text(section, "metrics", ""), arena);
    arena_keep(arena, set->events.items);
    arena_keep(arena, record->metric_names.items);
    if (set->events.count + record->metric_names.count == 0)
        return error_create("%s: set '%s' has no events and no metrics", set->origin, set->name);
    return catalog_add_set(catalog, set);
}

#define KEYS(...) ((const char *const[]){"description", __VA_ARGS__, NULL})

struct error *catalog_read_section(void *context, const struct data_section *section)
{
    if (strcmp(section->kind, "quantity") == 0) {
        TRY(data_section_check_keys(section,
                                    KEYS("title", "unit", "formula", "sources", "never_zero")));
        return read_definition(context, section, DEFINITION_QUANTITY);
    }
    if (strcmp(section->kind, "metric") == 0) {
        TRY(data_section_check_keys(section,
                                    KEYS("title", "unit", "formula", "hpm_title", "hpm_unit")));
        return read_definition(context, section, DEFINITION_METRIC);
    }
    if (strcmp(section->kind, "power") == 0) {
        TRY(data_section_check_keys(section,
                                    KEYS("title", "formula", "selectors", "no_counterpart")));
        return read_definition(context, section, DEFINITION_POWER_EVENT);
    }
    if (strcmp(section->kind, "preset") == 0) {
        TRY(data_section_check_keys(section, KEYS("title", "formula", "no_counterpart")));
        return read_definition(context, section, DEFINITION_PAPI_PRESET);
    }
    if (strcmp(section->kind, "set") == 0) {
        TRY(data_section_check_keys(section, KEYS("events", "metrics")));
        return read_set(context, section);
    }
    if (strcmp(section->kind, "column") == 0) {
        TRY(data_section_check_keys(
            section, KEYS("heading", "page_heading", "style", "shown_in", "dispensable_in")));
        return catalog_read_column(context, section);
    }
    return data_error_at(
        section, section->line,
        error_create("unknown kind '%s'; there are metric, set, column, quantity, power and "
                     "preset, and cpu in the folder cpus",
                     section->kind));
}
