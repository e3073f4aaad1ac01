// The perf events of the ranks that have joined a collector: a session for each, since they have no
// ancestor in common that could be counted.
#pragma once

#include "base/map.h"
#include "collect/job.h"
#include "ledger/layout.h"
#include "sources/counters.h"

struct rank_session {
    struct counter_session *session;
    bool is_in_totals;
};

// `{0}` counts nothing.
struct rank_counters {
    const struct counter_session *model;
    ARRAY(struct rank_session) sessions;
    struct map by_pid; // indexes of `sessions`, for local ranks and their descendants
};

void rank_counters_deinit(struct rank_counters *counters);

// The local rank's program must wait for this call to return.
void rank_counters_attach(struct rank_counters *counters, const struct local_rank *local_rank);
// The session that counts the process, or NULL. Ask for parents before their children.
struct counter_session *rank_counters_find(struct rank_counters *counters,
                                           const struct ledger_identity *identity);
// Visits each local rank's readings. Those of the whole run are to be added up.
void rank_counters_read(const struct rank_counters *counters, counter_visitor *visit,
                        void *context);
