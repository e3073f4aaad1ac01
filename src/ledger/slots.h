// Adds a monitor's slots to its ledger, each with its word of activity.
#pragma once

#include "ledger/activity.h"
#include "ledger/writer.h"

// `{0}` for a ledger that has no slots yet.
struct slot_numbering {
    uint32_t count;
    struct ledger_activity *activity; // the last record
};

// Appends a slot with the offsets and sizes of `areas`, and gives its word. Its number is the count
// before the call. NULL if there is no room.
static inline uint32_t *slots_append(struct ledger *ledger, struct slot_numbering *slots,
                                     struct ledger_slot areas)
{
    if (!slots->activity)
        slots->activity = ledger_append(ledger, LEDGER_RECORD_ACTIVITY, sizeof *slots->activity);
    struct ledger_slot *record =
        slots->activity ? ledger_append(ledger, LEDGER_RECORD_SLOT, sizeof *record) : NULL;
    if (!record)
        return NULL;
    areas.record = record->record;
    *record = areas;
    uint32_t *word = &slots->activity->words[activity_index(slots->count++)];
    if (slots->count % ACTIVITY_WORDS == 0)
        slots->activity = NULL;
    return word;
}
