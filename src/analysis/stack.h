// The frames of a calling context, inlined ones included.
#pragma once

#include "profile/reader.h"

typedef ARRAY(profile_id) location_list;

// Replaces the list's items with the context's locations, the innermost first.
static inline void stack_of_context(const struct profile *profile, profile_id context,
                                    location_list *stack)
{
    stack->count = 0;
    for (; context; context = profile->contexts.items[context].parent) {
        profile_id location = profile->contexts.items[context].location;
        for (; location; location = profile->locations.items[location].inlined_at)
            *array_push(stack) = location;
    }
}

static inline profile_id module_of_location(const struct profile *profile, profile_id location)
{
    return profile->functions.items[profile->locations.items[location].function].module;
}

// The function that the location's code was compiled into.
static inline profile_id outermost_function(const struct profile *profile, profile_id location)
{
    while (profile->locations.items[location].inlined_at)
        location = profile->locations.items[location].inlined_at;
    return profile->locations.items[location].function;
}
