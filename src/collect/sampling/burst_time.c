#include "collect/sampling/burst_time.h"

#include "base/cleanup.h"
#include "collect/sampling/state.h"

// Beyond this, the few samples that an instruction has say too little of the rest.
static const double LARGEST_SHARE = 0.75;

static void restore(const struct sampler *sampler, struct timeline *timeline,
                    burst_share_function *share_of, void *context)
{
    CLEANUP_FREE double *missing_ns = memory_zeroed(timeline->times.count + 1, sizeof *missing_ns);
    double sum_ns = 0;
    for (size_t i = 0; i < timeline->times.count; i++) {
        const struct context_time *time = &timeline->times.items[i];
        const struct pc_entry *pc =
            &sampler->pcs.all.items[sampler->tree.all.items[time->context].pc];
        double share =
            pc->module ? MIN_OF(share_of(context, pc->module, pc->offset), LARGEST_SHARE) : 0;
        missing_ns[i] = (double)time->cpu_ns * share / (1 - share);
        sum_ns += missing_ns[i];
    }
    // The shares are of all threads together, and this one may have been in fewer bursts.
    double factor = sum_ns > (double)timeline->burst_ns ? (double)timeline->burst_ns / sum_ns : 1;
    for (size_t i = 0; i < timeline->times.count; i++) {
        uint64_t ns = (uint64_t)(missing_ns[i] * factor);
        timeline->times.items[i].cpu_ns += ns;
        timeline->restored_ns += ns;
    }
}

void burst_time_restore(struct sampler *sampler, burst_share_function *share_of, void *context)
{
    array_for_each (timeline, &sampler->timelines) {
        if ((*timeline)->burst_ns && !(*timeline)->restored_ns)
            restore(sampler, *timeline, share_of, context);
    }
}
