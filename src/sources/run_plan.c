#include "sources/run_plan.h"

#include "base/cleanup.h"
#include "sources/probe.h"
#include "sources/turns.h"

// What is to be counted.
struct wishes {
    const struct counter_request *request;
    const struct event_set *set;
    name_list events;
    name_list left_out; // inputs of the set's metrics
};

static const struct refusal not_asked_for = {"hardware counters were not used in this run",
                                             "run with --counters=hardware"};

static struct error *probe_flops(struct run_plan *run)
{
    struct plan *plan = &run->totals;
    struct reading reading;
    TRY(probe_name(plan->catalog, plan->cores, "instructions", &run->arena, &reading));
    if (reading.reason) {
        run->no_pmu = (struct refusal){reading.reason, reading.remedy};
        return NULL;
    }
    TRY(probe_name(plan->catalog, plan->cores, "flops", &run->arena, &reading));
    run->uses_pmu = !reading.reason;
    run->no_pmu.reason = "this PMU cannot count FLOPs, so it was not used";
    return NULL;
}

static bool counted_by(const struct definition *quantity, enum reading_source source)
{
    return quantity->sources & 1U << source;
}

// Takes the PMU if it counts `name`, and exact counting does not. A simulated count does not do in
// its place: whoever names it on such a machine wants the real one.
static struct error *take_pmu_for(struct run_plan *run, const char *name)
{
    struct plan *plan = &run->totals;
    const struct definition *quantity = catalog_find(plan->catalog, name);
    if (run->uses_pmu || (quantity && (counted_by(quantity, READING_EXACT) ||
                                       !counted_by(quantity, READING_HARDWARE))))
        return NULL;
    if (!quantity) {
        CLEANUP(plan_deinit) struct plan trial = {.catalog = plan->catalog, .cores = plan->cores};
        TRY(plan_add_event(&trial, name, &not_asked_for));
        if (trial.measures.items[0].refusal.reason != not_asked_for.reason)
            return NULL; // the kernel counts it
    }
    struct reading reading;
    TRY(probe_name(plan->catalog, plan->cores, name, &run->arena, &reading));
    run->uses_pmu = reading_is_present(reading);
    if (!run->uses_pmu && !quantity)
        run->no_pmu = (struct refusal){reading.reason, reading.remedy};
    return NULL;
}

static struct error *take_pmu_if_needed(struct run_plan *run, const struct event_set *named_set,
                                        const name_list *events)
{
    const struct catalog *catalog = run->totals.catalog;
    CLEANUP(name_list_deinit) name_list asked = {0};
    CLEANUP(name_list_deinit) name_list of_set = {0};
    array_for_each (event, events)
        catalog_inputs(catalog, *event, &asked);
    array_for_each (name, &asked)
        TRY(take_pmu_for(run, *name));
    if (!named_set)
        return NULL;
    array_for_each (event, &named_set->events)
        catalog_inputs(catalog, *event, &of_set);
    array_for_each (metric, &named_set->metrics)
        catalog_inputs(catalog, (*metric)->name, &of_set);
    // Nearly every set has cycles, which are no reason to give up exact counts. A mistake in a set
    // is named later, with its place.
    array_for_each (name, &of_set)
        if (strcmp(*name, "cycles") != 0)
            error_destroy(take_pmu_for(run, *name));
    return NULL;
}

static struct error *choose_source(struct run_plan *run, enum pmu_use use,
                                   const struct event_set *named_set, const name_list *events)
{
    run->uses_pmu = use == PMU_ALWAYS;
    run->no_pmu = run->cores.may_have_pmu ? not_asked_for : refusal_no_pmu;
    if (use == PMU_ALWAYS || use == PMU_NEVER || !run->cores.may_have_pmu)
        return NULL;
    if (use == PMU_IF_IT_COUNTS_FLOPS)
        TRY(probe_flops(run));
    return take_pmu_if_needed(run, named_set, events);
}

static struct error *add_inputs(struct run_plan *run, struct plan *plan, const char *name,
                                const name_list *left_out)
{
    CLEANUP(name_list_deinit) name_list inputs = {0};
    catalog_inputs(plan->catalog, name, &inputs);
    array_for_each (input, &inputs) {
        const struct definition *quantity = catalog_find(plan->catalog, *input);
        if (left_out && name_list_contains(left_out, *input))
            continue;
        if (!quantity)
            TRY(plan_add_event(plan, *input, run->uses_pmu ? NULL : &run->no_pmu));
        else if (run->uses_pmu && counted_by(quantity, READING_HARDWARE))
            TRY(plan_add_quantity(plan, quantity));
    }
    return NULL;
}

static void empty_plan(struct plan *plan)
{
    plan_deinit(plan);
    *plan = (struct plan){.catalog = plan->catalog, .cores = plan->cores};
}

static struct error *fill_totals(struct run_plan *run, const struct wishes *wishes, bool splits)
{
    struct plan *plan = &run->totals;
    const struct event_set *set = wishes->set;
    empty_plan(plan);
    plan->splits = splits;
    // Named events come first: they are the last to be refused for want of descriptors.
    array_for_each (event, &wishes->events)
        TRY(add_inputs(run, plan, *event, NULL));
    array_for_each (event, &set->events)
        TRY(error_wrap(add_inputs(run, plan, *event, NULL), "%s", set->origin));
    array_for_each (metric, &set->metrics)
        TRY(error_wrap(add_inputs(run, plan, (*metric)->name, &wishes->left_out), "%s",
                       (*metric)->formula->origin));
    return NULL;
}

static struct error *fill_samplers(struct run_plan *run, const struct wishes *wishes)
{
    static const char *const most_wanted_first[] = {"cycles", "flops", "instructions"};
    empty_plan(&run->samplers);
    for (size_t i = 0; wishes->request->is_sampled && i < COUNT_OF(most_wanted_first); i++) {
        const struct measure *measure = plan_find(&run->totals, most_wanted_first[i]);
        if (measure && measure->parts.count)
            TRY(add_inputs(run, &run->samplers, measure->name, NULL));
    }
    return NULL;
}

// With merged events or without, whichever takes fewer.
static struct error *fill(struct run_plan *run, const struct wishes *wishes)
{
    TRY(fill_totals(run, wishes, true));
    if (!run->uses_pmu)
        return NULL;
    size_t split_count = run->totals.events.count;
    TRY(fill_totals(run, wishes, false));
    if (run->totals.events.count > split_count)
        TRY(fill_totals(run, wishes, true));
    return fill_samplers(run, wishes);
}

static bool arrange(struct run_plan *run, const struct wishes *wishes)
{
    return !run->uses_pmu || !run->cores.may_have_pmu ||
           turns_arrange(&run->totals, &run->samplers, wishes->request->has_regions);
}

// Nobody has asked for what only the default set's metrics need. So each such quantity is counted
// only if its events take nothing from the totals' half, or from threads and samples.
static struct error *fit_default_set(struct run_plan *run, struct wishes *wishes)
{
    CLEANUP(name_list_deinit) name_list optional = {0};
    array_for_each (metric, &wishes->set->metrics)
        catalog_inputs(run->totals.catalog, (*metric)->name, &optional);
    name_list *left_out = &wishes->left_out;
    for (size_t i = optional.count; i-- > 0;)
        *array_push(left_out) = optional.items[i];
    TRY(fill(run, wishes));
    size_t event_count = run->totals.events.count;
    for (size_t i = left_out->count; i-- > 0;) {
        const char *name = left_out->items[i];
        left_out->items[i] = left_out->items[--left_out->count];
        TRY(fill(run, wishes));
        if (run->totals.events.count == event_count || arrange(run, wishes))
            event_count = run->totals.events.count;
        else
            *array_push(left_out) = name;
    }
    TRY(fill(run, wishes));
    arrange(run, wishes);
    array_for_each (name, left_out)
        plan_add_refusal(&run->totals, *name,
                         (struct refusal){"the PMU has too few counters to count it by default",
                                          arena_format(&run->arena, "run with -e %s", *name)});
    return NULL;
}

static void explain_the_rest(struct run_plan *run)
{
    struct plan *plan = &run->totals;
    array_for_each (definition, catalog_definitions(plan->catalog)) {
        const char *name = (*definition)->name;
        bool exact = counted_by(*definition, READING_EXACT);
        bool hardware = counted_by(*definition, READING_HARDWARE);
        if (!run->uses_pmu && hardware && !exact)
            plan_add_refusal(plan, name, run->no_pmu);
        else if (run->uses_pmu && hardware && !run->cores.may_have_pmu)
            plan_add_refusal(plan, name, refusal_no_pmu);
        else if (run->uses_pmu && hardware)
            plan_add_refusal(plan, name,
                             (struct refusal){"it was not among the events of this run",
                                              arena_format(&plan->arena, "run with -e %s", name)});
        else if (run->uses_pmu && exact)
            plan_add_refusal(plan, name,
                             (struct refusal){"only exact counting measures it",
                                              HAS_TRANSLATOR ? "run with --counters=exact" : NULL});
    }
}

// Without a PMU, that is the cause, whatever this CPU's mapping lacks.
static void blame_missing_pmu(struct run_plan *run)
{
    if (run->uses_pmu && !run->cores.may_have_pmu)
        array_for_each (measure, &run->totals.measures)
            if (measure->refusal.reason)
                measure->refusal = refusal_no_pmu;
}

static void wishes_deinit(struct wishes *wishes)
{
    array_deinit(&wishes->events);
    array_deinit(&wishes->left_out);
}

struct error *run_plan_init(struct run_plan *run, const struct counter_request *request)
{
    cores_init(&run->cores);
    run->totals = run->samplers = (struct plan){.catalog = request->catalog, .cores = &run->cores};
    CLEANUP(wishes_deinit) struct wishes wishes = {.request = request};
    TRY(catalog_find_set(request->catalog, request->set ?: CATALOG_DEFAULT_SET, &wishes.set));
    for (size_t i = 0; i < request->event_list_count; i++)
        name_list_split(&wishes.events, request->event_lists[i], &run->arena);
    if (request->event_list_count && wishes.events.count == 0)
        return error_create("the list of events is empty");
    bool is_named = request->set && !request->is_default_set;
    TRY(choose_source(run, request->pmu_use, is_named ? wishes.set : NULL, &wishes.events));
    TRY(fill(run, &wishes));
    if (!arrange(run, &wishes) && !request->set)
        TRY(fit_default_set(run, &wishes));
    blame_missing_pmu(run);
    explain_the_rest(run);
    return NULL;
}

void run_plan_deinit(struct run_plan *run)
{
    plan_deinit(&run->totals);
    plan_deinit(&run->samplers);
    cores_deinit(&run->cores);
    arena_deinit(&run->arena);
}
