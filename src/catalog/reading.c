#include "catalog/reading.h"

#include <string.h>

#include "base/macros.h"

static const char *const source_names[] = {
    [READING_KERNEL] = "kernel",       [READING_EXACT] = "exact",
    [READING_HARDWARE] = "hardware",   [READING_SAMPLED] = "sampled",
    [READING_SIMULATED] = "simulated",
};

struct reading reading_derive(long double value, struct reading a, struct reading b)
{
    if (a.reason)
        return a;
    if (b.reason)
        return b;
    return (struct reading){
        .value = value,
        .source = MAX_OF(a.source, b.source),
        .estimate = a.estimate || b.estimate,
        .partial = a.partial || b.partial,
    };
}

struct reading reading_kept(struct reading reading, struct arena *arena)
{
    if (reading.reason)
        reading.reason = arena_format(arena, "%s", reading.reason);
    if (reading.remedy)
        reading.remedy = arena_format(arena, "%s", reading.remedy);
    return reading;
}

const char *reading_source_name(enum reading_source source)
{
    return source_names[source];
}

name_list reading_source_names(unsigned sources)
{
    name_list names = {0};
    for (size_t i = 0; i < COUNT_OF(source_names); i++)
        if (sources & 1U << i)
            *array_push(&names) = source_names[i];
    return names;
}

bool reading_source_parse(const char *name, enum reading_source *source)
{
    for (size_t i = 0; i < COUNT_OF(source_names); i++) {
        if (strcmp(name, source_names[i]) == 0) {
            *source = (enum reading_source)i;
            return true;
        }
    }
    return false;
}
