#include "collect/sampling/code_samples.h"

#include "collect/sampling/state.h"

static void add_counts(struct code_samples *samples, const struct sampler *sampler,
                       const struct sampled_image *image)
{
    array_for_each (counts, &image->counts) {
        const struct pc_entry *pc = &sampler->pcs.all.items[counts->pc];
        for (size_t i = 0; pc->module && i < SAMPLED_QUANTITY_COUNT; i++)
            if (counts->of[i] >= 1)
                *array_push(&samples->counts) = (struct sampled_count){
                    pc->module, pc->offset, sampled_quantities[i], (uint64_t)counts->of[i]};
    }
}

void code_samples_init(struct code_samples *samples, const struct sampler *sampler)
{
    *samples = (struct code_samples){0};
    array_push(&samples->frames);
    if (!sampler)
        return;
    for (size_t i = 1; i < sampler->tree.all.count; i++) {
        const struct context *context = &sampler->tree.all.items[i];
        const struct pc_entry *pc = &sampler->pcs.all.items[context->pc];
        *array_push(&samples->frames) = (struct sampled_frame){
            .module = pc->module, .offset = pc->offset, .caller = context->parent};
    }
    struct sampled_frame *frames = samples->frames.items;
    array_for_each (timeline, &sampler->timelines)
        array_for_each (time, &(*timeline)->times) {
            frames[time->context].self_ns += time->cpu_ns;
            frames[time->context].samples += time->cpu_ns ? time->samples : 0;
        }
    for (size_t i = samples->frames.count; i-- > 1;) {
        frames[i].total_ns += frames[i].self_ns;
        frames[i].total_samples += frames[i].samples;
        frames[frames[i].caller].total_samples += frames[i].total_samples;
        frames[frames[i].caller].total_ns += frames[i].total_ns;
    }
    array_for_each (image, &sampler->images)
        add_counts(samples, sampler, *image);
}

void code_samples_deinit(struct code_samples *samples)
{
    array_deinit(&samples->frames);
    array_deinit(&samples->counts);
}
