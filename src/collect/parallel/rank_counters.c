#include "collect/parallel/rank_counters.h"

void rank_counters_deinit(struct rank_counters *counters)
{
    array_for_each (local_rank, &counters->sessions)
        counter_session_destroy(local_rank->session);
    array_deinit(&counters->sessions);
    map_deinit(&counters->by_pid);
}

void rank_counters_attach(struct rank_counters *counters, const struct local_rank *local_rank)
{
    if (!counters->model)
        return;
    struct counter_session *session = counter_session_create_like(counters->model);
    counter_session_attach(session, local_rank->pid);
    *map_insert(&counters->by_pid, (uint64_t)local_rank->pid, NULL) = counters->sessions.count;
    *array_push(&counters->sessions) = (struct rank_session){session, local_rank->is_in_totals};
}

struct counter_session *rank_counters_find(struct rank_counters *counters,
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
void rank_counters_read(const struct rank_counters *counters, counter_visitor *visit, void *context)
{
    array_for_each (local_rank, &counters->sessions) {
        struct filter filter = {visit, context, !local_rank->is_in_totals,
                                local_rank == counters->sessions.items};
        counter_session_read(local_rank->session, pass_on, &filter);
    }
}
