#include "catalog/columns.h"

#include "base/cleanup.h"
#include "catalog/contents.h"

static const char *place_names[] = {
    [COLUMN_IN_SUMMARY] = "summary",         [COLUMN_IN_FUNCTIONS] = "functions",
    [COLUMN_IN_MODULES] = "modules",         [COLUMN_IN_LINES] = "lines",
    [COLUMN_IN_SOURCE] = "source",           [COLUMN_IN_PAGE_FUNCTIONS] = "page_functions",
    [COLUMN_IN_PAGE_SOURCE] = "page_source",
};

static const char *style_names[] = {
    [COLUMN_NUMBER] = "number",
    [COLUMN_VECTOR] = "vector",
    [COLUMN_PRECISION] = "precision",
};

static struct error *find_name(const struct data_section *section, const struct data_entry *entry,
                               const char *what, const name_list *known, const char *name,
                               unsigned *index)
{
    for (*index = 0; *index < known->count; ++*index)
        if (strcmp(known->items[*index], name) == 0)
            return NULL;
    return data_error_at(section, entry->line, name_unknown(what, name, known));
}

static struct error *read_places(struct catalog *catalog, const struct data_section *section,
                                 const char *key, unsigned *places)
{
    const name_list known = {.items = place_names, .count = COUNT_OF(place_names)};
    CLEANUP(name_list_deinit) name_list names = {0};
    name_list_split(&names, data_section_text(section, key, ""), &catalog->arena);
    array_for_each (name, &names) {
        unsigned place;
        TRY(find_name(section, data_section_find(section, key), "table", &known, *name, &place));
        *places |= 1U << place;
    }
    return NULL;
}

struct error *catalog_read_column(struct catalog *catalog, const struct data_section *section)
{
    const char *heading = data_section_text(section, "heading", section->name);
    struct code_column column = {
        .name = section->name,
        .heading = heading,
        .page_heading = data_section_text(section, "page_heading", heading),
        .origin = arena_format(&catalog->arena, "%s:%u", section->path, section->line),
    };
    TRY(read_places(catalog, section, "shown_in", &column.shown_in));
    TRY(read_places(catalog, section, "dispensable_in", &column.dispensable_in));
    const name_list styles = {.items = style_names, .count = COUNT_OF(style_names)};
    const struct data_entry *style = data_section_find(section, "style");
    if (style)
        TRY(find_name(section, style, "style", &styles, style->value, &column.style));

    array_for_each (earlier, &catalog->columns) {
        if (strcmp(earlier->name, column.name) == 0) {
            TRY(catalog_check_replacement(column.name, column.origin, earlier->origin));
            *earlier = column;
            return NULL;
        }
    }
    *array_push(&catalog->columns) = column;
    return NULL;
}

struct error *catalog_link_columns(const struct catalog *catalog)
{
    array_for_each (column, &catalog->columns) {
        const struct definition *figure = catalog_find(catalog, column->name);
        if (!figure)
            return error_wrap(catalog_unknown_name(catalog, "quantity or metric", column->name),
                              "%s", column->origin);
        if (figure->kind != DEFINITION_QUANTITY && figure->kind != DEFINITION_METRIC)
            return error_create("%s: '%s' is not a quantity or a metric", column->origin,
                                column->name);
    }
    return NULL;
}

const code_column_list *catalog_columns(const struct catalog *catalog)
{
    return &catalog->columns;
}
