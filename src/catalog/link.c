// Resolves a catalog's names, and checks that every formula can be evaluated quickly.
#include "base/cleanup.h"
#include "catalog/contents.h"
#include "catalog/formula.h"

enum {
    LONGEST_CHAIN = 32,
    MOST_EXPANDED_NODES = 10000,
};

struct cost {
    size_t nodes;  // with every formula that it uses written out; 0: not known yet
    size_t height; // the longest chain of formulas that starts here
};

struct linker {
    const struct catalog *catalog;
    struct cost *costs;
    const struct definition *chain[LONGEST_CHAIN];
    size_t chain_length;
};

static struct error *check_cycle(const struct linker *linker, const struct definition *definition)
{
    CLEANUP_FREE char *path = text_copy(definition->name);
    for (size_t i = linker->chain_length; i-- > 0;) {
        CLEANUP_FREE char *tail = path;
        path = text_format("%s -> %s", linker->chain[i]->name, tail);
        if (linker->chain[i] == definition)
            return error_create("%s: '%s' depends on itself: %s", definition->formula->origin,
                                definition->name, path);
    }
    return NULL;
}

static struct error *chain_too_long(const struct definition *definition)
{
    return error_create("%s: '%s' is built on more than %d formulas in a row",
                        definition->formula->origin, definition->name, LONGEST_CHAIN);
}

static struct error *link_definition(struct linker *linker, size_t index)
{
    const struct definition *definition = linker->catalog->definitions.items[index];
    const struct formula *formula = definition->formula;
    if (!formula || linker->costs[index].nodes)
        return NULL;
    TRY(check_cycle(linker, definition));
    if (linker->chain_length == LONGEST_CHAIN)
        return chain_too_long(linker->chain[0]);

    linker->chain[linker->chain_length++] = definition;
    struct cost cost = {.nodes = formula->node_count, .height = 1};
    array_for_each (name, &formula->names) {
        ptrdiff_t input = catalog_index(linker->catalog, name->text);
        if (input < 0 && name->is_event)
            continue;
        if (input < 0)
            return error_wrap(catalog_unknown_name(linker->catalog, "name", name->text), "%s",
                              formula->origin);
        name->definition = linker->catalog->definitions.items[input];
        TRY(link_definition(linker, (size_t)input));
        cost.nodes += linker->costs[input].nodes;
        cost.height = MAX_OF(cost.height, linker->costs[input].height + 1);
    }
    linker->chain_length--;

    if (cost.height > LONGEST_CHAIN)
        return chain_too_long(definition);
    if (cost.nodes > MOST_EXPANDED_NODES)
        return error_create("%s: written out, '%s' has more than %d terms and operators",
                            formula->origin, definition->name, MOST_EXPANDED_NODES);
    linker->costs[index] = cost;
    return NULL;
}

static struct error *link_set(struct catalog *catalog, struct set_record *record)
{
    definition_list *metrics = &record->set.metrics;
    metrics->items = arena_zeroed(&catalog->arena, record->metric_names.count, sizeof(void *));
    array_for_each (name, &record->metric_names) {
        const struct definition *metric = catalog_find(catalog, *name);
        if (!metric)
            return catalog_unknown_name(catalog, "metric", *name);
        if (metric->kind != DEFINITION_METRIC)
            return error_create("'%s' is not a metric; list it under events", *name);
        metrics->items[metrics->count++] = metric;
    }
    return NULL;
}

struct error *catalog_link(struct catalog *catalog)
{
    CLEANUP_FREE struct cost *costs = memory_zeroed(catalog->definitions.count, sizeof *costs);
    struct linker linker = {.catalog = catalog, .costs = costs};
    for (size_t i = 0; i < catalog->definitions.count; i++)
        TRY(link_definition(&linker, i));
    array_for_each (set, &catalog->sets) {
        struct set_record *record = (struct set_record *)*set;
        TRY(error_wrap(link_set(catalog, record), "%s", record->metrics_origin));
    }
    return catalog_link_columns(catalog);
}
