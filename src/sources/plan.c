#include "sources/plan.h"

#include "base/cleanup.h"

void plan_deinit(struct plan *plan)
{
    array_for_each (measure, &plan->measures) {
        array_for_each (part, &measure->parts)
            array_deinit(&part->events);
        array_deinit(&measure->parts);
    }
    array_deinit(&plan->measures);
    array_deinit(&plan->events);
    arena_deinit(&plan->arena);
}

const struct measure *plan_find(const struct plan *plan, const char *name)
{
    array_for_each (measure, &plan->measures)
        if (strcmp(measure->name, name) == 0)
            return measure;
    return NULL;
}

void plan_add_refusal(struct plan *plan, const char *name, struct refusal refusal)
{
    if (!plan_find(plan, name))
        *array_push(&plan->measures) = (struct measure){.name = name, .refusal = refusal};
}

// Measures that use the same event share its counter.
static size_t intern(struct plan *plan, const struct event_code *code, const struct core_kind *kind,
                     size_t clock)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = code->type,
        .config = code->config[0],
        .config1 = code->config[1],
        .config2 = code->config[2],
        .exclude_user = !code->user,
        .exclude_kernel = !code->kernel,
        .exclude_hv = !code->user || !code->kernel,
    };
    array_for_each (event, &plan->events)
        if (event->kind == kind && memcmp(&event->attr, &attr, sizeof attr) == 0)
            return (size_t)(event - plan->events.items);
    size_t index = plan->events.count;
    *array_push(&plan->events) = (struct planned_event){.attr = attr, .kind = kind, .clock = clock};
    return index;
}

static struct error *add_labelled(struct plan *plan, const struct measure_part *part,
                                  const char *label, size_t *index)
{
    const struct cpu_event *event = cpu_mapping_event(part->kind->mapping, label);
    if (!event)
        return error_create("CPU mapping '%s' has no event '%s'", part->kind->mapping->name, label);
    struct event_code code;
    TRY(error_wrap(event_encode(event->encoding, part->kind, &code), "%s", event->origin));
    if (code.home == EVENT_UNKNOWN || code.home == EVENT_ON_OTHER_CORE)
        return error_create("%s: this CPU has no event '%s'", event->origin, event->encoding);
    *index = intern(plan, &code, part->kind, part->clock);
    return NULL;
}

static struct error *add_part(struct plan *plan, struct measure *measure,
                              const struct core_kind *kind, struct measure_part **result)
{
    struct measure_part *part = *result = array_push(&measure->parts);
    *part = (struct measure_part){.kind = kind, .clock = NO_EVENT};
    if (!kind || !kind->hybrid)
        return NULL;
    TRY(add_labelled(plan, part, "instructions", &part->clock));
    plan->events.items[part->clock].clock = part->clock;
    return NULL;
}

// On a hybrid CPU, keeping the program to the cores that can count is a remedy.
static void explain_lacks(struct plan *plan, struct measure *measure, const char *remedy)
{
    const struct core_kind *able = NULL;
    array_for_each (part, &measure->parts)
        able = part->events.count ? part->kind : able;
    if (!able) {
        measure->refusal = (struct refusal){"fathom knows no event for it on this CPU", remedy};
        array_deinit(&measure->parts);
        return;
    }
    array_for_each (part, &measure->parts) {
        if (part->events.count)
            continue;
        part->lack.reason = arena_format(
            &plan->arena, "the program ran on %s cores, which cannot count it", part->kind->pmu);
        part->lack.remedy = arena_format(&plan->arena, "start fathom with: taskset -c %s",
                                         able->cpus ? able->cpus : "CPUS");
    }
}

struct error *plan_add_quantity(struct plan *plan, const struct definition *quantity)
{
    if (plan_find(plan, quantity->name))
        return NULL;
    TRY(cores_identify(plan->cores, plan->catalog));
    struct measure *measure = array_push(&plan->measures);
    *measure = (struct measure){.name = quantity->name, .never_zero = quantity->never_zero};
    array_for_each (kind, &plan->cores->kinds) {
        struct measure_part *part;
        TRY(add_part(plan, measure, kind, &part));
        part->rule = cpu_mapping_rule(kind->mapping, quantity->name);
        if (!part->rule)
            continue;
        part->formula =
            part->rule->merged && !plan->splits ? part->rule->merged : part->rule->formula;
        array_for_each (label, &part->formula->names)
            TRY(add_labelled(plan, part, label->text, array_push(&part->events)));
    }
    explain_lacks(plan, measure,
                  HAS_TRANSLATOR && quantity->sources & 1U << READING_EXACT
                      ? "run with --counters=exact"
                      : "name an event with -e, or add a CPU mapping");
    return NULL;
}

struct known_names {
    struct arena arena;
    name_list names;
};

static void note_name(void *context, const char *name, const char *description)
{
    (void)description;
    struct known_names *known = context;
    if (!name_list_contains(&known->names, name))
        *array_push(&known->names) = arena_format(&known->arena, "%s", name);
}

static struct error *unknown_event(const struct plan *plan, const char *name)
{
    struct known_names known = {0};
    array_for_each (definition, catalog_definitions(plan->catalog))
        *array_push(&known.names) = (*definition)->name;
    array_for_each (kind, &plan->cores->kinds)
        event_names_visit(kind, note_name, &known);
    struct error *error = name_unknown("event", name, &known.names);
    array_deinit(&known.names);
    arena_deinit(&known.arena);
    return error;
}

static struct error *add_event_parts(struct plan *plan, struct measure *measure,
                                     const struct event_code *codes)
{
    for (size_t i = 0; i < plan->cores->kinds.count; i++) {
        if (codes[i].home == EVENT_ON_OTHER_CORE)
            continue;
        bool in_kernel = codes[i].home == EVENT_IN_KERNEL;
        struct measure_part *part;
        TRY(add_part(plan, measure, in_kernel ? NULL : &plan->cores->kinds.items[i], &part));
        if (codes[i].home != EVENT_UNKNOWN)
            *array_push(&part->events) = intern(plan, &codes[i], part->kind, part->clock);
        if (in_kernel)
            return NULL;
    }
    explain_lacks(plan, measure, NULL);
    return NULL;
}

struct error *plan_add_event(struct plan *plan, const char *name, const struct refusal *no_pmu)
{
    if (plan_find(plan, name))
        return NULL;
    TRY(cores_identify(plan->cores, plan->catalog));
    CLEANUP_FREE struct event_code *codes = memory_zeroed(plan->cores->kinds.count, sizeof *codes);
    bool known = false;
    for (size_t i = 0; i < plan->cores->kinds.count; i++) {
        TRY(event_encode(name, &plan->cores->kinds.items[i], &codes[i]));
        known |= codes[i].home != EVENT_UNKNOWN;
    }
    if (!known)
        return unknown_event(plan, name);
    struct measure *measure = array_push(&plan->measures);
    measure->name = name;
    if (!no_pmu || codes[0].home == EVENT_IN_KERNEL)
        return add_event_parts(plan, measure, codes);
    measure->refusal = *no_pmu;
    return NULL;
}
