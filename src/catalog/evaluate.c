// Readings of a catalog's definitions, from what a run recorded.
#include "catalog/catalog.h"

struct evaluation {
    reading_lookup *lookup;
    void *context;
};

static struct reading not_recorded(const struct definition *quantity)
{
    if (!quantity)
        return reading_absent("the event was not counted in this run", "name it with -e");
    if (quantity->sources == 1U << READING_EXACT)
        return reading_absent("only exact counting measures it", "run with --counters=exact");
    if (quantity->sources == 1U << READING_SIMULATED)
        return reading_absent("only the simulation gives it", "run with --counters=exact");
    if (quantity->sources == 1U << READING_HARDWARE)
        return reading_absent("only hardware counters measure it",
                              "run with --counters=hardware on a machine with a PMU");
    return reading_absent("it was not measured here", NULL);
}

static struct reading evaluate(void *context, const struct term *term)
{
    const struct evaluation *evaluation = context;
    const struct definition *definition = term->definition;
    if (definition && definition->kind != DEFINITION_QUANTITY)
        return definition->formula ? formula_evaluate(definition->formula, evaluate, context)
                                   : reading_absent(definition->no_counterpart, NULL);

    struct reading recorded;
    bool found = evaluation->lookup(evaluation->context, term, &recorded);
    if (definition && definition->formula && (!found || recorded.reason)) {
        struct reading derived = formula_evaluate(definition->formula, evaluate, context);
        return derived.reason && found ? recorded : derived;
    }
    return found ? recorded : not_recorded(definition);
}

struct reading term_evaluate(const struct term *term, reading_lookup *lookup, void *context)
{
    return evaluate(&(struct evaluation){lookup, context}, term);
}

struct reading catalog_evaluate(const struct catalog *catalog, const char *name,
                                reading_lookup *lookup, void *context)
{
    struct term term = {.text = name, .definition = catalog_find(catalog, name)};
    return term_evaluate(&term, lookup, context);
}

void catalog_inputs(const struct catalog *catalog, const char *name, name_list *inputs)
{
    const struct definition *definition = catalog_find(catalog, name);
    if (!definition || definition->kind == DEFINITION_QUANTITY)
        name_list_add(inputs, name);
    if (definition && definition->formula)
        array_for_each (input, &definition->formula->names)
            catalog_inputs(catalog, input->text, inputs);
}
