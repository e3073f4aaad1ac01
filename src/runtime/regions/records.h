// Makes and finds a thread's records in the ledger.
#pragma once

#include "runtime/regions/recorder.h"

// No text has its label, which lacks the terminator.
extern struct ledger_region no_region __attribute__((visibility("hidden")));

// Needs monitor_lock. False if the ledger is full.
bool records_add_thread(struct recorder *recorder);
// Room for more open calls, when all are in use.
bool records_add_calls(struct recorder *recorder);

// These give NULL if the ledger is full.
struct ledger_region_call *records_add_stint_call(struct recorder *recorder);
struct ledger_region *records_add_labelled(struct recorder *recorder, struct label label,
                                           const struct region_place *place);
struct ledger_region *records_add_for_handle(struct recorder *recorder,
                                             const struct fathom_region *handle,
                                             const struct region_place *place);

static inline bool region_has_label(const void *item, const void *label)
{
    const struct ledger_region *region = item;
    __builtin_prefetch(region->words, 1);
    return label_equals(*(const struct label *)label, region->label, region->label_length);
}

// These give NULL if the thread has never begun it.
ALWAYS_INLINE struct ledger_region *records_find_labelled(const struct recorder *recorder,
                                                          struct label label)
{
    return table_find(&recorder->by_label, label.hash, region_has_label, &label);
}

ALWAYS_INLINE struct ledger_region *records_known_by_handle(const struct recorder *recorder,
                                                            const struct fathom_region *handle)
{
    return handle->index < recorder->handle_capacity ? recorder->by_handle[handle->index] : NULL;
}

ALWAYS_INLINE struct ledger_region *records_find_by_handle(const struct recorder *recorder,
                                                           const struct fathom_region *handle)
{
    struct ledger_region *region = records_known_by_handle(recorder, handle);
    return region || handle->numbered ? region : records_find_labelled(recorder, handle->label);
}

ALWAYS_INLINE uint64_t *region_counts(struct ledger_region *region)
{
    return region->words + region_label_words(region->label_length);
}

// `width` is that of the counts of the region's thread.
static inline struct region_stint_words *region_stints(struct ledger_region *region, size_t width)
{
    return (struct region_stint_words *)(region_counts(region) + width);
}

static inline char *region_file(struct ledger_region *region, size_t width)
{
    return (char *)(region_stints(region, width) + 1);
}

// Whether the thread has begun it and not ended it. A stint in it is no such call.
ALWAYS_INLINE bool region_is_open(const struct ledger_region *region)
{
    return region && region->innermost && !region->innermost->is_stint;
}
