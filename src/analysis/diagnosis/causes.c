#include "analysis/diagnosis/causes.h"

// A loop that waits for the divider or for a chain could often be vectorised too. The finding names
// the limit, and its advice has the vectors.
static void find_in_core(const struct spot *spot)
{
    if (!cause_unoptimized(spot) && !cause_division(spot) && !cause_chain(spot))
        cause_vectors(spot);
}

void causes_find(const spot_list *spots)
{
    array_for_each (spot, spots) {
        if (cause_sharing(spot, spots) || cause_copying(spot))
            continue;
        find_in_core(spot);
        if (!spot->account.is_known)
            continue;
        cause_misprediction(spot);
        cause_misses(spot);
        cause_streams(spot, spots);
    }
}
