// Counts a program and all that it starts with perf_event_open: the core PMU's events, and software
// events. Create a session before the program exists, attach it between fork and exec, tell it of
// threads while the program runs, and read it at the end. Its descriptors are close-on-exec, and it
// works on in a forked child.
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "catalog/catalog.h"

enum pmu_use {
    PMU_IF_NEEDED,          // --counters=auto, where there is a translator: for what the user names
    PMU_IF_IT_COUNTS_FLOPS, // the same in a traced run, which is not translated; or if needed
    PMU_ALWAYS,             // --counters=hardware
    PMU_NEVER,              // --counters=exact or off; software events are still counted
};

struct counter_request {
    const struct catalog *catalog;  // outlives the session
    const char *set;                // NULL: the default set
    bool is_default_set;            // it is an older tool's, and the user has not named it
    const char *const *event_lists; // the arguments of -e as typed, commas and all
    size_t event_list_count;
    enum pmu_use pmu_use;
    bool has_regions; // the program will count the same events for itself
    bool is_sampled;  // counter_session_terms will be asked for
};

struct counter_session;

// Fails only for a wrong set, event or data file. What the machine refuses becomes an absent
// reading. Where there is no PMU and no event is asked for, it makes no perf_event_open call.
MUST_USE struct error *counter_session_create(const struct counter_request *request,
                                              struct counter_session **session);
// Another session for the same events. It can be used for as long as `model` lasts.
struct counter_session *counter_session_create_like(const struct counter_session *model);
void counter_session_destroy(struct counter_session *session);

// If so, the program must not be translated: the PMU would count the translator.
bool counter_session_uses_pmu(const struct counter_session *session);
// If not, attaching and following do nothing, and the program need not wait for them.
bool counter_session_has_events(const struct counter_session *session);

// For counting the same events elsewhere. It lasts as long as the session.
const struct plan *counter_session_plan(const struct counter_session *session);

// Counting starts at the next exec of `pid`, which must wait for this call to return.
void counter_session_attach(struct counter_session *session, pid_t pid);

// For a process that runs already: counts each of its threads from now on, with all that it starts.
void counter_session_attach_running(struct counter_session *session, pid_t pid, const pid_t *tids,
                                    size_t count);

// Counts a thread apart from now on; the run's totals have it from its start in any case. Call it
// for every thread that is seen, even one that has ended. Repeats do nothing.
void counter_session_follow(struct counter_session *session, pid_t pid, pid_t tid);

struct counter_reading {
    pid_t pid;        // 0: the whole run
    pid_t tid;        // 0: the whole process; where it is not given, its threads add up
    const char *name; // a quantity, or an event as it was typed
    struct reading reading;
};

typedef void counter_visitor(void *context, const struct counter_reading *reading);

// Visits the run's readings, then those of each process and followed thread. The run has one
// for every event asked for and every quantity that exact counting will not supply, absent with
// its cause if need be; processes and threads have only those that the run has. It may be called
// at any time and again, attached or not. Texts last as long as the session.
void counter_session_read(struct counter_session *session, counter_visitor *visit, void *context);

// The run's alone, which costs the program less: read them, then ask for each by name.
void counter_session_read_totals(struct counter_session *session);
struct reading counter_session_total(const struct counter_session *session, const char *name);

// These two tell of the totals as they were last read. The share is that of the run for which the
// least lucky of them had a counter.
double counter_session_counted_share(const struct counter_session *session);
// Visits what users should know of them. A message lasts only for the call, and a remedy may be
// NULL.
typedef void counter_remark_visitor(void *context, const char *message, const char *remedy);
void counter_session_remarks(const struct counter_session *session, counter_remark_visitor *visit,
                             void *context);

// One of the events that make up a quantity: the quantity is the sum of count times weight.
struct counter_term {
    struct perf_event_attr attr; // size, type, config and the exclude bits; all else is zero
    double weight;
    // For a counter. A longer pause is a stay on another kind of core, where another term counts.
    uint64_t longest_wait_ns;
};

typedef ARRAY(struct counter_term) counter_term_list;

// Adds the terms with which to sample `quantity`. False if this session's PMU cannot count it.
bool counter_session_terms(const struct counter_session *session, const char *quantity,
                           counter_term_list *terms);
