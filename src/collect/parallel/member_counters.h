// The perf events of the ranks that have joined a collector: a session for each, since they have no
// ancestor in common that could be counted.
#pragma once

#include "base/map.h"
#include "collect/job.h"
#include "ledger/layout.h"
#include "sources/counters.h"

struct member_session {
    struct counter_session *session;
    bool is_in_totals;
};

// `{0}` counts nothing.
struct member_counters {
    const struct counter_request *request;
    ARRAY(struct member_session) sessions;
    struct map by_pid; // indexes of `sessions`, for members and their descendants
};

void member_counters_deinit(struct member_counters *counters);

// The member's program must wait for this call to return.
void member_counters_attach(struct member_counters *counters, const struct member *member);
// The session that counts the process, or NULL. Ask for parents before their children.
struct counter_session *member_counters_find(struct member_counters *counters,
                                             const struct ledger_identity *identity);
// Visits each member's readings. Those of the whole run are to be added up.
void member_counters_read(const struct member_counters *counters, counter_visitor *visit,
                          void *context);
