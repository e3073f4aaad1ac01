// The versions of a loop are entered together as often as the last block that lies on every way to
// them: their nearest common dominator. Unrolling an outer loop also makes several loops of one,
// but each of those is an entry of its own. They are told by being alike and following each other.
#include "collect/code/loop_versions.h"

#include "base/cleanup.h"
#include "collect/code/loop_source.h"

struct dominators {
    uint32_t *rank;      // by block: its place in the nest's order
    uint32_t *immediate; // by block, or NO_INDEX
};

static void dominators_deinit(struct dominators *dominators)
{
    free(dominators->rank);
    free(dominators->immediate);
}

static uint32_t common_dominator(const struct dominators *dominators, uint32_t a, uint32_t b)
{
    while (a != b && a != NO_INDEX && b != NO_INDEX) {
        if (dominators->rank[a] > dominators->rank[b])
            a = dominators->immediate[a];
        else
            b = dominators->immediate[b];
    }
    return a == b ? a : NO_INDEX;
}

// One pass over the forward edges that were taken. Edges back to a header change no dominator.
static void dominators_init(struct dominators *dominators, const struct loop_nest *nest)
{
    dominators->rank = memory_zeroed(nest->flow.blocks.count, sizeof(uint32_t));
    dominators->immediate = memory_zeroed(nest->flow.blocks.count, sizeof(uint32_t));
    for (uint32_t i = 0; i < nest->order.count; i++)
        dominators->rank[nest->order.items[i]] = i;
    array_for_each (block, &nest->order) {
        uint32_t found = NO_INDEX;
        bool is_first = true;
        for_each_edge_into (edge, &nest->flow, *block) {
            if (!edge->count || !nest->flow.blocks.items[edge->from].is_live ||
                dominators->rank[edge->from] >= dominators->rank[*block])
                continue;
            found = is_first ? edge->from : common_dominator(dominators, found, edge->from);
            is_first = false;
        }
        dominators->immediate[*block] = found;
    }
}

// How often control came to the block, or to the loop around it, in iterations of `parent`.
static uint64_t visits_of(const struct loop_nest *nest, uint32_t parent, uint32_t block)
{
    if (block == NO_INDEX || !loop_nest_holds(nest, parent, block))
        return UINT64_MAX;
    uint32_t loop = nest->loop_of[block];
    if (loop == parent)
        return nest->flow.blocks.items[block].executions;
    while (nest->loops.items[loop].parent != parent)
        loop = nest->loops.items[loop].parent;
    return nest->loops.items[loop].entries;
}

// Copies of a loop do the same work in an iteration, whatever registers they were given.
static uint64_t work_of(const struct loop_nest *nest, const struct compiled_loop *loop)
{
    uint64_t work = 0;
    array_for_each (block, &loop->blocks)
        for_each_instruction_of (instruction, &nest->flow, *block)
            if (instruction->class)
                work += instruction->class->flops + instruction->class->load_bytes +
                        instruction->class->store_bytes;
    return work;
}

// Within one iteration of their parent.
static bool leads_to(const struct loop_nest *nest, const struct compiled_loop *from,
                     const struct compiled_loop *to)
{
    CLEANUP_FREE bool *reached = memory_zeroed(nest->flow.blocks.count, sizeof *reached);
    reached[from->header] = true;
    array_for_each (block, from->parent == NO_INDEX ? &nest->order
                                                    : &nest->loops.items[from->parent].blocks)
        for_each_edge_out_of (edge, &nest->flow, *block)
            reached[edge->to] |= reached[*block] && edge->count;
    return reached[to->header];
}

static bool are_versions(const struct compiled_loop *a, const struct compiled_loop *b)
{
    return a->parent == b->parent && loop_source_is_same(&a->source, &b->source);
}

// The versions that one entry of the source's loop may pass through.
struct passage {
    ARRAY(struct compiled_loop *) loops;
    uint32_t dominator;
    uint64_t entries; // summed
};

static bool repeats(const struct loop_nest *nest, const struct passage *passage,
                    const struct compiled_loop *next)
{
    array_for_each (loop, &passage->loops)
        if (work_of(nest, *loop) == work_of(nest, next) && leads_to(nest, *loop, next))
            return true;
    return false;
}

static void end_passage(const struct loop_nest *nest, struct passage *passage)
{
    struct compiled_loop *first = passage->loops.items[0];
    first->source_entries =
        passage->loops.count == 1
            ? passage->entries
            : MIN_OF(passage->entries, visits_of(nest, first->parent, passage->dominator));
    array_deinit(&passage->loops);
    passage->entries = 0;
}

void loop_versions_count_entries(struct loop_nest *nest)
{
    CLEANUP(dominators_deinit) struct dominators dominators = {0};
    CLEANUP_FREE bool *is_done = memory_zeroed(nest->loops.count + 1, sizeof *is_done);
    struct compiled_loop *loops = nest->loops.items;
    for (size_t first = 0; first < nest->loops.count; first++) {
        if (is_done[first])
            continue;
        struct passage passage = {.dominator = loops[first].header,
                                  .entries = loops[first].entries};
        *array_push(&passage.loops) = &loops[first];
        for (size_t i = first + 1; i < nest->loops.count; i++) {
            if (!are_versions(&loops[first], &loops[i]))
                continue;
            if (!dominators.rank)
                dominators_init(&dominators, nest);
            if (repeats(nest, &passage, &loops[i])) {
                end_passage(nest, &passage);
                passage.dominator = loops[i].header;
            }
            *array_push(&passage.loops) = &loops[i];
            passage.dominator = common_dominator(&dominators, passage.dominator, loops[i].header);
            passage.entries += loops[i].entries;
            is_done[i] = true;
        }
        end_passage(nest, &passage);
    }
}

void loop_versions_join_split(struct loop_nest *nest)
{
    for (uint32_t i = (uint32_t)nest->loops.count; i-- > 0;) {
        const struct compiled_loop *inner = &nest->loops.items[i];
        if (!inner->source.is_split_off)
            continue;
        nest->loops.items[inner->parent].iterations +=
            inner->iterations - MIN_OF(inner->entries, inner->iterations);
        loop_nest_dissolve(nest, i);
    }
}
