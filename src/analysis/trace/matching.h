// Brings together the calls that had to do with each other. Private to this folder.
#pragma once

#include "analysis/trace/replay.h"
#include "analysis/trace/source.h"

// What is known of the clocks: `later` did not come before `earlier`, or came at about that time.
struct order_visitor {
    void *context;
    void (*order)(void *context, struct trace_point earlier, struct trace_point later);
    void (*together)(void *context, struct trace_point one, struct trace_point other);
};

// A call whose partners have not all been seen. It waited for the one that came last.
struct open_call {
    struct trace_wait wait;
    struct trace_wait doubtful; // for one on another host that seems to come just after the end
    uint64_t ended;
    uint64_t busy_ns; // with other work
    size_t holders;
};

// The head of a message, collective or lock that awaits more of its calls.
struct pending {
    struct pending *next;
    uint64_t key[3];
};

struct pending_table {
    struct pending **buckets;
    size_t capacity;
    size_t count;
};

struct matcher {
    const struct trace *trace;
    const struct trace_visitor *visitor;
    const struct order_visitor *orders; // or NULL
    struct match_totals totals;
    struct error *error;
    struct pending_table messages;
    struct pending_table collectives;
    struct pending_table locks;
};

// Goes through all steps. It makes no events.
MUST_USE struct error *matching_run(const struct trace *trace, const struct trace_visitor *visitor,
                                    const struct order_visitor *orders,
                                    struct match_totals *totals);

struct open_call *open_call_hold(struct open_call *call);
// After the last holder, its wait is reported. `call` may be NULL, here and below.
void open_call_release(struct matcher *matcher, struct open_call *call);
// The call could not end before `until`, because of `cause`.
void open_call_delay(const struct matcher *matcher, struct open_call *call,
                     enum trace_wait_kind kind, uint64_t until, struct trace_point cause);
// Its end as another host's clock may have it, at the latest.
uint64_t open_call_latest_end(const struct open_call *call);
// The start of the call that began the item: this one, or an earlier that did not block.
struct trace_point open_call_origin(const struct open_call *call, const struct trace_item *item);

// With a `size`, one that is missing is added, zeroed.
void *pending_find(struct pending_table *table, const uint64_t key[3], size_t size);
void pending_free(struct pending_table *table, struct pending *pending);
// `drop` must free each.
void pending_drop_all(struct pending_table *table, struct matcher *matcher,
                      void (*drop)(struct matcher *, void *));

// Each kind takes items, and at the end drops what was never matched.
void messages_take(struct matcher *matcher, struct open_call *call, const struct trace_item *item);
void messages_drop(struct matcher *matcher, void *pending);
void collectives_take(struct matcher *matcher, struct open_call *call,
                      const struct trace_item *item, const struct step *step);
void collectives_drop(struct matcher *matcher, void *pending);
void locks_take(struct matcher *matcher, struct open_call *call, const struct trace_item *item);
void locks_drop(struct matcher *matcher, void *pending);

static inline uint64_t key_of_pair(int64_t high, int64_t low)
{
    return (uint64_t)high << 32 | (uint32_t)low;
}
