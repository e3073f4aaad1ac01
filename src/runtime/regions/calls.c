#include "runtime/regions/calls.h"

#include "base/macros.h"
#include "runtime/regions/bursts.h"
#include "runtime/trace/trace.h"

enum {
    // A begin with no end, in a loop, must not use up the memory.
    MOST_BYTES_OF_CALLS = 128 << 20,
    WORDS_PER_LINE = 8,
};

typedef uint64_t word_pair __attribute__((vector_size(16), aligned(8), may_alias));

ALWAYS_INLINE void copy_exact(uint64_t *to, const uint64_t *from)
{
#pragma GCC unroll 32
    for (size_t i = 0; i + 1 < EXACT_QUANTITY_COUNT; i += 2)
        *(word_pair *)&to[i] = *(const word_pair *)&from[i];
    to[EXACT_QUANTITY_COUNT - 1] = from[EXACT_QUANTITY_COUNT - 1];
}

ALWAYS_INLINE void add_exact(uint64_t *totals, const uint64_t *now, const uint64_t *before)
{
    size_t i = 0;
#pragma GCC unroll 32
    for (; i + 1 < EXACT_QUANTITY_COUNT; i += 2)
        *(word_pair *)&totals[i] += *(const word_pair *)&now[i] - *(const word_pair *)&before[i];
    if (i < EXACT_QUANTITY_COUNT)
        totals[i] += now[i] - before[i];
}

// The events come last, so that they count as little of ours as can be.
ALWAYS_INLINE void note_counts(struct recorder *recorder, struct ledger_region_call *call)
{
    const struct ledger_region_thread *thread = recorder->thread;
    const struct exact_counts *exact = recorder_read_exact(recorder);
    call->has_exact = exact != NULL;
    if (exact)
        copy_exact(call->words, exact->of);
    struct region_event_words *words = (void *)(call->words + thread->exact_words);
    for (size_t i = 0; i < thread->event_count; i++) {
        thread_event_read(&recorder->events[i]);
        words[i] = *recorder->events[i].words;
    }
}

ALWAYS_INLINE void add_counts(const struct recorder *recorder,
                              const struct ledger_region_call *call,
                              const struct exact_counts *exact)
{
    const struct ledger_region_thread *thread = recorder->thread;
    uint64_t *totals = region_counts(call->region);
    if (exact && call->has_exact)
        add_exact(totals, exact->of, call->words);
    else if (thread->exact_words)
        call->region->flags |= REGION_MISSED_EXACT;
    for (size_t i = thread->exact_words; i < recorder->width; i++)
        totals[i] += thread->words[i - thread->exact_words] - call->words[i];
}

// Once the records of open calls have used up their memory, a further call is only counted. Its
// time stays with the call of the same region around it.
static bool goes_untimed(struct recorder *recorder, struct ledger_region *region,
                         const struct region_place *place)
{
    size_t size = sizeof(struct ledger_region_call) + recorder->width * sizeof(uint64_t);
    if (!region->innermost || recorder->call_count * size < MOST_BYTES_OF_CALLS)
        return false;
    if (!region->innermost->untimed_calls++)
        regions_misuse("too many calls are open at once to time each (is an end missing?):",
                       region->label, region->label_length, place);
    region->totals.calls++;
    return true;
}

void call_begin(struct recorder *recorder, struct ledger_region *region,
                struct ledger_region_call *parent, const struct region_place *place)
{
    struct ledger_region_thread *thread = recorder->thread;
    if (UNLIKELY(!thread->latest->later) &&
        (goes_untimed(recorder, region, place) || !records_add_calls(recorder)))
        return;
    struct ledger_region_call *call = thread->latest->later;
    call->outer = region->innermost;
    call->parent = parent;
    thread->calls++;
    size_t busy_words =
        thread->event_count || !recorder->exact ? recorder->width : (size_t)EXACT_QUANTITY_COUNT;
    for (size_t i = 0; i < busy_words; i += WORDS_PER_LINE)
        __builtin_prefetch(region_counts(region) + i, 1);
    region_bursts_begin(recorder, call, region);
    uint64_t now = recorder_now(recorder);
    call_start(thread, call, now);
    if (UNLIKELY(region->trace_name))
        call->traced = trace_region_begin(region->trace_name, now);
    if (parent && parent->open_children++ == 0)
        parent->children_since = now;
    if (!call->outer)
        note_counts(recorder, call);
    call_publish(thread, region, call);
}

// Its open children become its parent's.
static void hand_over_children(struct ledger_region_call *call, uint64_t now)
{
    call->children += now - call->children_since;
    if (call->parent)
        call->parent->open_children += call->open_children;
    for (struct ledger_region_call *other = call->later; call->open_children;
         other = other->later) {
        if (other->parent == call) {
            other->parent = call->parent;
            call->open_children--;
        }
    }
}

// Moves an ended call to just after the latest open one, where the free records begin.
static void move_after(struct ledger_region_call *call, struct ledger_region_call *latest)
{
    call->earlier->later = call->later;
    call->later->earlier = call->earlier;
    call->earlier = latest;
    call->later = latest->later;
    if (call->later)
        call->later->earlier = call;
    latest->later = call;
}

void call_end(struct recorder *recorder, struct ledger_region *region,
              const struct region_place *place)
{
    struct ledger_region_thread *thread = recorder->thread;
    struct ledger_region_call *call = region->innermost;
    if (UNLIKELY(call->untimed_calls)) {
        call->untimed_calls--;
        return;
    }
    const struct exact_counts *exact = NULL;
    if (!call->outer) {
        recorder_read_events(recorder);
        exact = recorder_read_exact(recorder);
    }
    uint64_t now = recorder_now(recorder), duration = now - call->began;
    region->innermost = call->outer;
    if (UNLIKELY(region->trace_name) && call->traced)
        trace_region_end(region->trace_name, now);
    if (LIKELY(call == thread->latest)) {
        thread->latest = call->earlier;
    } else {
        if (call->open_children)
            hand_over_children(call, now);
        move_after(call, thread->latest);
    }
    call_leave_parent(call->parent, now);
    if (UNLIKELY(region_bursts_have_touched(recorder, call)))
        region_bursts_add_call(recorder, call, duration);
    else
        call_add_duration(&region->totals, duration, call->children);
    if (call->outer) {
        region->totals.recursive += duration;
    } else {
        call_add_outermost(thread, call, &region->totals, duration);
        add_counts(recorder, call, exact);
    }
    if (UNLIKELY(!region->end_address)) {
        region->end_address = (uintptr_t)place->return_address;
        region->end_line = (uint32_t)MAX_OF(place->line, 0);
    }
}

void call_begin_stint(struct recorder *recorder, struct ledger_region *region,
                      struct ledger_region_call *call, const struct ledger_region *leaders)
{
    // The bursts follow all of a region's threads, or none.
    region_bursts_begin(recorder, call, leaders);
    call_start(recorder->thread, call, recorder_now(recorder));
    note_counts(recorder, call);
    call->region = region;
    __atomic_signal_fence(__ATOMIC_RELEASE);
    region->innermost = call;
}

// A call that the worker has begun in the stint and leaves open takes over the stint's counts.
static struct ledger_region_call *pass_on_counts(const struct recorder *recorder,
                                                 const struct ledger_region_call *stint)
{
    struct ledger_region_call *heir = stint->region->innermost;
    while (heir->outer != stint)
        heir = heir->outer;
    for (size_t i = 0; i < recorder->width; i++)
        heir->words[i] = stint->words[i];
    heir->has_exact = stint->has_exact;
    heir->is_followed = stint->is_followed;
    heir->outer = NULL;
    return heir;
}

void call_end_stint(struct recorder *recorder, struct ledger_region_call *call)
{
    struct ledger_region *region = call->region;
    uint64_t ended, off_cpu;
    if (region->innermost == call) {
        recorder_read_events(recorder);
        const struct exact_counts *exact = recorder_read_exact(recorder);
        ended = recorder_now(recorder);
        off_cpu = recorder->thread->off_cpu;
        region->innermost = NULL;
        if (region_bursts_have_touched(recorder, call))
            region_bursts_add_observed(recorder, call, ended - call->began);
        add_counts(recorder, call, exact);
    } else {
        const struct ledger_region_call *heir = pass_on_counts(recorder, call);
        ended = heir->began;
        off_cpu = heir->off_cpu_at_begin;
    }
    struct region_stint_words *stints = region_stints(region, recorder->width);
    region->totals.inclusive += ended - call->began;
    region->totals.off_cpu += off_cpu - call->off_cpu_at_begin;
    stints->ticks += ended - call->began;
    stints->count++;
}

void calls_reset(struct recorder *recorder, struct ledger_region *region)
{
    region->totals = (struct region_totals){.shortest = UINT64_MAX};
    for (size_t i = 0; i < recorder->width + REGION_STINT_WORDS; i++)
        region_counts(region)[i] = 0;
    uint64_t now = recorder_now(recorder);
    for (struct ledger_region_call *call = region->innermost; call; call = call->outer) {
        region_bursts_begin(recorder, call, region);
        call_start(recorder->thread, call, now);
        call->children_since = now;
        if (!call->outer)
            note_counts(recorder, call);
    }
}
