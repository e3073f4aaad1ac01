#include "exact/code/tracking.h"

#include "exact/code/counters.h"
#include "exact/code/superblocks.h"
#include "exact/code/totals.h"

static bool is_on;
static const struct counter_recipe **recipes;
static uint32_t recipe_count;

void tracking_start(void)
{
    for (enum variant variant = 0; variant < VARIANT_COUNT && !is_on; variant++)
        superblocks_drop_variant(variant);
    is_on = true;
}

bool tracking_is_on(void)
{
    return is_on;
}

void tracking_forget_all(void)
{
    recipes = NULL;
    recipe_count = 0;
}

void tracking_add(uint32_t counter)
{
    recipes = heap_grow(&cache_heap, recipes, recipe_count, sizeof(struct counter_recipe *));
    recipes[recipe_count++] = counters_make_recipe(counter);
}

const struct counter_recipe *tracking_recipe(uint32_t counter)
{
    if (!recipe_count || counter < recipes[0]->counter)
        return NULL;
    return recipes[(counter - recipes[0]->counter) / TRACKED_CELL_WORDS];
}

void tracking_step(struct thread *thread, uint32_t counter, int64_t amount)
{
    struct tracked_counter *cell = tracked_counter_at(thread_counters(thread), counter);
    const struct counter_recipe *recipe = tracking_recipe(counter);
    if (recipe && !cell->next) {
        cell->next = thread->context.counts.changed;
        thread->context.counts.changed = recipe;
    }
    cell->value += (uint64_t)amount;
}

bool tracking_is_spare(uint32_t counter)
{
    const struct counter_recipe *recipe = tracking_recipe(counter);
    return recipe && recipe->counter != counter;
}

static void take_changes(struct thread *thread)
{
    struct count_source *source = &thread->context.counts;
    while (source->changed > END_OF_CHANGED) {
        const struct counter_recipe *recipe = source->changed;
        source->changed = tracked_counter_take(thread_counters(thread), recipe, source->totals.of);
    }
}

bool tracking_update_totals(struct thread *thread)
{
    if (!thread->context.counts.reading)
        take_changes(thread);
    return !thread->context.counts.reading;
}

void tracking_restart_totals(struct thread *thread)
{
    take_changes(thread);
    thread->context.counts.totals = totals_of_slot(thread);
    counters_add_up(thread, &thread->context.counts.totals);
}

// A cell that points to the head of the list is not on it.
void tracking_complete(struct thread *thread)
{
    struct context *context = &thread->context;
    const struct counter_recipe *recipe = tracking_recipe(context->listing);
    if (recipe && tracked_counter_at(thread_counters(thread), context->listing)->next ==
                      context->counts.changed)
        context->counts.changed = recipe;
}
