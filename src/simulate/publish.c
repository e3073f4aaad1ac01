// Adds one thread's counts of one burst to the process's sums, and settles the burst's cold start.
#include "simulate/replay.h"

struct publication {
    struct model *model;
    struct cold_start cold_start;
    uint64_t l2_chance; // that a first use missed L2, in ODDS_UNIT
    uint64_t unknown;   // first uses in all, and how many are taken for misses, in ODDS_UNIT
    uint64_t guessed;
};

static void add_count(struct observed_count *total, uint64_t count, uint64_t executions)
{
    total->sum += count;
    total->squares += count * OBSERVED_SQUARE_UNIT / executions * count;
}

static void add_detailed(struct observed_access *access, const struct detailed_counts *counts,
                         uint64_t executions)
{
    struct observed_in_detail *total = &access->detailed;
    total->bursts++;
    total->executions += executions;
    add_count(&total->l1_misses, counts->l1_misses, executions);
    add_count(&total->l2_misses, counts->l2_misses, executions);
    add_count(&total->last_misses, counts->last_misses, executions);
    add_count(&total->tlb_misses, counts->tlb_misses, executions);
    total->written_bytes += counts->written_bytes;
    observed_pattern_add(&access->pattern, &counts->pattern);
}

static void add_filtered(struct publication *publication, struct observed_by_filter *total,
                         const struct filtered_counts *counts, uint64_t executions)
{
    const struct cold_start *start = &publication->cold_start;
    uint64_t misses = (uint64_t)counts->last_misses * ODDS_UNIT, doubt = 0;
    uint64_t written = (uint64_t)counts->written * ODDS_UNIT;
    for (unsigned segment = 0; segment < REUSE_SEGMENTS; segment++) {
        uint64_t unknown = counts->unknown[segment];
        if (!unknown && !counts->unknown_written[segment])
            continue;
        uint64_t chance = cold_start_chance(start, &counts->odds, segment);
        misses += unknown * chance;
        written += counts->unknown_written[segment] * chance;
        // Where the burst has measured the odds, only even ones leave much doubt.
        doubt += unknown * (start->quality == BURST_WARM ? MIN_OF(chance, ODDS_UNIT - chance)
                                                         : MAX_OF(chance, ODDS_UNIT - chance));
        publication->unknown += unknown;
        publication->guessed += unknown * chance;
    }
    uint64_t l2_misses =
        (uint64_t)counts->l2_misses * ODDS_UNIT + counts->l2_unknown * publication->l2_chance;
    l2_misses = MAX_OF(l2_misses, misses); // the two were guessed apart
    total->bursts++;
    total->executions += executions;
    add_count(&total->l2_misses, l2_misses * FILTER_RATIO / ODDS_UNIT, executions);
    add_count(&total->last_misses, misses * FILTER_RATIO / ODDS_UNIT, executions);
    total->written_bytes +=
        (written * LINE_BYTES / ODDS_UNIT + counts->streamed_bytes) * FILTER_RATIO;
    total->guessed_misses += doubt * FILTER_RATIO / ODDS_UNIT;
    total->half_cache_misses += (uint64_t)counts->half_cache_misses * FILTER_RATIO;
}

static void publish_access(struct publication *publication, const struct model_visitor *visitor,
                           const struct block_counts *block, unsigned number)
{
    const struct model *model = publication->model;
    const struct traced_access *description = &block->block->accesses[number];
    const struct access_counts *counts = &block->accesses[number];
    bool repeats = description->form == ACCESS_REPEATED;
    uint64_t executions = repeats ? counts->elements : block->executions;
    uint64_t detailed = repeats ? counts->detailed.elements : block->detailed_executions;
    struct observed_access *access =
        executions ? visitor->access(block->block, description, executions) : NULL;
    if (!access)
        return;
    access->executions += executions;
    for (uint32_t next = description->flags & ACCESS_ON_STACK ? 0 : counts->sightings; next;) {
        const struct sighting_entry *entry = &model->sightings.entries[next];
        visitor->object(block->block, description, entry->object, &entry->sightings);
        next = entry->next;
    }
    if (detailed && model->is_warm)
        add_detailed(access, &counts->detailed, detailed);
    if (!model->is_exact)
        add_filtered(publication, &access->filtered[publication->cold_start.quality],
                     &counts->filtered, executions);
}

static void publish_branch(const struct model *model, const struct model_visitor *visitor,
                           const struct block_counts *block)
{
    struct observed_branch *branch = visitor->branch(block->block, block->executions);
    if (!branch)
        return;
    branch->executions += block->executions;
    if (!block->detailed_executions || !model->is_warm)
        return;
    branch->bursts++;
    branch->predictions += block->detailed_executions;
    add_count(&branch->mispredictions, block->mispredictions, block->detailed_executions);
}

// L2 fills early in a burst, if at all. Its first uses are taken to have missed as often, for each
// access, as lines did once it was full. If it never filled, they missed as far as the program went
// on meeting lines that no recent burst had met.
static uint64_t l2_chance(const struct model *model, const struct cold_start *start)
{
    const struct l2_traffic *before = &model->l2_filling, *after = &model->l2_filled;
    if (!before->new_lines)
        return 0;
    if (!after->accesses)
        return start->lately * (before->new_lines - before->stale_lines) / before->new_lines;
    uint64_t expected = ODDS_UNIT * after->new_lines / before->new_lines;
    return MIN_OF(expected * before->accesses / after->accesses, (uint64_t)ODDS_UNIT);
}

void model_publish(struct model *model, const struct model_visitor *visitor, bool all_fits)
{
    struct publication publication = {.model = model};
    bool is_filtered = model->burst.kind == BURST_FILTERED;
    replay_serve_requests(model);
    model->owner->lock(model, MODEL_LAST_LEVEL);
    publication.cold_start = cold_start_of(model->last_level, model->burst, all_fits);
    model->owner->unlock(model, MODEL_LAST_LEVEL);
    publication.l2_chance = l2_chance(model, &publication.cold_start);
    for (struct block_counts *block = NULL; (block = block_table_next(&model->blocks, block));) {
        for (unsigned number = 0; number < block->block->access_count; number++)
            publish_access(&publication, visitor, block, number);
        if (block->block->ending != BLOCK_FALLS_THROUGH)
            publish_branch(model, visitor, block);
    }
    // The next filtered burst is best guessed from the last, or else from a detailed one.
    if (publication.unknown && (is_filtered || !model->totals->filtered))
        model->cold_share = (uint32_t)(publication.guessed / publication.unknown);
    block_table_clear(&model->blocks);
    model->sightings.count = 0;
    first_level_forget_fetchers(&model->l1);
    model->jumped_from = NULL;
}
