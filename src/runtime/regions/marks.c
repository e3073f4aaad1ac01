// The begins and ends that programs call. Each first tries a path with no call in it, for the usual
// case: times alone, the label that was expected, no recursion and no context switch.
#include "runtime/regions/marks.h"

#include <fathom.h>

#include "runtime/regions/calls.h"

#define CALLER __builtin_return_address(0)
#define OUT_OF_LINE static __attribute__((noinline))

ALWAYS_INLINE bool begin_quickly(struct recorder *recorder, struct ledger_region *region)
{
    struct ledger_region_thread *thread = recorder->thread;
    struct ledger_region_call *parent = thread->latest, *call = parent->later;
    if (UNLIKELY(!call || region->innermost))
        return false;
    uint64_t now = tick_counter_read();
    if (UNLIKELY(cpu_clock_is_behind(&recorder->cpu, now)))
        return false;
    thread->last_seen = now;
    thread->calls++;
    call_start(thread, call, now);
    call->outer = NULL;
    call->parent = parent;
    parent->open_children++;
    parent->children_since = now;
    call_publish(thread, region, call);
    return true;
}

// Of the latest call.
ALWAYS_INLINE bool end_quickly(struct recorder *recorder, struct ledger_region *region,
                               uint64_t now)
{
    struct ledger_region_thread *thread = recorder->thread;
    struct ledger_region_call *call = thread->latest;
    if (UNLIKELY(call->outer || call->untimed_calls || !region->totals.calls ||
                 cpu_clock_is_behind(&recorder->cpu, now)))
        return false;
    uint64_t duration = now - call->began;
    thread->last_seen = now;
    region->innermost = NULL;
    thread->latest = call->earlier;
    call_leave_parent(call->parent, now);
    call_add_duration(&region->totals, duration, call->children);
    call_add_outermost(thread, call, &region->totals, duration);
    return true;
}

ALWAYS_INLINE bool take_if_plain(struct recorder *recorder)
{
    if (UNLIKELY(recorder->state != RECORDER_PLAIN))
        return false;
    recorder_mark_taken(recorder);
    return true;
}

ALWAYS_INLINE bool release_plain(struct recorder *recorder, bool result)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    recorder->state = RECORDER_PLAIN;
    return result;
}

// Programs repeat themselves, so the next label is most often the one that came next last time.
ALWAYS_INLINE void expect_successor(struct recorder *recorder, struct ledger_region *region)
{
    recorder->last_begun = region;
    recorder->expected = region->successor;
    __builtin_prefetch(&recorder->expected->successor, 1);
    __builtin_prefetch(recorder->expected->words, 1);
}

// A wrong guess costs a cache miss, so guessing stops until it would have been right again.
ALWAYS_INLINE struct ledger_region *region_to_begin(struct recorder *recorder, struct label label,
                                                    const struct region_place *place)
{
    struct ledger_region *region =
        records_find_labelled(recorder, label) ?: records_add_labelled(recorder, label, place);
    if (UNLIKELY(!region))
        return NULL;
    if (recorder->last_begun->successor == region) {
        expect_successor(recorder, region);
    } else {
        recorder->last_begun->successor = region;
        recorder->last_begun = region;
        recorder->expected = &no_region;
    }
    return region;
}

ALWAYS_INLINE void begin_and_release(struct recorder *recorder, struct ledger_region *region,
                                     const struct region_place *place)
{
    if (region && (recorder->free_state != RECORDER_PLAIN || !begin_quickly(recorder, region)))
        call_begin(recorder, region, recorder->thread->latest, place);
    recorder_release(recorder);
}

// False if it was not open, unless the thread may have begun it before a fork.
ALWAYS_INLINE bool end_and_release(struct recorder *recorder, struct ledger_region *region,
                                   const struct region_place *place)
{
    bool open = region_is_open(region);
    if (open)
        call_end(recorder, region, place);
    recorder_release(recorder);
    return open || (!region && recorder->has_parents_calls);
}

static void note_stray_end(struct label label, const struct region_place *place)
{
    regions_misuse("an end with no begin on its thread:", label.text, label.length, place);
}

static void note_null_label(const void *caller)
{
    regions_misuse("a null label", NULL, 0, &(struct region_place){.return_address = caller});
}

void mark_begin(struct label label, const struct region_place *place)
{
    struct recorder *recorder = recorder_take();
    if (recorder)
        begin_and_release(recorder, region_to_begin(recorder, label, place), place);
}

void mark_end(struct label label, const struct region_place *place)
{
    struct recorder *recorder = recorder_take();
    if (recorder && !end_and_release(recorder, records_find_labelled(recorder, label), place))
        note_stray_end(label, place);
}

OUT_OF_LINE void begin_text(const char *text, const void *caller)
{
    const struct region_place place = {.return_address = caller};
    if (UNLIKELY(!text)) {
        note_null_label(caller);
        return;
    }
    struct recorder *recorder = recorder_take();
    if (!recorder)
        return;
    struct ledger_region *region = recorder->expected;
    if (region_surely_has_label(region, text))
        expect_successor(recorder, region);
    else
        region = region_to_begin(recorder, label_of(text), &place);
    begin_and_release(recorder, region, &place);
}

// NULL unless it surely is that of the latest call.
ALWAYS_INLINE struct ledger_region *latest_with_label(const struct recorder *recorder,
                                                      const char *text)
{
    struct ledger_region *region = recorder->thread->latest->region;
    return LIKELY(region && region_surely_has_label(region, text)) ? region : NULL;
}

OUT_OF_LINE void end_text(const char *text, const void *caller)
{
    const struct region_place place = {.return_address = caller};
    if (UNLIKELY(!text)) {
        note_null_label(caller);
        return;
    }
    struct recorder *recorder = recorder_take();
    if (!recorder)
        return;
    struct ledger_region *region =
        latest_with_label(recorder, text) ?: records_find_labelled(recorder, label_of(text));
    if (!end_and_release(recorder, region, &place))
        note_stray_end(label_of(text), &place);
}

void fathom_begin(const char *label)
{
    struct recorder *recorder = first_recorder;
    if (LIKELY(label) && take_if_plain(recorder)) {
        struct ledger_region *region = recorder->expected;
        bool done = region_surely_has_label(region, label) && begin_quickly(recorder, region);
        if (LIKELY(done))
            expect_successor(recorder, region);
        if (LIKELY(release_plain(recorder, done)))
            return;
    }
    begin_text(label, CALLER);
}

void fathom_end(const char *label)
{
    struct recorder *recorder = first_recorder;
    if (LIKELY(label) && take_if_plain(recorder)) {
        uint64_t now = tick_counter_read();
        struct ledger_region *region = latest_with_label(recorder, label);
        if (LIKELY(release_plain(recorder, region && end_quickly(recorder, region, now))))
            return;
    }
    end_text(label, CALLER);
}

fathom_handle fathom_handle_of(const char *label)
{
    if (label)
        return handle_of_label(label_of(label));
    note_null_label(CALLER);
    return NULL;
}

ALWAYS_INLINE bool enter_quickly(fathom_handle handle)
{
    struct recorder *recorder = first_recorder;
    if (UNLIKELY(!handle) || !take_if_plain(recorder))
        return false;
    struct ledger_region *region = records_known_by_handle(recorder, handle);
    return release_plain(recorder, region && begin_quickly(recorder, region));
}

ALWAYS_INLINE bool leave_quickly(fathom_handle handle)
{
    struct recorder *recorder = first_recorder;
    if (UNLIKELY(!handle) || !take_if_plain(recorder))
        return false;
    uint64_t now = tick_counter_read();
    struct ledger_region *region = records_known_by_handle(recorder, handle);
    return release_plain(recorder, region && region == recorder->thread->latest->region &&
                                       end_quickly(recorder, region, now));
}

bool regions_enter(const struct fathom_region *region, enum region_parent choice,
                   const struct fathom_region *parent, const struct region_place *place)
{
    if (choice == REGION_PARENT_LATEST && enter_quickly(region))
        return true;
    struct recorder *recorder = region ? recorder_take() : NULL;
    if (!recorder)
        return true;
    struct ledger_region *own = records_known_by_handle(recorder, region)
                                    ?: records_add_for_handle(recorder, region, place);
    struct ledger_region_call *above = NULL;
    if (choice == REGION_PARENT_LATEST) {
        above = recorder->thread->latest;
    } else if (choice == REGION_PARENT_GIVEN && parent) {
        const struct ledger_region *given = records_find_by_handle(recorder, parent);
        above = region_is_open(given) ? given->innermost : NULL;
    }
    if (own)
        call_begin(recorder, own, above, place);
    recorder_release(recorder);
    return above || choice == REGION_PARENT_NONE;
}

bool regions_leave(const struct fathom_region *region, const struct region_place *place)
{
    if (leave_quickly(region))
        return true;
    struct recorder *recorder = region ? recorder_take() : NULL;
    return !recorder || end_and_release(recorder, records_find_by_handle(recorder, region), place);
}

OUT_OF_LINE void enter_from(fathom_handle region, const void *caller, const char *file, int line)
{
    regions_enter(region, REGION_PARENT_LATEST, NULL, &(struct region_place){caller, file, line});
}

OUT_OF_LINE void leave_from(fathom_handle region, const void *caller, const char *file, int line)
{
    const struct region_place place = {caller, file, line};
    if (!regions_leave(region, &place))
        note_stray_end(region->label, &place);
}

void fathom_enter(fathom_handle region)
{
    if (UNLIKELY(!enter_quickly(region)))
        enter_from(region, CALLER, NULL, 0);
}

void fathom_leave(fathom_handle region)
{
    if (UNLIKELY(!leave_quickly(region)))
        leave_from(region, CALLER, NULL, 0);
}

void fathom_enter_at(fathom_handle region, const char *file, int line)
{
    enter_from(region, CALLER, file, line);
}

void fathom_leave_at(fathom_handle region, const char *file, int line)
{
    leave_from(region, CALLER, file, line);
}

bool regions_is_open(const struct fathom_region *region)
{
    struct recorder *recorder = region ? recorder_take() : NULL;
    if (!recorder)
        return false;
    bool open = region_is_open(records_find_by_handle(recorder, region));
    recorder_release(recorder);
    return open;
}

void regions_reset(const struct fathom_region *region)
{
    struct recorder *recorder = region ? recorder_take() : NULL;
    if (!recorder)
        return;
    struct ledger_region *own = records_find_by_handle(recorder, region);
    if (own)
        calls_reset(recorder, own);
    recorder_release(recorder);
}
