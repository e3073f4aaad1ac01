#include "render/parallel/fields.h"

#include "base/cleanup.h"

#define SHARE_THAT_MATTERS 0.005

json_t *value_distribution(const struct distribution *distribution)
{
    json_t *list = json_array();
    for (size_t member = 0; member < distribution->count; member++)
        json_array_append_new(list, value_real(distribution->seconds[member]));
    return list;
}

void field_place(json_t *object, const struct profile *profile, profile_id file, unsigned line)
{
    json_object_set_new(object, "file", value_text(profile->files.items[file].path));
    json_object_set_new(object, "line", value_integer_if(line, line));
}

void field_calls(json_t *object, const struct call_sums *sums)
{
    struct call_sums known = sums ? *sums : NO_CALLS;
    bool has_extremes = known.min_ns <= known.max_ns;
    json_object_set_new(object, "calls", value_integer_if(sums, (long long)known.calls));
    json_object_set_new(object, "untimed_calls",
                        value_integer_if(sums, (long long)known.untimed_calls));
    json_object_set_new(object, "bytes", value_integer_if(sums, (long long)known.bytes));
    json_object_set_new(object, "min_seconds",
                        has_extremes ? value_seconds(known.min_ns) : json_null());
    json_object_set_new(object, "max_seconds",
                        has_extremes ? value_seconds(known.max_ns) : json_null());
}

void field_range(json_t *object, const struct distribution *distribution)
{
    json_object_set_new(object, "least_seconds", value_real(distribution->least));
    json_object_set_new(object, "mean_seconds", value_real(distribution->mean));
    json_object_set_new(object, "most_seconds", value_real(distribution->most));
}

void field_time(json_t *object, const struct parallel *parallel, const share_list *spread,
                unsigned traits)
{
    uint64_t ns = spread_sum(spread);
    json_object_set_new(object, "seconds", value_seconds(ns));
    json_object_set_new(object, "share", value_real(parallel_share(parallel, ns, traits)));
    struct group group = group_of_run(&parallel->team);
    CLEANUP(distribution_deinit) struct distribution times = distribution_of(spread, &group, 0);
    field_range(object, &times);
}

static json_t *list_of(const share_list *spread, struct group group)
{
    CLEANUP(distribution_deinit) struct distribution times = distribution_of(spread, &group, 0);
    return value_distribution(&times);
}

void field_lists(json_t *object, const struct parallel *parallel, const share_list *spread,
                 bool required)
{
    const struct team *team = &parallel->team;
    bool matters = team->workers.count <= MOST_WORKERS_IN_FULL ||
                   parallel_share(parallel, spread_sum(spread), 0) >= SHARE_THAT_MATTERS;
    json_object_set_new(object, "seconds_by_rank",
                        matters || required ? list_of(spread, group_of_ranks(team)) : json_null());
    json_object_set_new(object, "seconds_by_thread",
                        matters && team->has_threads ? list_of(spread, group_of_workers(team))
                                                     : json_null());
}
