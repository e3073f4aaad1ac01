#include "sources/survey.h"

#include "base/map.h"
#include "sources/probe.h"

struct probed_name {
    const char *name;
    struct reading reading;
};

struct error *survey_init(struct survey *survey, const struct catalog *catalog)
{
    *survey = (struct survey){.catalog = catalog};
    cores_init(&survey->cores);
    return cores_identify(&survey->cores, catalog);
}

void survey_deinit(struct survey *survey)
{
    array_deinit(&survey->probed);
    arena_deinit(&survey->arena);
    cores_deinit(&survey->cores);
}

struct reading survey_probe(struct survey *survey, const char *name)
{
    array_for_each (probed, &survey->probed)
        if (strcmp(probed->name, name) == 0)
            return probed->reading;
    struct reading reading;
    struct error *error =
        probe_name(survey->catalog, &survey->cores, name, &survey->arena, &reading);
    if (error) {
        // A user's set may well name the events of another CPU.
        reading = reading_absent(arena_format(&survey->arena, "%s", error->message), NULL);
        error_destroy(error);
    }
    *array_push(&survey->probed) = (struct probed_name){name, reading};
    return reading;
}

struct imagined_run {
    struct survey *survey;
    enum reading_source counters; // exact or hardware
};

// Unrelated values, so that no formula divides by zero by chance.
static long double imagined_value(const char *name)
{
    return (uint32_t)map_key_of_text(name) + 1.0L;
}

static struct reading imagine_quantity(const struct imagined_run *run,
                                       const struct definition *quantity)
{
    if (!quantity->sources)
        return reading_absent("no source measures it", NULL);
    if (quantity->sources & 1U << READING_KERNEL)
        return reading_of(0, READING_KERNEL);
    // These two come with exact counts.
    for (enum reading_source source = READING_SAMPLED; source <= READING_SIMULATED; source++)
        if (HAS_TRANSLATOR && run->counters == READING_EXACT && quantity->sources & 1U << source)
            return reading_of(0, source);
    if (quantity->sources & 1U << READING_HARDWARE &&
        (run->counters == READING_HARDWARE || !(quantity->sources & 1U << READING_EXACT))) {
        struct reading reading = survey_probe(run->survey, quantity->name);
        reading.source = READING_HARDWARE;
        return reading;
    }
    if (!HAS_TRANSLATOR)
        return reading_absent("only exact counting measures it, and that needs " TRANSLATOR_NEEDS,
                              NULL);
    if (run->counters == READING_HARDWARE)
        return reading_absent("only exact counting measures it", "run with --counters=exact");
    return reading_of(0, READING_EXACT);
}

static bool imagine(void *context, const struct term *term, struct reading *reading)
{
    const struct imagined_run *run = context;
    const struct definition *quantity = term->definition;
    if (quantity && quantity->formula && quantity->sources <= 1U << READING_KERNEL)
        return false;
    *reading = quantity ? imagine_quantity(run, quantity) : survey_probe(run->survey, term->text);
    if (!reading->reason && reading->source == READING_HARDWARE && run->counters == READING_EXACT)
        *reading = reading_absent("it needs hardware counters", "run with --counters=hardware");
    reading->value = imagined_value(term->text);
    return true;
}

// One run never has both exact and hardware counts, so each is imagined in turn.
static struct capability assess(struct survey *survey, const char *name, const char *description)
{
    struct capability capability = {.name = name, .description = description};
    static const enum reading_source choices[] = {READING_HARDWARE, READING_EXACT};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        struct reading reading = catalog_evaluate(survey->catalog, name, imagine,
                                                  &(struct imagined_run){survey, choices[i]});
        if (!reading.reason) {
            capability.sources |= 1U << reading.source;
        } else if (!capability.reason) {
            capability.reason = reading.reason;
            capability.remedy = reading.remedy;
        }
    }
    capability.available = capability.sources;
    if (capability.available)
        capability.reason = capability.remedy = NULL;
    return capability;
}

static void survey_kind(struct survey *survey, enum definition_kind kind,
                        capability_list *capabilities)
{
    array_for_each (item, catalog_definitions(survey->catalog)) {
        const struct definition *definition = *item;
        if (definition->kind != kind)
            continue;
        struct capability capability =
            assess(survey, definition->name,
                   *definition->description ? definition->description : definition->title);
        capability.unit = definition->unit;
        capability.formula = definition->formula ? definition->formula->text : NULL;
        *array_push(capabilities) = capability;
    }
}

void survey_metrics(struct survey *survey, capability_list *capabilities)
{
    survey_kind(survey, DEFINITION_METRIC, capabilities);
}

void survey_quantities(struct survey *survey, capability_list *capabilities)
{
    survey_kind(survey, DEFINITION_QUANTITY, capabilities);
}

void survey_power_events(struct survey *survey, capability_list *capabilities)
{
    survey_kind(survey, DEFINITION_POWER_EVENT, capabilities);
}

void survey_papi_presets(struct survey *survey, capability_list *capabilities)
{
    survey_kind(survey, DEFINITION_PAPI_PRESET, capabilities);
}

static void add_to_set(struct survey *survey, struct capability *set, const char *name)
{
    struct capability entry = assess(survey, name, NULL);
    set->contents =
        arena_format(&survey->arena, "%s%s%s", set->contents, *set->contents ? " " : "", name);
    set->sources |= entry.sources;
    if (!entry.available && !set->reason) {
        set->reason = entry.reason;
        set->remedy = entry.remedy;
    }
}

void survey_sets(struct survey *survey, capability_list *capabilities)
{
    array_for_each (set, catalog_sets(survey->catalog)) {
        struct capability capability = {
            .name = (*set)->name, .description = (*set)->description, .contents = ""};
        array_for_each (event, &(*set)->events)
            add_to_set(survey, &capability, *event);
        // Times come with every set, and do not make one work.
        unsigned event_sources = capability.sources;
        array_for_each (metric, &(*set)->metrics)
            add_to_set(survey, &capability, (*metric)->name);
        capability.sources = (*set)->events.count ? event_sources : capability.sources;
        capability.available = capability.sources;
        *array_push(capabilities) = capability;
    }
}

struct gathering {
    struct survey *survey;
    capability_list *capabilities;
    name_list seen;
};

static void gather(void *context, const char *name, const char *description)
{
    struct gathering *gathering = context;
    struct arena *arena = &gathering->survey->arena;
    if (name_list_contains(&gathering->seen, name))
        return;
    name = *array_push(&gathering->seen) = arena_format(arena, "%s", name);
    *array_push(gathering->capabilities) =
        assess(gathering->survey, name, arena_format(arena, "%s", description));
}

static void survey_syntaxes(struct survey *survey, const struct event_syntax *const *syntaxes,
                            capability_list *capabilities)
{
    struct gathering gathering = {.survey = survey, .capabilities = capabilities};
    for (; *syntaxes; syntaxes++)
        array_for_each (kind, &survey->cores.kinds)
            (*syntaxes)->list(kind, gather, &gathering);
    array_deinit(&gathering.seen);
}

void survey_generic_events(struct survey *survey, capability_list *capabilities)
{
    survey_syntaxes(survey, (const struct event_syntax *[]){&generic_syntax, NULL}, capabilities);
}

void survey_native_events(struct survey *survey, capability_list *capabilities)
{
    survey_syntaxes(
        survey,
        (const struct event_syntax *[]){&libpfm_syntax, &mapped_syntax, &terms_syntax, NULL},
        capabilities);
}
