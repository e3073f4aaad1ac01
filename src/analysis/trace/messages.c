// Matches sends with receives by the numbers that both ends gave them.
#include "analysis/trace/matching.h"
#include "base/clock.h"

struct message {
    struct pending pending;
    bool sent;
    bool received;
    struct trace_message message;
    struct trace_point posted;
    struct open_call *sender; // the call that completed the send
    struct open_call *receiver;
    struct open_call *prober;
};

static void report(struct matcher *matcher, struct message *message)
{
    struct trace_message *ends = &message->message;
    const struct trace_visitor *visitor = matcher->visitor;
    if (matcher->orders) {
        struct trace_point seen = ends->receive;
        if (message->prober)
            seen.ns = MIN_OF(seen.ns, message->prober->ended);
        matcher->orders->order(matcher->orders->context, ends->send, seen);
    }
    matcher->totals.misaligned_messages += ends->receive.ns < ends->send.ns;
    ends->receive.ns = MAX_OF(ends->receive.ns, ends->send.ns);
    open_call_delay(matcher, message->receiver, TRACE_LATE_SENDER, ends->send.ns, ends->send);
    open_call_delay(matcher, message->prober, TRACE_LATE_SENDER, ends->send.ns, ends->send);
    open_call_delay(matcher, message->sender, TRACE_LATE_RECEIVER, message->posted.ns,
                    message->posted);
    if (message->receiver)
        ends->awaited_ns = excess_ns(ends->send.ns, message->receiver->wait.waiter.ns);
    matcher->totals.messages++;
    if (visitor->message && !matcher->error)
        matcher->error = visitor->message(visitor->context, ends);
}

void messages_drop(struct matcher *matcher, void *pending)
{
    struct message *message = pending;
    matcher->totals.unmatched_sends += message->sent && !message->received;
    matcher->totals.unmatched_receives += message->received && !message->sent;
    open_call_release(matcher, message->sender);
    open_call_release(matcher, message->receiver);
    open_call_release(matcher, message->prober);
    pending_free(&matcher->messages, pending);
}

static void replace(struct matcher *matcher, struct open_call **held, struct open_call *call)
{
    open_call_hold(call);
    open_call_release(matcher, *held);
    *held = call;
}

void messages_take(struct matcher *matcher, struct open_call *call, const struct trace_item *item)
{
    const struct trace_point *here = &call->wait.waiter;
    bool sends = item->kind == TRACE_ITEM_SEND, receives = item->kind == TRACE_ITEM_RECEIVE;
    int rank = matcher->trace->threads.items[here->thread].rank;
    if (rank < 0 || item->peer < 0 || item->sequence < 0) {
        matcher->totals.unmatched_sends += sends;
        matcher->totals.unmatched_receives += receives;
        return;
    }
    bool goes_out = sends || item->kind == TRACE_ITEM_SEND_DONE;
    const uint64_t key[] = {
        goes_out ? key_of_pair(rank, item->peer) : key_of_pair(item->peer, rank),
        key_of_pair(item->group, item->context), key_of_pair(item->tag, item->sequence)};
    struct message *message = pending_find(&matcher->messages, key, 0);
    // A script may launch one job after another, whose ranks count from the start again.
    if (message && ((sends && message->sent) || (receives && message->received))) {
        messages_drop(matcher, message);
        message = NULL;
    }
    // Its receive was posted before this call began, and so kept nobody waiting.
    if (!message && item->kind == TRACE_ITEM_SEND_DONE)
        return;
    message = message ?: pending_find(&matcher->messages, key, sizeof *message);
    replace(matcher,
            goes_out   ? &message->sender
            : receives ? &message->receiver
                       : &message->prober,
            call);
    if (sends) {
        message->sent = true;
        message->message.send = *here;
        message->message.group = (uint32_t)item->group;
        message->message.tag = (int)item->tag;
        message->message.bytes = (uint64_t)item->amount;
    } else if (receives) {
        message->received = true;
        message->message.receive = (struct trace_point){here->thread, here->name, call->ended};
        message->posted = open_call_origin(call, item);
    }
    if (message->sent && message->received) {
        report(matcher, message);
        messages_drop(matcher, message);
    }
}
