#include "sources/counters.h"

#include "base/cleanup.h"
#include "sources/grouping.h"
#include "sources/probe.h"
#include "sources/scaling.h"
#include "sources/threads.h"

struct counter_session {
    struct cores cores;
    struct plan plan;
    bool uses_pmu;
    struct refusal no_pmu; // the answer, if not, to all that needs it
    struct bank totals;
    ARRAY(struct bank) other_totals; // of threads that ran before the session was attached
    struct threads threads;
};

static const struct refusal not_asked_for = {"hardware counters were not used in this run",
                                             "run with --counters=hardware"};

static struct error *probe_flops(struct counter_session *session)
{
    struct plan *plan = &session->plan;
    struct reading reading;
    TRY(probe_name(plan->catalog, plan->cores, "instructions", &plan->arena, &reading));
    if (reading.reason) {
        session->no_pmu = (struct refusal){reading.reason, reading.remedy};
        return NULL;
    }
    TRY(probe_name(plan->catalog, plan->cores, "flops", &plan->arena, &reading));
    session->uses_pmu = !reading.reason;
    session->no_pmu.reason = "this PMU cannot count FLOPs, so it was not used";
    return NULL;
}

static bool counted_by(const struct definition *quantity, enum reading_source source)
{
    return quantity->sources & 1U << source;
}

// Takes the PMU if it counts `name`, and exact counting does not. A simulated count does not do in
// its place: whoever names it on such a machine wants the real one.
static struct error *take_pmu_for(struct counter_session *session, const char *name)
{
    struct plan *plan = &session->plan;
    const struct definition *quantity = catalog_find(plan->catalog, name);
    if (session->uses_pmu || (quantity && (counted_by(quantity, READING_EXACT) ||
                                           !counted_by(quantity, READING_HARDWARE))))
        return NULL;
    if (!quantity) {
        CLEANUP(plan_deinit) struct plan trial = {.catalog = plan->catalog, .cores = plan->cores};
        TRY(plan_add_event(&trial, name, &not_asked_for));
        if (trial.measures.items[0].refusal.reason != not_asked_for.reason)
            return NULL; // the kernel counts it
    }
    struct reading reading;
    TRY(probe_name(plan->catalog, plan->cores, name, &plan->arena, &reading));
    session->uses_pmu = reading_is_present(reading);
    if (!session->uses_pmu && !quantity)
        session->no_pmu = (struct refusal){reading.reason, reading.remedy};
    return NULL;
}

static struct error *take_pmu_if_needed(struct counter_session *session,
                                        const struct event_set *named_set, const name_list *events)
{
    const struct catalog *catalog = session->plan.catalog;
    CLEANUP(name_list_deinit) name_list asked = {0};
    CLEANUP(name_list_deinit) name_list of_set = {0};
    array_for_each (event, events)
        catalog_inputs(catalog, *event, &asked);
    array_for_each (name, &asked)
        TRY(take_pmu_for(session, *name));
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
            error_destroy(take_pmu_for(session, *name));
    return NULL;
}

static struct error *choose_source(struct counter_session *session, enum pmu_use use,
                                   const struct event_set *named_set, const name_list *events)
{
    session->uses_pmu = use == PMU_ALWAYS;
    session->no_pmu = session->cores.may_have_pmu ? not_asked_for : refusal_no_pmu;
    if (use == PMU_ALWAYS || use == PMU_NEVER || !session->cores.may_have_pmu)
        return NULL;
    if (use == PMU_IF_IT_COUNTS_FLOPS)
        TRY(probe_flops(session));
    return take_pmu_if_needed(session, named_set, events);
}

static struct error *add_inputs(struct counter_session *session, const char *name)
{
    struct plan *plan = &session->plan;
    CLEANUP(name_list_deinit) name_list inputs = {0};
    catalog_inputs(plan->catalog, name, &inputs);
    array_for_each (input, &inputs) {
        const struct definition *quantity = catalog_find(plan->catalog, *input);
        if (!quantity)
            TRY(plan_add_event(plan, *input, session->uses_pmu ? NULL : &session->no_pmu));
        else if (session->uses_pmu && counted_by(quantity, READING_HARDWARE))
            TRY(plan_add_quantity(plan, quantity));
    }
    return NULL;
}

static struct error *add_set(struct counter_session *session, const struct event_set *set)
{
    array_for_each (event, &set->events)
        TRY(error_wrap(add_inputs(session, *event), "%s", set->origin));
    array_for_each (metric, &set->metrics)
        TRY(error_wrap(add_inputs(session, (*metric)->name), "%s", (*metric)->formula->origin));
    return NULL;
}

static void explain_the_rest(struct counter_session *session)
{
    struct plan *plan = &session->plan;
    array_for_each (definition, catalog_definitions(plan->catalog)) {
        const char *name = (*definition)->name;
        bool exact = counted_by(*definition, READING_EXACT);
        bool hardware = counted_by(*definition, READING_HARDWARE);
        if (!session->uses_pmu && hardware && !exact)
            plan_add_refusal(plan, name, session->no_pmu);
        else if (session->uses_pmu && hardware && !session->cores.may_have_pmu)
            plan_add_refusal(plan, name, refusal_no_pmu);
        else if (session->uses_pmu && hardware)
            plan_add_refusal(plan, name,
                             (struct refusal){"it was not among the events of this run",
                                              arena_format(&plan->arena, "run with -e %s", name)});
        else if (session->uses_pmu && exact)
            plan_add_refusal(plan, name,
                             (struct refusal){"only exact counting measures it",
                                              HAS_TRANSLATOR ? "run with --counters=exact" : NULL});
    }
}

// Without a PMU, that is the cause, whatever this CPU's mapping lacks.
static void blame_missing_pmu(struct counter_session *session)
{
    if (session->uses_pmu && !session->cores.may_have_pmu)
        array_for_each (measure, &session->plan.measures)
            if (measure->refusal.reason)
                measure->refusal = refusal_no_pmu;
}

static struct error *make_plan(struct counter_session *session,
                               const struct counter_request *request)
{
    const struct event_set *set;
    TRY(catalog_find_set(request->catalog, request->set ?: CATALOG_DEFAULT_SET, &set));

    CLEANUP(name_list_deinit) name_list events = {0};
    for (size_t i = 0; i < request->event_list_count; i++)
        name_list_split(&events, request->event_lists[i], &session->plan.arena);
    if (request->event_list_count && events.count == 0)
        return error_create("the list of events is empty");
    bool is_named = request->set && !request->is_default_set;
    TRY(choose_source(session, request->pmu_use, is_named ? set : NULL, &events));
    // Named events come first: they are the last to be refused for want of descriptors.
    array_for_each (event, &events)
        TRY(add_inputs(session, *event));
    TRY(add_set(session, set));
    blame_missing_pmu(session);
    explain_the_rest(session);
    if (session->cores.may_have_pmu)
        plan_group(&session->plan, request->has_regions);
    return NULL;
}

struct error *counter_session_create(const struct counter_request *request,
                                     struct counter_session **result)
{
    struct counter_session *session = memory_zeroed(1, sizeof *session);
    cores_init(&session->cores);
    session->plan = (struct plan){.catalog = request->catalog, .cores = &session->cores};
    struct error *error = make_plan(session, request);
    if (error)
        counter_session_destroy(session);
    else
        *result = session;
    return error;
}

void counter_session_destroy(struct counter_session *session)
{
    if (!session)
        return;
    threads_deinit(&session->threads);
    bank_deinit(&session->totals);
    array_for_each (bank, &session->other_totals)
        bank_deinit(bank);
    array_deinit(&session->other_totals);
    plan_deinit(&session->plan);
    cores_deinit(&session->cores);
    free(session);
}

bool counter_session_uses_pmu(const struct counter_session *session)
{
    return session->uses_pmu;
}

bool counter_session_has_events(const struct counter_session *session)
{
    return session->plan.events.count > 0;
}

const struct plan *counter_session_plan(const struct counter_session *session)
{
    return &session->plan;
}

void counter_session_attach(struct counter_session *session, pid_t pid)
{
    bank_init(&session->totals, &session->plan, pid, BANK_PROGRAM);
    threads_init(&session->threads, &session->plan, pid);
}

void counter_session_attach_running(struct counter_session *session, pid_t pid, const pid_t *tids,
                                    size_t count)
{
    session->threads = (struct threads){.plan = &session->plan};
    for (size_t i = 0; i < count; i++) {
        struct bank *bank = i ? array_push(&session->other_totals) : &session->totals;
        bank_init(bank, &session->plan, tids[i], BANK_RUNNING);
        threads_follow(&session->threads, pid, tids[i]);
    }
}

void counter_session_follow(struct counter_session *session, pid_t pid, pid_t tid)
{
    if (session->totals.counters.count)
        threads_follow(&session->threads, pid, tid);
}

static struct reading total_of(const struct counter_session *session, const struct measure *measure)
{
    if (!measure->refusal.reason && session->totals.counters.count == 0)
        return reading_absent("counting had not started", NULL);
    struct reading total = measure_reading(&session->plan, measure, session->totals.counters.items);
    return measure->never_zero ? reading_unless_stuck(total) : total;
}

void counter_session_read_totals(struct counter_session *session)
{
    bank_read(&session->totals);
    array_for_each (bank, &session->other_totals) {
        bank_read(bank);
        bank_add(&session->totals, bank);
    }
}

struct reading counter_session_total(const struct counter_session *session, const char *name)
{
    const struct measure *measure = plan_find(&session->plan, name);
    return measure ? total_of(session, measure) : reading_absent("it was not asked for", NULL);
}

void counter_session_read(struct counter_session *session, counter_visitor *visit, void *context)
{
    counter_session_read_totals(session);
    threads_read(&session->threads);
    array_for_each (measure, &session->plan.measures) {
        struct reading total = total_of(session, measure);
        visit(context, &(struct counter_reading){.name = measure->name, .reading = total});
        if (!total.reason)
            threads_visit(&session->threads, measure, total, visit, context);
    }
}

static bool was_refused(const struct bank *bank, size_t event)
{
    return event < bank->counters.count && bank->counters.items[event].refusal.reason;
}

static bool add_terms(const struct counter_session *session, const struct measure_part *part,
                      counter_term_list *terms)
{
    const struct plan *plan = &session->plan;
    if (!part->rule)
        return !core_kind_is_allowed(part->kind);
    for (size_t event = 0; event < plan->events.count; event++) {
        bool used = false;
        array_for_each (input, &part->events)
            used |= *input == event;
        if (!used)
            continue;
        struct counter_term *term = array_push(terms);
        term->attr = plan->events.items[event].attr;
        if (was_refused(&session->totals, event) || !part_weight(part, event, &term->weight))
            return false;
    }
    return true;
}

bool counter_session_terms(const struct counter_session *session, const char *quantity,
                           counter_term_list *terms)
{
    const struct measure *measure = plan_find(&session->plan, quantity);
    if (!measure || !catalog_find(session->plan.catalog, quantity))
        return false;
    size_t count = terms->count;
    array_for_each (part, &measure->parts) {
        if (!add_terms(session, part, terms)) {
            terms->count = count;
            break;
        }
    }
    return terms->count > count;
}
