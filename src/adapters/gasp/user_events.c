// The events that a program makes for itself, as regions.
#include <string.h>

#include "adapters/gasp/gasp.h"
#include "base/macros.h"

#pragma GCC visibility push(default)
#include "pupc.h"
#pragma GCC visibility pop

// Beyond the numbers that other interfaces give their regions.
#define FIRST_REGION (INT64_C(1) << 40)

// The hashes of the names, by tag. So all threads, and all calls, get one tag for a name.
static uint64_t names[1024];

static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001b3;
    return hash ?: 1;
}

unsigned gasp_create_event(struct gasp_context *context, const char *name, const char *description)
{
    (void)description;
    if (!context)
        return 0;
    name = name ?: "unnamed event";
    uint64_t hash = hash_of(name);
    // The last tag is kept for the events that find no room.
    unsigned count = MIN_OF(context->last_user_tag - context->first_user_tag, COUNT_OF(names));
    for (unsigned probe = 0; probe < count; probe++) {
        unsigned slot = (unsigned)((hash % count + probe) % count);
        uint64_t held = 0;
        if (__atomic_compare_exchange_n(&names[slot], &held, hash, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE) ||
            held == hash) {
            regions_numbered(FIRST_REGION + slot, name, strlen(name));
            return context->first_user_tag + slot;
        }
    }
    regions_misuse("the UPC compiler has no tags left for more events", NULL, 0,
                   REGION_CALLER(NULL, 0));
    return context->last_user_tag;
}

void gasp_user_event(const struct gasp_context *context, unsigned tag, enum gasp_moment moment,
                     const struct region_place *place)
{
    if (!context)
        return;
    const struct fathom_region *region =
        regions_find_numbered(FIRST_REGION + (tag - context->first_user_tag));
    if (!region) {
        if (tag != context->last_user_tag)
            regions_misuse("an event's tag is not from pupc_create_event", NULL, 0, place);
        return;
    }
    if (moment != GASP_END && context->on)
        regions_enter(region, REGION_PARENT_LATEST, NULL, place);
    // An end without a start is no mistake: the start may have come while events were off.
    if (moment == GASP_END || (moment == GASP_ATOMIC && context->on))
        regions_leave(region, place);
}

// A UPC runtime has its own of these, which pass the calls to the functions above.

int pupc_control(int on)
{
    return gasp_control(gasp_own_context(), on);
}

unsigned pupc_create_event(const char *name, const char *description)
{
    return gasp_create_event(gasp_own_context(), name, description);
}

void pupc_event_start(unsigned tag, ...)
{
    gasp_user_event(gasp_own_context(), tag, GASP_START, REGION_CALLER(NULL, 0));
}

void pupc_event_end(unsigned tag, ...)
{
    gasp_user_event(gasp_own_context(), tag, GASP_END, REGION_CALLER(NULL, 0));
}

void pupc_event_atomic(unsigned tag, ...)
{
    gasp_user_event(gasp_own_context(), tag, GASP_ATOMIC, REGION_CALLER(NULL, 0));
}
