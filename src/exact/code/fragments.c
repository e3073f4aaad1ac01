#include "exact/code/fragments.h"

#include "exact/arch.h"
#include "exact/code/counters.h"
#include "exact/code/hot_paths.h"
#include "exact/code/landings.h"
#include "exact/code/retranslation.h"

static struct fragment *create(struct entrance entrance)
{
    struct fragment *fragment = translate(entrance);
    retranslation_note(fragment);
    hot_paths_note(fragment);
    if (fragment->landing)
        landings_note(fragment);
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

// A hot path may lead from fathom's own code back into the program's.
static bool counts_nothing(const struct superblock *superblock)
{
    return superblock->is_own && !superblock->path;
}

static uint32_t add_counter(uint32_t from, struct position position)
{
    if (from == FROM_BEFORE || from == FROM_STEPPING || from == FROM_RECORDING)
        return LEDGER_NONE;
    if (from == FROM_MISPREDICTION)
        return counters_add(LEDGER_COUNTER_EDGE, position_number(position), LEDGER_NONE, 1);
    if (counts_nothing(position.superblock) &&
        (from >= FROM_LOWEST_SPECIAL || counts_nothing(superblocks_numbered(from))))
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
    return fragment
               ?: create((struct entrance){from, add_counter(from, position), position, variant});
}

void fragments_link(struct exit *exit, struct fragment *fragment)
{
    // Another thread may have come the same way.
    if (patch_is_linked(exit) || !patch_link(exit, fragment_entry(fragment)))
        return;
    exit->next_linked = fragment->linked;
    fragment->linked = exit;
}

void fragments_unlink(struct fragment *fragment)
{
    for (; fragment->linked; fragment->linked = fragment->linked->next_linked)
        patch_link(fragment->linked, fragment->linked->stub);
    landings_disable(fragment->landing);
    if (fragment->path && fragment->path->fragment)
        fragments_unlink(fragment->path->fragment);
}

void fragments_suspend(struct superblock *superblock)
{
    for (struct fragment *fragment = superblock->fragments; fragment;
         fragment = fragment->next_in_superblock)
        fragments_unlink(fragment);
}

void fragments_drop(struct superblock *superblock, enum variant variant)
{
    for (struct fragment **link = &superblock->fragments, *fragment; (fragment = *link);) {
        if (fragment->variant == variant) {
            fragments_unlink(fragment);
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
        if ((fragment->from != FROM_LOOKUP && fragment->from != FROM_RETURN &&
             fragment->from != FROM_RECORDING) ||
            fragment->ordinal != position.ordinal)
            continue;
        fragments_unlink(fragment);
        fragment->from = FROM_LOOP; // which fragments_get is never asked for
    }
}
