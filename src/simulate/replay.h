// What the two ways of replaying a trace share. Private to this folder.
#pragma once

#include "simulate/model.h"

// A burst must end on time, so it follows only the start of a long `rep`.
enum {
    REPLAY_MOST_DETAILED_BYTES = 1 << 20,
    REPLAY_MOST_FILTERED_BYTES = 256 << 20,
};

void replay_detailed(struct model *model, const uint64_t *trace, const uint64_t *end);
// `counts_blocks` is false if the detailed replay has counted their executions.
void replay_filtered(struct model *model, const uint64_t *trace, const uint64_t *end,
                     bool counts_blocks);

void replay_serve_requests(struct model *model);
struct block_counts *replay_make_room(struct model *model, const struct traced_block *block);

static inline struct block_counts *replay_counts_of(struct model *model,
                                                    const struct traced_block *block)
{
    return block_table_get(&model->blocks, block) ?: replay_make_room(model, block);
}

static inline void replay_request(struct model *model, struct request request)
{
    model->requests[model->request_count++] = request;
    if (model->request_count == MODEL_REQUESTS)
        replay_serve_requests(model);
}

static inline void replay_sight(struct model *model, struct access_counts *counts, uint64_t address,
                                enum sighting_kind kind)
{
    sighting_pool_add(&model->sightings, &counts->sightings, model->owner->object_at(address),
                      kind);
}

// The outer caches know only the line.
static inline void replay_sight_line(struct model *model, struct access_counts *counts,
                                     uint64_t line, enum sighting_kind kind)
{
    replay_sight(model, counts, line * LINE_BYTES + LINE_BYTES / 2, kind);
}

// Where the counts of the detailed models go.
static inline struct observed_thread *replay_detailed_totals(struct model *model)
{
    return model->is_warm ? model->totals : &model->warm_up_totals;
}

typedef void piece_visitor(struct model *model, struct block_counts *block, unsigned number,
                           uint64_t address, uint64_t size);

// Visits each stretch of memory that access `number` of the block touched. A repeated instruction
// is followed for at most `most_bytes`, and its count of the elements that were is returned.
uint64_t replay_each_piece(struct model *model, struct block_counts *block, unsigned number,
                           const uint64_t *words, uint64_t most_bytes, piece_visitor *visit);
