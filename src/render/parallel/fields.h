// The keys that the records of a parallel run have in common.
#pragma once

#include "analysis/parallel/parallel.h"
#include "render/values.h"

enum {
    // With more workers, the lists that grow as sites times workers are kept to rows that matter.
    MOST_WORKERS_IN_FULL = 256
};

json_t *value_distribution(const struct distribution *distribution);

void field_place(json_t *object, const struct profile *profile, profile_id file, unsigned line);
// `calls`, `untimed_calls`, `bytes`, `min_seconds` and `max_seconds`; all are null if `sums` is
// NULL.
void field_calls(json_t *object, const struct call_sums *sums);
// `least_seconds`, `mean_seconds` and `most_seconds`.
void field_range(json_t *object, const struct distribution *distribution);
// `seconds`, `share` and the range over the run's ranks or threads.
void field_time(json_t *object, const struct parallel *parallel, const share_list *spread,
                unsigned traits);
// `seconds_by_rank` and `seconds_by_thread`. In a large run, a slight row has the first only if
// it is `required`.
void field_lists(json_t *object, const struct parallel *parallel, const share_list *spread,
                 bool required);
