// How libfathom adds up a thread's exact counts in a few nanoseconds, without the translator's
// help.
//
// Once asked to, the translator tracks counters: before it steps one that is not on the thread's
// list of changed counters, it puts it there. Reading takes the list and follows each recipe.
#pragma once

#include "isa/class.h"

#include <stddef.h>

// What one step of a counter adds to the quantities.
struct counter_recipe {
    uint32_t counter;
    uint32_t term_count;
    struct recipe_term {
        uint32_t quantity;
        int32_t amount;
    } terms[];
};

static inline void counter_recipe_apply(const struct counter_recipe *recipe, uint64_t steps,
                                        uint64_t *totals)
{
    const struct recipe_term *term = recipe->terms, *end = term + recipe->term_count;
    for (; term < end; term++)
        totals[term->quantity] += steps * (uint64_t)(int64_t)term->amount;
}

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

// Adds to `totals` what the recipe's counter has gained, and gives the next on the list.
static inline const struct counter_recipe *
tracked_counter_take(uint64_t *counters, const struct counter_recipe *recipe, uint64_t *totals)
{
    volatile struct tracked_counter *cell = tracked_counter_at(counters, recipe->counter);
    const struct counter_recipe *next = cell->next;
    cell->next = NULL;
    uint64_t value = cell->value, steps = value - cell->seen;
    cell->seen = value;
    counter_recipe_apply(recipe, steps, totals);
    return next;
}
