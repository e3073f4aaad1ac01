#include "collect/sampling/sample_baseline.h"

#include "collect/sampling/state.h"

struct image_baseline {
    uint64_t lost_samples;
    ARRAY(struct pc_counts) counts;
};

// A sampler's lists only grow, so these have the same indexes.
struct sample_baseline {
    ARRAY(struct timeline) timelines;
    ARRAY(struct image_baseline) images;
    context_work_list scripts;
};

struct sample_baseline *sample_baseline_create(const struct sampler *sampler)
{
    struct sample_baseline *baseline = memory_zeroed(1, sizeof *baseline);
    array_for_each (item, &sampler->timelines) {
        const struct timeline *timeline = *item;
        struct timeline *copy = array_push(&baseline->timelines);
        *copy = (struct timeline){.start_ns = timeline->start_ns,
                                  .known = timeline->known,
                                  .burst_ns = timeline->burst_ns};
        array_for_each (time, &timeline->times)
            *array_push(&copy->times) = *time;
    }
    array_for_each (image, &sampler->images) {
        struct image_baseline *copy = array_push(&baseline->images);
        copy->lost_samples = (*image)->lost_samples;
        array_for_each (counts, &(*image)->counts)
            *array_push(&copy->counts) = *counts;
    }
    baseline->scripts = script_work_so_far(sampler->script_work);
    return baseline;
}

void sample_baseline_destroy(struct sample_baseline *baseline)
{
    if (!baseline)
        return;
    array_for_each (timeline, &baseline->timelines)
        timeline_deinit(timeline);
    array_for_each (image, &baseline->images)
        array_deinit(&image->counts);
    array_deinit(&baseline->timelines);
    array_deinit(&baseline->images);
    array_deinit(&baseline->scripts);
    free(baseline);
}

static void subtract_timeline(struct timeline *timeline, const struct timeline *before)
{
    timeline->known.cpu_ns = excess_ns(timeline->known.cpu_ns, before->known.cpu_ns);
    timeline->burst_ns = excess_ns(timeline->burst_ns, before->burst_ns);
    size_t kept = 0;
    for (size_t i = 0; i < timeline->times.count; i++) {
        struct context_time time = timeline->times.items[i];
        const struct context_time earlier =
            i < before->times.count ? before->times.items[i] : (struct context_time){0};
        time.samples -= MIN_OF(time.samples, earlier.samples);
        time.cpu_ns = excess_ns(time.cpu_ns, earlier.cpu_ns);
        time.off_cpu_ns = excess_ns(time.off_cpu_ns, earlier.off_cpu_ns);
        time.preempted_ns = excess_ns(time.preempted_ns, earlier.preempted_ns);
        if (time.samples || time.cpu_ns || time.off_cpu_ns)
            timeline->times.items[kept++] = time;
    }
    timeline->times.count = kept;
}

static void subtract_image(struct sampled_image *image, const struct image_baseline *before)
{
    image->lost_samples -= before->lost_samples;
    for (size_t i = 0; i < before->counts.count; i++)
        for (size_t q = 0; q < SAMPLED_QUANTITY_COUNT; q++)
            image->counts.items[i].of[q] -= before->counts.items[i].of[q];
}

void sample_baseline_subtract(const struct sample_baseline *baseline, struct sampler *sampler,
                              const struct map *tids, uint64_t start_ns)
{
    script_work_subtract(sampler->script_work, &baseline->scripts);
    for (size_t i = 0; i < sampler->timelines.count; i++) {
        struct timeline *timeline = sampler->timelines.items[i];
        if (i < baseline->timelines.count &&
            baseline->timelines.items[i].start_ns == timeline->start_ns)
            subtract_timeline(timeline, &baseline->timelines.items[i]);
        if (!map_find(tids, (uint32_t)timeline->tid))
            timeline->times.count = 0;
        timeline->start_ns = MAX_OF(timeline->start_ns, start_ns);
    }
    for (size_t i = 0; i < sampler->images.count; i++) {
        struct sampled_image *image = sampler->images.items[i];
        if (i < baseline->images.count)
            subtract_image(image, &baseline->images.items[i]);
        if (!map_find(tids, (uint32_t)image->identity.pid))
            image->counts.count = 0;
        image->identity.start_ns = MAX_OF(image->identity.start_ns, start_ns);
    }
}
