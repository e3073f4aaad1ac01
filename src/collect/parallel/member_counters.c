#include "collect/parallel/member_counters.h"

void member_counters_deinit(struct member_counters *counters)
{
    array_for_each (member, &counters->sessions)
        counter_session_destroy(member->session);
    array_deinit(&counters->sessions);
    map_deinit(&counters->by_pid);
}

void member_counters_attach(struct member_counters *counters, const struct member *member)
{
    struct counter_session *session = NULL;
    if (counters->request)
        error_destroy(counter_session_create(counters->request, &session));
    if (!session)
        return;
    counter_session_attach(session, member->pid);
    *map_insert(&counters->by_pid, (uint64_t)member->pid, NULL) = counters->sessions.count;
    *array_push(&counters->sessions) = (struct member_session){session, member->is_in_totals};
}

struct counter_session *member_counters_find(struct member_counters *counters,
                                             const struct ledger_identity *identity)
{
    const uint64_t *known = map_find(&counters->by_pid, (uint64_t)identity->pid)
                                ?: map_find(&counters->by_pid, (uint64_t)identity->parent_pid);
    if (!known)
        return NULL;
    uint64_t index = *known;
    *map_insert(&counters->by_pid, (uint64_t)identity->pid, NULL) = index;
    return counters->sessions.items[index].session;
}

struct filter {
    counter_visitor *visit;
    void *context;
    bool passes_totals;
    bool passes_reasons;
};

static void pass_on(void *context, const struct counter_reading *counter)
{
    const struct filter *filter = context;
    if (counter->pid ||
        (filter->passes_totals && (filter->passes_reasons || reading_is_present(counter->reading))))
        filter->visit(filter->context, counter);
}

// Why a quantity is absent is the same for all, and is said once.
void member_counters_read(const struct member_counters *counters, counter_visitor *visit,
                          void *context)
{
    array_for_each (member, &counters->sessions) {
        struct filter filter = {visit, context, !member->is_in_totals,
                                member == counters->sessions.items};
        counter_session_read(member->session, pass_on, &filter);
    }
}
