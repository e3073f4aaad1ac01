#include "exact/code/landings.h"

#include "exact/code/counter_index.h"
#include "exact/code/lookup.h"

static struct table chains; // of the first landing in each
static struct counter_index not_yet_busy;

static uint64_t entry_of(const struct landing *landing)
{
    return landing ? (uint64_t)fragment_entry(landing->fragment)
                   : (uint64_t)context_leave_by_lookup;
}

uint64_t landings_first(uint64_t key)
{
    return entry_of(table_find(&chains, key));
}

static void set_later(struct landing *landing, struct landing *later)
{
    landing->later = later;
    __atomic_store_n(landing->next, entry_of(later), __ATOMIC_RELEASE);
}

// Either may be NULL.
static void replace_first(struct landing *old, struct landing *first)
{
    if (old)
        table_remove(&chains, &old->node);
    if (first)
        table_insert(&chains, &first->node);
}

void landings_note(struct fragment *fragment)
{
    fragment->landing->is_busy = fragment->superblock->path != NULL;
    if (fragment->counter != LEDGER_NONE)
        counter_index_set(&not_yet_busy, fragment->counter, fragment);
}

void landings_enable(struct landing *landing)
{
    if (!landing || landing->enabled)
        return;
    struct landing *earlier = NULL, *later = table_find(&chains, landing->node.key);
    for (; later && later->is_busy && !landing->is_busy; later = later->later)
        earlier = later;
    set_later(landing, later);
    patch_check(landing->check, true);
    landing->enabled = true;
    if (earlier)
        set_later(earlier, landing);
    else
        replace_first(later, landing);
}

// The lookup table may still lead here; it is corrected when a thread reaches the dispatcher.
void landings_disable(struct landing *landing)
{
    if (!landing || !landing->enabled)
        return;
    struct landing *earlier = table_find(&chains, landing->node.key);
    if (earlier == landing) {
        replace_first(landing, landing->later);
    } else {
        while (earlier->later != landing)
            earlier = earlier->later;
        set_later(earlier, landing->later);
    }
    set_later(landing, NULL);
    patch_check(landing->check, false);
    landing->enabled = false;
}

bool landings_note_busy(uint32_t counter)
{
    const struct fragment *fragment = counter_index_get(&not_yet_busy, counter);
    if (!fragment)
        return false;
    counter_index_set(&not_yet_busy, counter, NULL);
    struct landing *landing = fragment->landing;
    landing->is_busy = true;
    if (landing->enabled) {
        landings_disable(landing);
        landings_enable(landing);
        lookup_set(landing->node.key, entry_of(landing));
    }
    return true;
}

void landings_forget_all(void)
{
    chains = (struct table){0};
    not_yet_busy = (struct counter_index){0};
}
