#include "runtime/regions/records.h"

#include <linux/limits.h>

#include "base/macros.h"
#include "runtime/monitor/monitor.h"
#include "runtime/trace/trace.h"

enum {
    CACHE_LINE = 64,
    FIRST_CALLS = 4,
    MOST_CALLS_AT_ONCE = 256,
};

const unsigned char label_masks[2 * REGION_LABEL_CHUNK] = {[0 ... REGION_LABEL_CHUNK - 1] = 0xff};

// A text is compared with more bytes than it has, so any short label would equal some text.
#define NO_TEXT "\0\x9e\x37\x79\xb9\x7f\x4a\x7c\x15\xf3\x9c\xc0\x60\x5c\xed"
struct ledger_region no_region = {.label = NO_TEXT, .label_length = sizeof NO_TEXT - 1};

// On cache lines of its own, since its neighbours belong to other threads.
static void *append_apart(enum ledger_record_type type, size_t size)
{
    size = ALIGN_UP(size, CACHE_LINE);
    struct ledger_record *record = monitor_append(type, size);
    size_t excess = (uintptr_t)record % CACHE_LINE;
    if (!excess)
        return record;
    record->type = LEDGER_RECORD_VOID;
    return monitor_append(LEDGER_RECORD_VOID, CACHE_LINE - excess) ? monitor_append(type, size)
                                                                   : NULL;
}

static struct ledger_region_call *add_call(struct recorder *recorder,
                                           struct ledger_region_call *last)
{
    struct ledger_region_call *call =
        append_apart(LEDGER_RECORD_REGION_CALL, sizeof *call + recorder->width * sizeof(uint64_t));
    if (!call)
        return NULL;
    call->key = call;
    call->earlier = last;
    if (last)
        last->later = call;
    recorder->call_count++;
    return call;
}

bool records_add_calls(struct recorder *recorder)
{
    size_t count = MIN_OF(MAX_OF(recorder->call_count, FIRST_CALLS), MOST_CALLS_AT_ONCE);
    monitor_lock();
    for (struct ledger_region_call *last = recorder->thread->latest; last && count > 0; count--)
        last = add_call(recorder, last);
    monitor_unlock();
    return recorder->thread->latest->later;
}

struct ledger_region_call *records_add_stint_call(struct recorder *recorder)
{
    monitor_lock();
    struct ledger_region_call *call = add_call(recorder, NULL);
    if (call)
        call->is_stint = true;
    monitor_unlock();
    return call;
}

bool records_add_thread(struct recorder *recorder)
{
    size_t events = recorder->setup->event_count;
    uint32_t exact_words = recorder->exact ? REGION_EXACT_WORDS : 0;
    recorder->width = exact_words + events * REGION_WORDS_PER_EVENT;
    struct ledger_region_call *root = add_call(recorder, NULL);
    struct ledger_region_thread *thread =
        root ? append_apart(LEDGER_RECORD_REGION_THREAD,
                            sizeof *thread +
                                events * (REGION_WORDS_PER_EVENT + 1) * sizeof(uint64_t))
             : NULL;
    if (!thread)
        return false;
    thread->tid = (int32_t)raw_syscall(SYS_gettid);
    thread->key = thread;
    thread->exact_words = exact_words;
    thread->event_count = (uint32_t)events;
    thread->latest = root;
    recorder->thread = thread;
    recorder->expected = &no_region;
    recorder->last_begun = recorder->scratch;
    return records_add_calls(recorder);
}

static struct ledger_region *add_region(struct recorder *recorder, struct label label,
                                        const struct region_place *place)
{
    uint64_t area_offset = 0;
    char *area = NULL;
    if (region_label_has_area(label.length) &&
        !(area = monitor_map_area(label.length + REGION_LABEL_CHUNK, &area_offset)))
        return NULL;
    struct label file = label_within(place->file ?: "", place->file ? PATH_MAX : 0);
    size_t words = region_label_words(label.length) + recorder->width + REGION_STINT_WORDS;
    struct ledger_region *region = append_apart(
        LEDGER_RECORD_REGION, sizeof *region + words * sizeof(uint64_t) + file.length + 1);
    if (!region)
        return NULL;
    region->flags = cpu_clock_is_precise(&recorder->cpu) ? REGION_PRECISE_CPU : 0;
    IF_TRACED(region->trace_name = trace_name_for(label.text, label.length));
    region->key = region;
    region->thread = recorder->thread;
    region->created = ticks_now();
    region->begin_address = (uintptr_t)place->return_address;
    region->begin_line = (uint32_t)MAX_OF(place->line, 0);
    region->successor = region;
    region->label = area ?: (char *)region->words;
    region->label_length = label.length;
    region->totals.shortest = UINT64_MAX;
    region->words[0] = area_offset;
    label_copy((char *)region->label, label);
    label_copy(region_file(region, recorder->width), file);
    return region;
}

struct ledger_region *records_add_labelled(struct recorder *recorder, struct label label,
                                           const struct region_place *place)
{
    monitor_lock();
    struct ledger_region *region = add_region(recorder, label, place);
    if (region && !table_add(&recorder->by_label, label.hash, region, monitor_allocate))
        region = NULL;
    monitor_unlock();
    return region;
}

static bool make_room_for_handle(struct recorder *recorder, size_t index)
{
    if (index < recorder->handle_capacity)
        return true;
    size_t capacity = 2 * (index + 1);
    struct ledger_region **regions = monitor_allocate(capacity * sizeof(void *));
    if (!regions)
        return false;
    for (size_t i = 0; i < recorder->handle_capacity; i++)
        regions[i] = recorder->by_handle[i];
    recorder->by_handle = regions;
    recorder->handle_capacity = capacity;
    return true;
}

static struct ledger_region *add_numbered(struct recorder *recorder,
                                          const struct fathom_region *handle,
                                          const struct region_place *place)
{
    recorder_make_precise(recorder);
    struct ledger_region *region = add_region(recorder, handle->label, place);
    if (region) {
        region->flags |= REGION_NUMBERED;
        region->number = handle->number;
        // With no terminator, its label equals no text.
        ((unsigned char *)region->label)[region->label_length] = 0xff;
    }
    return region;
}

struct ledger_region *records_add_for_handle(struct recorder *recorder,
                                             const struct fathom_region *handle,
                                             const struct region_place *place)
{
    struct ledger_region *region = NULL;
    monitor_lock();
    if (make_room_for_handle(recorder, handle->index)) {
        region = handle->numbered ? add_numbered(recorder, handle, place)
                                  : records_find_labelled(recorder, handle->label)
                                        ?: records_add_labelled(recorder, handle->label, place);
        recorder->by_handle[handle->index] = region;
    }
    monitor_unlock();
    return region;
}
