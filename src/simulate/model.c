#include "simulate/model.h"

#include <string.h>

#include "simulate/replay.h"

enum {
    SAMPLED_TABLE_BYTES = 1 << 20,
    FULL_TABLE_BYTES = 16 << 20,
    SAMPLED_SIGHTINGS = 2 << 10,
    FULL_SIGHTINGS = 32 << 10,
    WARM_UP_PART = 4,
    LATE_PART = 3,
};

void model_init(struct model *model, const struct simulation_setup *setup, struct carver *carver)
{
    model->is_exact = setup->mode == SIMULATION_FULL;
    block_table_init(&model->blocks, model->is_exact ? FULL_TABLE_BYTES : SAMPLED_TABLE_BYTES,
                     carver);
    sighting_pool_init(&model->sightings, model->is_exact ? FULL_SIGHTINGS : SAMPLED_SIGHTINGS,
                       carver);
    first_level_init(&model->l1, setup->caches[CACHE_L1], carver);
    cache_init(&model->l2, setup->caches[CACHE_L2], carver);
    cache_init(&model->tlb, setup->tlb, carver);
    reuse_stack_init(&model->filtered_l2, setup->caches[CACHE_L2], 1, carver);
}

// The TLB keeps its pages between bursts, which are too short to fill it. But if the last burst
// pushed many out, the program has since pushed out all that it does not use often.
static void age_tlb(struct model *model)
{
    enum {
        OLD_HITS_PER_EVICTION = 8
    };
    model->tlb_overflows = model->tlb_evictions * OLD_HITS_PER_EVICTION > model->tlb_old_hits;
    model->tlb_evictions = model->tlb_old_hits = 0;
    cache_clean(&model->tlb);
}

void model_begin_burst(struct model *model, struct burst burst)
{
    model->burst = burst;
    model->is_warm = model->is_exact;
    model->jumped_from = NULL;
    model->reported_accesses = model->totals->accesses;
    reuse_stack_begin_burst(&model->filtered_l2);
    model->l2_filling = model->l2_filled = (struct l2_traffic){0};
    if (burst.kind == BURST_DETAILED && !model->is_exact) {
        cache_clear(&model->l2);
        age_tlb(model);
    }
    model->owner->lock(model, MODEL_LAST_LEVEL);
    last_level_enter_burst(model->last_level, burst.start_ns, burst.kind == BURST_DETAILED);
    model->owner->unlock(model, MODEL_LAST_LEVEL);
}

static void sight_requests(struct model *model, const uint8_t *sightings)
{
    for (size_t i = 0; i < model->request_count; i++) {
        for (unsigned left = sightings[i]; left; left &= left - 1)
            replay_sight_line(model, model->requests[i].counts, model->requests[i].line,
                              __builtin_ctz(left));
    }
}

void replay_serve_requests(struct model *model)
{
    const struct burst *burst = &model->burst;
    struct observed_thread served = {0};
    uint8_t sightings[MODEL_REQUESTS];
    model->owner->lock(model, MODEL_LAST_LEVEL);
    model->last_level->is_late |=
        model->now_ns >= burst->end_ns - (burst->end_ns - burst->start_ns) / LATE_PART;
    uint64_t accesses = model->totals->accesses - model->reported_accesses;
    model->reported_accesses += accesses;
    model->last_level->accesses += accesses;
    model->last_level->late_accesses += model->last_level->is_late ? accesses : 0;
    last_level_serve(model->last_level, model->requests, model->request_count, &served,
                     model->cold_share, sightings);
    model->owner->unlock(model, MODEL_LAST_LEVEL);
    sight_requests(model, sightings);
    model->request_count = 0;
    replay_detailed_totals(model)->last_misses += served.last_misses;
    replay_detailed_totals(model)->written_bytes += served.written_bytes;
    if (burst->kind == BURST_FILTERED) {
        model->totals->filtered_last_misses += served.filtered_last_misses;
        model->totals->filtered_written_bytes += served.filtered_written_bytes;
    }
}

// Nothing that points into the table may be left waiting.
static void finish_trace(struct model *model, bool has_written)
{
    if (model->request_count)
        replay_serve_requests(model);
    if (!has_written)
        return;
    model->owner->lock(model, MODEL_SHARED_LINES);
    sharing_report(model->shared_lines, &model->written, model->thread, model->now_ns);
    model->owner->unlock(model, MODEL_SHARED_LINES);
}

struct block_counts *replay_make_room(struct model *model, const struct traced_block *block)
{
    finish_trace(model, model->burst.kind == BURST_DETAILED);
    model->owner->make_room(model);
    return block_table_add(&model->blocks, block);
}

static void end_warm_up(struct model *model)
{
    for (struct block_counts *block = NULL; (block = block_table_next(&model->blocks, block));) {
        block->detailed_executions = block->mispredictions = 0;
        for (unsigned i = 0; i < block->block->access_count; i++)
            block->accesses[i].detailed = (struct detailed_counts){0};
    }
    model->is_warm = true;
}

void model_replay(struct model *model, const uint64_t *trace, size_t words, uint64_t now_ns)
{
    const struct burst *burst = &model->burst;
    bool is_detailed = burst->kind == BURST_DETAILED;
    uint32_t watched = model->sequence;
    model->now_ns = now_ns;
    if (is_detailed)
        replay_detailed(model, trace, trace + words);
    if (!model->is_exact)
        replay_filtered(model, trace, trace + words, !is_detailed);
    finish_trace(model, model->sequence != watched);
    model->replays++;
    if (is_detailed && !model->is_warm &&
        now_ns >= burst->start_ns + (burst->end_ns - burst->start_ns) / WARM_UP_PART)
        end_warm_up(model);
}

static int64_t index_of_lane(const struct traced_access *access, const uint64_t *indexes,
                             unsigned lane)
{
    if (access->index_size == sizeof(int64_t))
        return (int64_t)indexes[lane];
    return (int32_t)(indexes[lane / 2] >> lane % 2 * 32);
}

uint64_t replay_each_piece(struct model *model, struct block_counts *block, unsigned number,
                           const uint64_t *words, uint64_t most_bytes, piece_visitor *visit)
{
    const struct traced_access *access = &block->block->accesses[number];
    uint64_t address = words[0], size = access->size;
    if (access->form == ACCESS_PLAIN) {
        visit(model, block, number, address, size);
        return 0;
    }
    if (access->form == ACCESS_REPEATED) {
        uint64_t elements = MIN_OF(words[1], most_bytes / size);
        if (elements)
            visit(model, block, number, address, elements * size);
        return elements;
    }
    uint64_t lanes = words[1] & UINT64_MAX >> (64 - access->lanes);
    if (access->form == ACCESS_MASKED && lanes) {
        unsigned first = (unsigned)__builtin_ctzll(lanes);
        unsigned end = 64 - (unsigned)__builtin_clzll(lanes);
        visit(model, block, number, address + first * size, (end - first) * size);
    }
    for (; access->form == ACCESS_GATHERED && lanes; lanes &= lanes - 1) {
        int64_t index = index_of_lane(access, words + 2, (unsigned)__builtin_ctzll(lanes));
        visit(model, block, number, address + (uint64_t)index * access->scale, size);
    }
    return 0;
}
