// Tells a reader which slots are worth reading again, so that idle threads cost it nothing.
//
// Each slot has a word, which moves after each change to its ring or to its thread's record. While
// its counters may be changing too, the word has ACTIVITY_RUNNING. A reader reads the words first.
// Activity record N has those of the slots from N * ACTIVITY_WORDS on. A ledger may have no such
// records, and then all its slots count as running.
#pragma once

#include "ledger/layout.h"

enum {
    ACTIVITY_WORDS = 1024,
    ACTIVITY_RUNNING = 1,
    ACTIVITY_ASLEEP = 2, // the writer's own flag; see exact/idle.h
    ACTIVITY_STEP = 4,
};

struct ledger_activity {
    struct ledger_record record;
    uint32_t words[ACTIVITY_WORDS];
};

// Slots that follow one another are put on different cache lines.
static inline uint32_t activity_index(uint32_t slot)
{
    enum {
        WORDS_PER_LINE = 16,
        LINES = ACTIVITY_WORDS / WORDS_PER_LINE
    };
    return slot % LINES * WORDS_PER_LINE + slot % ACTIVITY_WORDS / LINES;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes to it
static inline void activity_note(uint32_t *word)
{
    __atomic_add_fetch(word, ACTIVITY_STEP, __ATOMIC_RELEASE);
}
