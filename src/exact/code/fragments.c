#include "exact/code/fragments.h"

#include "exact/arch.h"
#include "exact/code/counters.h"
#include "exact/code/lookup.h"
#include "exact/code/retranslation.h"

static struct table enabled_landings;

static uint64_t entry_of(const struct landing *landing)
{
    return landing ? (uint64_t)fragment_entry(landing->fragment)
                   : (uint64_t)context_leave_by_lookup;
}

uint64_t fragments_first_landing(uint64_t key)
{
    return entry_of(table_find(&enabled_landings, key));
}

// The newest comes first: what runs once, at start-up, then never delays what runs later.
static void enable(struct landing *landing)
{
    __atomic_store_n(landing->next, fragments_first_landing(landing->node.key), __ATOMIC_RELEASE);
    table_insert(&enabled_landings, &landing->node);
    patch_check(landing->check, true);
    landing->enabled = true;
}

// The table may still lead here; it is corrected when a thread reaches the dispatcher.
static void disable(struct landing *landing)
{
    for (struct landing *other = table_find(&enabled_landings, landing->node.key); other != landing;
         other = table_find_next(&other->node)) {
        if (*other->next == entry_of(landing))
            __atomic_store_n(other->next, *landing->next, __ATOMIC_RELEASE);
    }
    table_remove(&enabled_landings, &landing->node);
    __atomic_store_n(landing->next, entry_of(NULL), __ATOMIC_RELEASE);
    patch_check(landing->check, false);
    landing->enabled = false;
}

static struct fragment *create(struct entrance entrance)
{
    struct fragment *fragment = translate(entrance);
    fragment->from = entrance.from;
    retranslation_note(fragment);
    // Its stubs, its counter and their records come to about this much.
    size_t bytes = 3 * sizeof *fragment + fragment->point_count * sizeof fragment->points[0] +
                   2 * (size_t)fragment->size;
    superblocks_charge(fragment->superblock, entrance.from, bytes);
    fragment->next_in_superblock = fragment->superblock->fragments;
    return fragment->superblock->fragments = fragment;
}

struct fragment *fragments_after_loop(struct position branch, uint32_t loop_start,
                                      uint16_t iterations)
{
    uint32_t counter =
        counters_add(LEDGER_COUNTER_EDGE, position_number(branch), loop_start, iterations);
    return create((struct entrance){FROM_LOOP, counter, position_next(branch), VARIANT_PLAIN});
}

static uint32_t add_counter(uint32_t from, struct position position)
{
    if (from == FROM_BEFORE || from == FROM_STEPPING)
        return LEDGER_NONE;
    if (position.superblock->is_own &&
        (from >= FROM_LOWEST_SPECIAL || superblocks_numbered(from)->is_own))
        return LEDGER_NONE;
    return counters_add(LEDGER_COUNTER_EDGE, from >= FROM_LOWEST_SPECIAL ? LEDGER_NONE : from,
                        position_number(position), 1);
}

struct fragment *fragments_get(enum variant variant, uint32_t from, struct position position)
{
    struct fragment *fragment = position.superblock->fragments;
    while (fragment && (fragment->from != from || fragment->ordinal != position.ordinal ||
                        fragment->variant != variant))
        fragment = fragment->next_in_superblock;
    if (!fragment)
        fragment = create((struct entrance){from, add_counter(from, position), position, variant});
    if (fragment->landing && !fragment->landing->enabled)
        enable(fragment->landing);
    return fragment;
}

void fragments_link(struct exit *exit, struct fragment *fragment)
{
    // Another thread may have come the same way.
    if (patch_is_linked(exit) || !patch_link(exit, fragment_entry(fragment)))
        return;
    exit->next_linked = fragment->linked;
    fragment->linked = exit;
}

static void suspend(struct fragment *fragment)
{
    for (; fragment->linked; fragment->linked = fragment->linked->next_linked)
        patch_link(fragment->linked, fragment->linked->stub);
    if (fragment->landing && fragment->landing->enabled)
        disable(fragment->landing);
}

void fragments_suspend(struct superblock *superblock)
{
    for (struct fragment *fragment = superblock->fragments; fragment;
         fragment = fragment->next_in_superblock)
        suspend(fragment);
}

void fragments_drop(struct superblock *superblock, enum variant variant)
{
    for (struct fragment **link = &superblock->fragments, *fragment; (fragment = *link);) {
        if (fragment->variant == variant) {
            suspend(fragment);
            *link = fragment->next_in_superblock;
        } else {
            link = &fragment->next_in_superblock;
        }
    }
}

void fragments_retire_landings(struct position position)
{
    for (struct fragment *fragment = position.superblock->fragments; fragment;
         fragment = fragment->next_in_superblock) {
        if ((fragment->from != FROM_LOOKUP && fragment->from != FROM_RETURN) ||
            fragment->ordinal != position.ordinal)
            continue;
        suspend(fragment);
        fragment->from = FROM_LOOP; // which fragments_get is never asked for
    }
}

void fragments_forget_all(void)
{
    enabled_landings = (struct table){0};
}
