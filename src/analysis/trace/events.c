// A stack holds the calls and regions that are open. A call comes as one step with both its times,
// so it is left as soon as the next step begins after its end. A region has a step for each end,
// and may overlap others without nesting: whatever was entered after it is then left with it, and
// entered again at the same instant. A call's sends are given at its start, and its receives at its
// end.
#include "analysis/trace/events.h"

#include "base/cleanup.h"

enum {
    // How far below the innermost open region an end looks for its own.
    MOST_OVERLAPS = 1024
};

#define OPEN UINT64_MAX

struct frame {
    uint32_t name;
    int root;
    bool unfinished;
    uint64_t ended; // OPEN for a region
    size_t call;    // 1 + the index of the innermost call among this frame and those below, or 0
    size_t first_receive;
    struct trace_sizes sizes;
};

void events_init(struct events *events, const struct trace *trace, uint32_t thread)
{
    *events = (struct events){.trace = trace, .thread = thread};
    steps_init(&events->steps, trace, thread);
    events->has_step = steps_next(&events->steps);
}

void events_deinit(struct events *events)
{
    steps_deinit(&events->steps);
    array_deinit(&events->frames);
    array_deinit(&events->receives);
    array_deinit(&events->ready);
}

static struct trace_event *emit(struct events *events, enum trace_event_kind kind,
                                const struct frame *frame)
{
    struct trace_event *event = array_push(&events->ready);
    event->kind = kind;
    event->thread = events->thread;
    event->name = frame->name;
    event->group = events->trace->names.items[frame->name].group;
    event->ns = events->now;
    event->peer = frame->root;
    return event;
}

static size_t innermost_call(const struct events *events)
{
    return events->frames.count ? events->frames.items[events->frames.count - 1].call : 0;
}

static void enter(struct events *events, struct frame frame)
{
    frame.call = frame.ended == OPEN ? innermost_call(events) : events->frames.count + 1;
    *array_push(&events->frames) = frame;
    emit(events, TRACE_ENTER, &frame);
}

// What overlaps its end is left with it, and entered again.
static void leave(struct events *events, size_t index)
{
    struct frame *frames = events->frames.items;
    size_t count = events->frames.count;
    for (size_t i = count - 1; i > index; i--)
        emit(events, TRACE_LEAVE, &frames[i]);
    if (frames[index].ended != OPEN) {
        for (size_t i = frames[index].first_receive; i < events->receives.count; i++) {
            events->receives.items[i].ns = events->now;
            *array_push(&events->ready) = events->receives.items[i];
        }
        events->receives.count = frames[index].first_receive;
    }
    struct trace_event *event = emit(events, TRACE_LEAVE, &frames[index]);
    event->sent = frames[index].sizes.sent;
    event->received = frames[index].sizes.received;
    event->unfinished = frames[index].unfinished;
    events->frames.count = index;
    for (size_t i = index + 1; i < count; i++)
        enter(events, frames[i]);
}

static int rank_of(int64_t peer)
{
    return peer >= 0 && peer <= INT32_MAX ? (int)peer : TRACE_NO_RANK;
}

static void add_message(struct events *events, const struct frame *frame,
                        const struct trace_item *item)
{
    enum trace_event_kind kind = item->kind == TRACE_ITEM_SEND      ? TRACE_SEND
                                 : item->kind == TRACE_ITEM_RECEIVE ? TRACE_RECEIVE
                                                                    : TRACE_TRANSFER;
    struct trace_event *event = emit(events, kind, frame);
    event->group = (uint32_t)item->group;
    event->peer = rank_of(item->peer);
    event->tag = (int)item->tag;
    event->sent = kind == TRACE_SEND ? (uint64_t)item->amount : 0;
    event->received = kind == TRACE_RECEIVE ? (uint64_t)item->amount : 0;
    if (kind == TRACE_TRANSFER) {
        event->sent = frame->sizes.sent;
        event->received = frame->sizes.received;
    } else if (kind == TRACE_RECEIVE) {
        *array_push(&events->receives) = events->ready.items[--events->ready.count];
    }
}

static void take_call(struct events *events, const struct step *step,
                      const struct trace_item *items)
{
    size_t outer = innermost_call(events);
    struct frame frame = {
        .name = step->name,
        .root = TRACE_NO_RANK,
        .unfinished = step->unfinished,
        .ended = outer ? MIN_OF(step->ended, events->frames.items[outer - 1].ended) : step->ended,
        .first_receive = events->receives.count,
        .sizes = step->sizes,
    };
    if (step->item_count && items->kind == TRACE_ITEM_COLLECTIVE && !items->posted)
        frame.root = rank_of(items->peer);
    enter(events, frame);
    for (uint32_t i = 0; i < step->item_count; i++) {
        if (items[i].kind == TRACE_ITEM_SEND || items[i].kind == TRACE_ITEM_RECEIVE ||
            items[i].kind == TRACE_ITEM_TRANSFER)
            add_message(events, &frame, &items[i]);
    }
}

static void take_end(struct events *events, uint32_t name)
{
    size_t count = events->frames.count;
    for (size_t i = count; i-- > 0 && count - i <= MOST_OVERLAPS;) {
        if (events->frames.items[i].name == name && events->frames.items[i].ended == OPEN) {
            leave(events, i);
            return;
        }
    }
}

// False at the end. It may make no event.
static bool advance(struct events *events)
{
    const struct step *step = &events->steps.step;
    size_t call = innermost_call(events);
    uint64_t call_end = call ? events->frames.items[call - 1].ended : OPEN;
    if (call && (!events->has_step || call_end <= step->began)) {
        events->now = MAX_OF(events->now, call_end);
        leave(events, call - 1);
    } else if (events->has_step) {
        events->now = MAX_OF(events->now, step->began);
        if (step->type == STEP_CALL)
            take_call(events, step, events->steps.items);
        else if (step->type == STEP_BEGIN)
            enter(events, (struct frame){.name = step->name, .root = TRACE_NO_RANK, .ended = OPEN});
        else if (step->type == STEP_END)
            take_end(events, step->name);
        events->has_step = steps_next(&events->steps);
    } else if (events->frames.count) {
        events->frames.items[events->frames.count - 1].unfinished = true;
        leave(events, events->frames.count - 1);
    } else {
        return false;
    }
    return true;
}

const struct trace_event *events_next(struct events *events)
{
    if (events->given == events->ready.count)
        events->given = events->ready.count = 0;
    while (!events->ready.count) {
        if (!advance(events))
            return NULL;
    }
    return &events->ready.items[events->given++];
}

struct error *trace_walk_thread(const struct trace *trace, uint32_t thread,
                                trace_event_visitor *visit, void *context)
{
    CLEANUP(events_deinit) struct events events;
    events_init(&events, trace, thread);
    for (const struct trace_event *event; (event = events_next(&events));)
        TRY(visit(context, event));
    return trace_source_error(trace->source);
}
