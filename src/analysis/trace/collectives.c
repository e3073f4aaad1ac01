// Finds who waited in a barrier or collective, once all its members have been seen. A member waited
// for the last one that arrived before it left, which holds whatever way the data flows.
#include "analysis/trace/matching.h"

struct arrival {
    struct trace_point point;
    struct open_call *call; // that completed it
};

struct collective {
    struct pending pending;
    ARRAY(struct arrival) arrivals;
};

static void release(struct matcher *matcher, struct collective *collective)
{
    array_for_each (arrival, &collective->arrivals)
        open_call_release(matcher, arrival->call);
    array_deinit(&collective->arrivals);
    pending_free(&matcher->collectives, &collective->pending);
}

void collectives_drop(struct matcher *matcher, void *pending)
{
    matcher->totals.unmatched_collectives++;
    release(matcher, pending);
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct arrival *a = left, *b = right;
    return COMPARE(a->point.ns, b->point.ns);
}

static const struct arrival *last_arrival_until(const struct collective *collective, uint64_t ns)
{
    const struct arrival *found = collective->arrivals.items;
    for (size_t left = collective->arrivals.count; left > 1; left -= left / 2) {
        if (found[left / 2].point.ns <= ns)
            found += left / 2;
    }
    return found;
}

static struct trace_point departure(const struct arrival *arrival)
{
    return (struct trace_point){arrival->point.thread, arrival->point.name, arrival->call->ended};
}

// Nobody leaves such a collective before all have come.
static void tell_orders(const struct order_visitor *orders, const struct collective *collective)
{
    const struct arrival *first = collective->arrivals.items;
    const struct arrival *last = first + collective->arrivals.count - 1;
    array_for_each (arrival, &collective->arrivals)
        first = arrival->point.thread < first->point.thread ? arrival : first;
    array_for_each (arrival, &collective->arrivals) {
        orders->order(orders->context, first->point, departure(arrival));
        orders->order(orders->context, arrival->point, departure(first));
        orders->order(orders->context, last->point, departure(arrival));
        if (arrival->point.ns == arrival->call->wait.waiter.ns)
            orders->together(orders->context, departure(first), departure(arrival));
    }
}

static bool holds_all_back(const struct trace_name *name, bool is_barrier, const struct step *step)
{
    if (is_barrier)
        return strcmp(name->text, "MPI_Win_fence") != 0 && strcmp(name->text, "upc_wait") != 0;
    return step->sizes.sent && (strstr(name->text, "Allreduce") || strstr(name->text, "_to_all"));
}

void collectives_take(struct matcher *matcher, struct open_call *call,
                      const struct trace_item *item, const struct step *step)
{
    const struct trace *trace = matcher->trace;
    bool of_team = item->kind == TRACE_ITEM_TEAM_BARRIER;
    size_t size = of_team ? (size_t)item->tag : trace->groups.items[item->group].ranks.count;
    if (size < 2 || item->sequence < 0)
        return;
    profile_id process = of_team ? trace->threads.items[call->wait.waiter.thread].process : 0;
    const uint64_t key[] = {key_of_pair(process, item->group), (uint64_t)item->context,
                            (uint64_t)item->sequence};
    struct collective *collective = pending_find(&matcher->collectives, key, sizeof *collective);
    struct trace_point arrived = open_call_origin(call, item);
    call->busy_ns = of_team ? (uint64_t)item->amount : 0;
    *array_push(&collective->arrivals) = (struct arrival){arrived, open_call_hold(call)};
    if (collective->arrivals.count < size)
        return;

    array_sort(&collective->arrivals, compare_arrivals);
    const struct trace_name *name = &trace->names.items[arrived.name];
    bool is_barrier = name->class && strcmp(name->class, "barrier") == 0;
    if (matcher->orders && !of_team && holds_all_back(name, is_barrier, step))
        tell_orders(matcher->orders, collective);
    array_for_each (arrival, &collective->arrivals) {
        const uint64_t ends[] = {arrival->call->ended, open_call_latest_end(arrival->call)};
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            struct trace_point last = last_arrival_until(collective, ends[i])->point;
            open_call_delay(matcher, arrival->call,
                            is_barrier ? TRACE_WAIT_AT_BARRIER : TRACE_WAIT_AT_COLLECTIVE, last.ns,
                            last);
        }
    }
    release(matcher, collective);
}
