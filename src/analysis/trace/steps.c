#include "analysis/trace/steps.h"

#include "base/cleanup.h"

void steps_init(struct steps *steps, const struct trace *trace, uint32_t thread)
{
    *steps = (struct steps){.source = trace->source, .thread = &trace->source->threads[thread]};
}

void steps_deinit(struct steps *steps)
{
    decoder_destroy(TAKE(steps->decoder));
}

static bool decode(struct steps *steps)
{
    for (;;) {
        while (steps->decoder && decoder_next(steps->decoder)) {
            if (!steps->decoder->out_of_order)
                return true;
        }
        decoder_destroy(TAKE(steps->decoder));
        if (steps->streams_begun == steps->thread->streams.count)
            return false;
        steps->decoder =
            decoder_create(steps->source, &steps->thread->streams.items[steps->streams_begun++]);
    }
}

bool steps_next(struct steps *steps)
{
    const struct thread_source *thread = steps->thread;
    steps->has_decoded = steps->has_decoded || decode(steps);
    const struct step *kept =
        steps->kept_taken < thread->kept.count ? &thread->kept.items[steps->kept_taken] : NULL;
    if (kept && (!steps->has_decoded || kept->began <= steps->decoder->step.began)) {
        steps->step = *kept;
        steps->items = kept->item_count ? &thread->kept_items.items[kept->first_item] : NULL;
        steps->kept_taken++;
    } else if (steps->has_decoded) {
        steps->step = steps->decoder->step;
        steps->items = steps->decoder->items.items;
        steps->has_decoded = false;
    } else {
        return false;
    }
    const struct host_clock *clock = &steps->source->clocks[thread->host];
    steps->step.began = host_clock_align(clock, steps->step.began);
    steps->step.ended = host_clock_align(clock, steps->step.ended);
    return true;
}

void thread_queue_add(thread_queue *queue, struct queued_thread next)
{
    size_t at = queue->count;
    array_push(queue);
    for (; at > 0 && queue->items[(at - 1) / 2].ns > next.ns; at = (at - 1) / 2)
        queue->items[at] = queue->items[(at - 1) / 2];
    queue->items[at] = next;
}

void thread_queue_advance(thread_queue *queue, bool more, uint64_t ns)
{
    struct queued_thread *items = queue->items;
    struct queued_thread next =
        more ? (struct queued_thread){ns, items[0].thread} : items[--queue->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
        child += child + 1 < queue->count && items[child + 1].ns < items[child].ns;
        if (items[child].ns >= next.ns)
            break;
        items[at] = items[child];
    }
    items[at] = next;
}
