#include "sources/counters.h"

#include "base/cleanup.h"
#include "sources/probe.h"
#include "sources/run_plan.h"
#include "sources/scaling.h"
#include "sources/threads.h"

struct counter_session {
    struct run_plan own;
    const struct run_plan *run; // its own, or another session's
    struct bank totals;
    ARRAY(struct bank) other_totals; // of threads that ran before the session was attached
    struct threads threads;
};

struct error *counter_session_create(const struct counter_request *request,
                                     struct counter_session **result)
{
    struct counter_session *session = memory_zeroed(1, sizeof *session);
    session->run = &session->own;
    struct error *error = run_plan_init(&session->own, request);
    if (error)
        counter_session_destroy(session);
    else
        *result = session;
    return error;
}

struct counter_session *counter_session_create_like(const struct counter_session *model)
{
    struct counter_session *session = memory_zeroed(1, sizeof *session);
    session->run = model->run;
    return session;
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
    run_plan_deinit(&session->own);
    free(session);
}

bool counter_session_uses_pmu(const struct counter_session *session)
{
    return session->run->uses_pmu;
}

bool counter_session_has_events(const struct counter_session *session)
{
    return session->run->totals.events.count > 0;
}

const struct plan *counter_session_plan(const struct counter_session *session)
{
    return &session->run->totals;
}

void counter_session_attach(struct counter_session *session, pid_t pid)
{
    bank_init(&session->totals, &session->run->totals, pid, BANK_PROGRAM);
    threads_init(&session->threads, &session->run->totals, pid, BANK_FIRST_THREAD,
                 &session->totals);
}

void counter_session_attach_running(struct counter_session *session, pid_t pid, const pid_t *tids,
                                    size_t count)
{
    session->threads = (struct threads){.plan = &session->run->totals};
    for (size_t i = 0; i < count; i++) {
        struct bank *bank = i ? array_push(&session->other_totals) : &session->totals;
        bank_init(bank, &session->run->totals, tids[i], BANK_RUNNING);
        if (count == 1 && tids[i] == pid)
            threads_init(&session->threads, &session->run->totals, pid, BANK_THREAD, bank);
        else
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
    struct reading total =
        measure_reading(&session->run->totals, measure, session->totals.counters.items);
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
    const struct measure *measure = plan_find(&session->run->totals, name);
    return measure ? total_of(session, measure) : reading_absent("it was not asked for", NULL);
}

void counter_session_read(struct counter_session *session, counter_visitor *visit, void *context)
{
    counter_session_read_totals(session);
    threads_read(&session->threads);
    array_for_each (measure, &session->run->totals.measures) {
        struct reading total = total_of(session, measure);
        visit(context, &(struct counter_reading){.name = measure->name, .reading = total});
        if (!total.reason)
            threads_visit(&session->threads, measure, total, visit, context);
    }
}

double counter_session_counted_share(const struct counter_session *session)
{
    const struct bank *totals = &session->totals;
    return totals->counters.count
               ? least_counted_share(&session->run->totals, totals->counters.items)
               : 1;
}

void counter_session_remarks(const struct counter_session *session, counter_remark_visitor *visit,
                             void *context)
{
    array_for_each (measure, &session->run->totals.measures) {
        if (total_of(session, measure).reason)
            continue;
        array_for_each (part, &measure->parts)
            if (part->rule && part->rule->note)
                visit(context, part->rule->note, NULL);
        const struct measure *sampled = plan_find(&session->run->samplers, measure->name);
        if (!sampled || !sampled->refusal.reason)
            continue;
        CLEANUP_FREE char *message = text_format("%s were not sampled by function: %s",
                                                 measure->name, sampled->refusal.reason);
        visit(context, message, sampled->refusal.remedy);
    }
}

static bool was_refused(const struct counter_session *session, const char *quantity)
{
    const struct bank *totals = &session->totals;
    array_for_each (part, &plan_find(&session->run->totals, quantity)->parts)
        array_for_each (event, &part->events)
            if (totals->counters.count && totals->counters.items[*event].refusal.reason)
                return true;
    return false;
}

static bool add_terms(const struct plan *plan, const struct measure_part *part,
                      counter_term_list *terms)
{
    if (!part->rule)
        return !core_kind_is_allowed(part->kind);
    for (size_t event = 0; event < plan->events.count; event++) {
        bool used = false;
        array_for_each (input, &part->events)
            used |= *input == event;
        if (!used)
            continue;
        const struct planned_event *planned = &plan->events.items[event];
        struct counter_term *term = array_push(terms);
        term->attr = planned->attr;
        term->longest_wait_ns = part->kind->hybrid ? planned->round_ns : UINT64_MAX;
        if (!part_weight(part, event, &term->weight))
            return false;
    }
    return true;
}

bool counter_session_terms(const struct counter_session *session, const char *quantity,
                           counter_term_list *terms)
{
    const struct plan *samplers = &session->run->samplers;
    const struct measure *measure = plan_find(samplers, quantity);
    if (!measure || measure->refusal.reason || was_refused(session, quantity))
        return false;
    size_t count = terms->count;
    array_for_each (part, &measure->parts) {
        if (!add_terms(samplers, part, terms)) {
            terms->count = count;
            break;
        }
    }
    return terms->count > count;
}
