#include "analysis/coverage.h"

#include "analysis/stack.h"
#include "analysis/subject.h"
#include "base/cleanup.h"

void coverage_init(struct coverage *coverage, const struct profile *profile, struct arena *arena)
{
    size_t count = profile->functions.count;
    coverage->by_function = arena_zeroed(arena, count, sizeof *coverage->by_function);
    CLEANUP_FREE uint64_t *executions = memory_zeroed(count, sizeof *executions);
    profile_id instructions = quantity_find(profile, "instructions");
    array_for_each (row, &profile->location_counts)
        if (row->quantity == instructions && strcmp(row->source, "exact") == 0)
            executions[outermost_function(profile, row->owner)] += row->value;
    CLEANUP_FREE struct profile_function_coverage *sums = memory_zeroed(count, sizeof *sums);
    array_for_each (row, &profile->function_coverages) {
        struct profile_function_coverage *sum = &sums[row->function];
        sum->by_loops += row->by_loops;
        sum->by_instructions += row->by_instructions;
        coverage->by_function[row->function] = (struct function_coverage){
            .lacks_loops = sum->by_loops < executions[row->function],
            .lacks_instructions = sum->by_instructions < executions[row->function],
        };
    }
}

struct function_coverage coverage_of(const struct coverage *coverage, const struct profile *profile,
                                     profile_id location)
{
    return coverage->by_function[outermost_function(profile, location)];
}
