#include "analysis/rates.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"

// From this instant, its rate is higher by so much.
struct change {
    size_t rate;
    uint64_t ns;
    double per_second;
};

typedef ARRAY(struct change) change_list;

static char *name_of(const struct profile_series *series)
{
    if (strcmp(series->quantity, "cpu_seconds") == 0)
        return text_copy("busy CPUs");
    if (strcmp(series->quantity, "user_seconds") == 0)
        return text_copy("CPUs in user mode");
    return text_format("%s%s%s per second", series->quantity, series->device ? " of " : "",
                       series->device ?: "");
}

// After a merge of ranks' profiles, one host has several series of a quantity.
static size_t rate_of(rate_list *rates, struct map *known, const struct profile_series *series)
{
    CLEANUP_FREE char *name = name_of(series);
    bool added;
    uint64_t *index = map_insert(known, map_key_of_text(name) + (uint64_t)series->host, &added);
    if (added) {
        *index = rates->count;
        *array_push(rates) = (struct rate){.host = series->host, .name = TAKE(name)};
    }
    return *index;
}

static change_list list_changes(const struct profile *profile, rate_list *rates)
{
    change_list changes = {0};
    CLEANUP(map_deinit) struct map known = {0};
    array_for_each (point, &profile->points) {
        const struct profile_series *series = &profile->series.items[point->series];
        // Simulated counts have gaps, which a rate would show as zeros.
        bool is_of_simulation = strcmp(series->source ?: "", "simulated") == 0 ||
                                strcmp(series->quantity, "simulation_seconds") == 0;
        if (series->function || is_of_simulation || point->end_ns <= point->start_ns ||
            !(point->value >= 0 && point->value < 1e30))
            continue;
        size_t rate = rate_of(rates, &known, series);
        double per_second = point->value / seconds_from_ns(point->end_ns - point->start_ns);
        *array_push(&changes) = (struct change){rate, point->start_ns, per_second};
        *array_push(&changes) = (struct change){rate, point->end_ns, -per_second};
    }
    return changes;
}

static int compare_changes(const void *first, const void *second)
{
    const struct change *a = first, *b = second;
    return COMPARE(a->ns, b->ns) ?: COMPARE(a->per_second, b->per_second);
}

rate_list rates_build(const struct profile *profile)
{
    rate_list rates = {0};
    change_list changes = list_changes(profile, &rates);
    array_sort(&changes, compare_changes);
    array_for_each (change, &changes) {
        __auto_type steps = &rates.items[change->rate].steps;
        struct rate_step last =
            steps->count ? steps->items[steps->count - 1] : (struct rate_step){0};
        if (!steps->count || last.ns != change->ns)
            array_push(steps);
        steps->items[steps->count - 1] =
            (struct rate_step){change->ns, fmax(0, last.per_second + change->per_second)};
    }
    // What follows the last point was not measured, so it must not read as zero.
    array_for_each (rate, &rates) {
        struct rate_step *last = &rate->steps.items[rate->steps.count - 1];
        last->per_second = last[-1].per_second;
    }
    array_deinit(&changes);
    return rates;
}

void rates_deinit(rate_list *rates)
{
    array_for_each (rate, rates) {
        free(rate->name);
        array_deinit(&rate->steps);
    }
    array_deinit(rates);
}
