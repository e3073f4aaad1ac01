// How libfathom adds up a thread's exact counts in a few nanoseconds, without the translator's
// help.
//
// Once asked to, the translator tracks counters: before it steps one that is not on the thread's
// list of changed counters, it puts it there. Reading takes the list and follows each recipe.
#pragma once

#include "isa/class.h"

// What one step of a counter adds to the quantities.
struct counter_recipe {
    uint32_t counter;
    uint32_t term_count;
    struct recipe_term {
        uint32_t quantity;
        int32_t amount;
    } terms[];
};

// A tracked counter takes the room of three.
struct tracked_counter {
    uint64_t value;
    uint64_t seen;                     // the value that is in the totals
    const struct counter_recipe *next; // NULL if it is not on the list
};

#define END_OF_CHANGED ((const struct counter_recipe *)1)

// One for each thread, in the translator's memory.
struct count_source {
    const struct counter_recipe *changed;
    uint64_t *counters; // NULL once the thread has gone native
    bool reading;
    struct exact_counts totals;
};

static inline struct tracked_counter *tracked_counter_at(uint64_t *counters, uint32_t counter)
{
    return (struct tracked_counter *)&counters[counter];
}
