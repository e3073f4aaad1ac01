#include "profile/region_readings.h"

#include "base/hash.h"

struct packed_reading {
    union {
        uint64_t count;
        double seconds; // if its kind `is_time`
    };
    float error_bound;
    uint32_t kind;
};

void region_readings_deinit(struct region_readings *readings)
{
    array_deinit(&readings->groups);
    array_deinit(&readings->all);
    array_deinit(&readings->kinds);
    map_deinit(&readings->kind_by_hash);
}

static uint32_t kind_of(struct region_readings *readings, const struct profile_reading *reading)
{
    uint64_t key =
        hash_mix(0, (uint64_t)reading->quantity << 4 | reading->has_value << 3 |
                        reading->is_time << 2 | reading->estimate << 1 | reading->partial);
    key = hash_mix(key, (uintptr_t)reading->source); // equal sources are the same text
    key = hash_mix(key, reading->reason ? map_key_of_text(reading->reason) : 0);
    key = hash_mix(key, reading->remedy ? map_key_of_text(reading->remedy) : 0);
    uint64_t *number = map_insert(&readings->kind_by_hash, key, NULL);
    if (!*number) {
        *array_push(&readings->kinds) = *reading;
        *number = readings->kinds.count;
    }
    return (uint32_t)*number - 1;
}

void region_readings_add(struct region_readings *readings, const struct profile_reading *reading)
{
    size_t count = readings->groups.count;
    if (!count || readings->groups.items[count - 1].region != reading->scope.region ||
        readings->groups.items[count - 1].thread != reading->scope.thread)
        *array_push(&readings->groups) = (struct reading_group){
            reading->scope.region, reading->scope.thread, (uint32_t)readings->all.count, 0};
    readings->groups.items[readings->groups.count - 1].count++;
    struct packed_reading *packed = array_push(&readings->all);
    packed->error_bound = reading->error_bound;
    packed->kind = kind_of(readings, reading);
    if (reading->is_time)
        packed->seconds = (double)reading->value;
    else
        packed->count = (uint64_t)reading->value;
}

static int compare_groups(const void *first, const void *second)
{
    const struct reading_group *a = first, *b = second;
    return COMPARE(a->region, b->region) ?: COMPARE(a->thread, b->thread) ?: COMPARE(a->first, b->first);
}

void region_readings_sort(struct region_readings *readings)
{
    array_sort(&readings->groups, compare_groups);
}

static void add_reading(struct profile_reading *sum, const struct profile_reading *more)
{
    bool partial = sum->partial || more->partial || !sum->has_value || !more->has_value;
    if (!sum->has_value && more->has_value) {
        *sum = *more;
    } else if (more->has_value) {
        sum->value += more->value;
        sum->error_bound += more->error_bound;
        sum->estimate |= more->estimate;
        // A sum is exact only if all of its terms are.
        if (strcmp(sum->source, "exact") == 0)
            sum->source = more->source;
    }
    sum->partial = partial;
}

bool region_readings_find(const struct region_readings *readings,
                          const struct reading_group *groups, size_t count, profile_id quantity,
                          struct profile_reading *sum)
{
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        const struct packed_reading *packed = &readings->all.items[groups[i].first];
        for (const struct packed_reading *end = packed + groups[i].count; packed < end; packed++) {
            if (readings->kinds.items[packed->kind].quantity != quantity)
                continue;
            struct profile_reading more = readings->kinds.items[packed->kind];
            more.value = more.is_time ? (long double)packed->seconds : (long double)packed->count;
            more.error_bound = packed->error_bound;
            if (found)
                add_reading(sum, &more);
            else
                *sum = more;
            found = true;
        }
    }
    return found;
}
