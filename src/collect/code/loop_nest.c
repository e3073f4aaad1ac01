// A loop is a largest set of live blocks in which each leads to every other: a strongly connected
// component. Its header is the block at which it is entered. With the edges back to the header
// taken away, the components that remain are the loops inside it. Unlike a search for natural
// loops, this also finds those with several entrances, which optimising compilers do make.
#include "collect/code/loop_nest.h"

#include "base/cleanup.h"

enum {
    DEEPEST_NEST = 32,
    LONGEST_DETOUR = 64, // blocks
};

struct search {
    struct loop_nest *nest;
    uint32_t loop;   // whose blocks are searched, or NO_INDEX
    uint32_t header; // its header, or NO_INDEX
    uint32_t *mark;  // by block
    uint32_t marks_used;
};

static bool is_inside(const struct search *search, const struct flow_edge *edge)
{
    const struct loop_nest *nest = search->nest;
    const struct basic_block *blocks = nest->flow.blocks.items;
    return edge->to != search->header && blocks[edge->from].is_live && blocks[edge->to].is_live &&
           nest->loop_of[edge->from] == search->loop && nest->loop_of[edge->to] == search->loop;
}

static void add_in_postorder(struct search *search, uint32_t root, block_list *order)
{
    const struct control_flow *flow = &search->nest->flow;
    struct visit {
        uint32_t block;
        uint32_t edge;
    };
    ARRAY(struct visit) path = {0};
    search->mark[root] = search->marks_used;
    *array_push(&path) = (struct visit){root, flow->blocks.items[root].first_out};
    while (path.count) {
        struct visit *top = &path.items[path.count - 1];
        const struct flow_edge *edge = control_flow_edge(flow, top->edge);
        if (!edge) {
            *array_push(order) = path.items[--path.count].block;
            continue;
        }
        top->edge = edge->next_out;
        if (is_inside(search, edge) && search->mark[edge->to] != search->marks_used) {
            search->mark[edge->to] = search->marks_used;
            *array_push(&path) = (struct visit){edge->to, flow->blocks.items[edge->to].first_out};
        }
    }
    array_deinit(&path);
}

// Puts the blocks in reverse postorder, starting from `first`.
static void order_blocks(struct search *search, uint32_t first, block_list *blocks)
{
    block_list order = {0};
    search->marks_used++;
    if (search->nest->flow.blocks.items[first].is_live)
        add_in_postorder(search, first, &order);
    array_for_each (block, blocks)
        if (search->mark[*block] != search->marks_used)
            add_in_postorder(search, *block, &order);
    for (size_t i = 0; i < order.count; i++)
        blocks->items[order.count - 1 - i] = order.items[i];
    array_deinit(&order);
}

// Of the blocks whose mark is still `unclaimed`, those that lead to `root`. Empty if they form no
// cycle. This is the second pass of Kosaraju's algorithm.
static block_list claim_component(struct search *search, uint32_t root, uint32_t unclaimed)
{
    block_list members = {0};
    bool is_cycle = false;
    search->mark[root] = ++search->marks_used;
    *array_push(&members) = root;
    for (size_t done = 0; done < members.count; done++) {
        uint32_t block = members.items[done];
        for_each_edge_into (edge, &search->nest->flow, block) {
            if (!is_inside(search, edge))
                continue;
            is_cycle |= edge->from == root;
            if (search->mark[edge->from] == unclaimed) {
                search->mark[edge->from] = search->marks_used;
                *array_push(&members) = edge->from;
            }
        }
    }
    if (!is_cycle)
        array_deinit(&members);
    return members;
}

// The block that is entered most often; without counts, the one that the search reached first.
static uint32_t choose_header(const struct loop_nest *nest, uint32_t loop)
{
    const block_list *blocks = &nest->loops.items[loop].blocks;
    uint32_t header = blocks->items[0];
    uint64_t most = 0;
    array_for_each (block, blocks) {
        uint64_t entries = nest->flow.blocks.items[*block].executions;
        for_each_edge_into (edge, &nest->flow, *block)
            entries -= nest->loop_of[edge->from] == loop ? MIN_OF(edge->count, entries) : 0;
        if (entries > most) {
            most = entries;
            header = *block;
        }
    }
    return header;
}

// `blocks` belong to the search's loop, and are given back in order.
static void find_loops(struct search *search, uint32_t first, block_list *blocks, int depth)
{
    struct loop_nest *nest = search->nest;
    order_blocks(search, first, blocks);
    uint32_t parent = search->loop, parent_header = search->header, unclaimed = search->marks_used;
    for (size_t i = 0; i < blocks->count && depth < DEEPEST_NEST; i++) {
        if (search->mark[blocks->items[i]] != unclaimed)
            continue;
        search->loop = parent;
        search->header = parent_header;
        block_list members = claim_component(search, blocks->items[i], unclaimed);
        if (!members.count)
            continue;
        uint32_t loop = (uint32_t)nest->loops.count;
        *array_push(&nest->loops) = (struct compiled_loop){.parent = parent, .blocks = members};
        array_for_each (block, &members)
            nest->loop_of[*block] = loop;
        search->loop = loop;
        search->header = nest->loops.items[loop].header = choose_header(nest, loop);
        find_loops(search, search->header, &members, depth + 1);
        nest->loops.items[loop].last_inside = (uint32_t)nest->loops.count - 1;
    }
}

void loop_nest_init(struct loop_nest *nest, struct function_use *function)
{
    *nest = (struct loop_nest){0};
    control_flow_init(&nest->flow, function);
    size_t count = nest->flow.blocks.count;
    nest->loop_of = memory_zeroed(count + 1, sizeof *nest->loop_of);
    for (uint32_t block = 0; block < count; block++) {
        nest->loop_of[block] = NO_INDEX;
        if (nest->flow.blocks.items[block].is_live)
            *array_push(&nest->order) = block;
    }
    CLEANUP_FREE uint32_t *marks = memory_zeroed(count + 1, sizeof *marks);
    struct search search = {nest, NO_INDEX, NO_INDEX, marks, 0};
    if (nest->order.count)
        find_loops(&search, nest->flow.entry, &nest->order, 0);
}

void loop_nest_deinit(struct loop_nest *nest)
{
    array_for_each (loop, &nest->loops)
        array_deinit(&loop->blocks);
    array_deinit(&nest->loops);
    array_deinit(&nest->order);
    free(nest->loop_of);
    control_flow_deinit(&nest->flow);
}

static void renumber(uint32_t *index, uint32_t removed, uint32_t in_its_place)
{
    if (*index != NO_INDEX && *index >= removed)
        *index = *index == removed ? in_its_place : *index - 1;
}

void loop_nest_dissolve(struct loop_nest *nest, uint32_t loop)
{
    struct compiled_loop *loops = nest->loops.items;
    uint32_t parent = loops[loop].parent;
    array_deinit(&loops[loop].blocks);
    memmove(&loops[loop], &loops[loop + 1], (--nest->loops.count - loop) * sizeof *loops);
    array_for_each (other, &nest->loops) {
        renumber(&other->parent, loop, parent);
        renumber(&other->last_inside, loop, loop - 1);
    }
    for (size_t block = 0; block < nest->flow.blocks.count; block++)
        renumber(&nest->loop_of[block], loop, parent);
}

// Code that never ran is in no loop, though it may be the rare branch of a loop's body.
static bool leads_back(const struct loop_nest *nest, uint32_t loop, uint32_t block, int *budget)
{
    if (nest->flow.blocks.items[block].is_live || --*budget < 0)
        return loop_nest_holds(nest, loop, block);
    for_each_edge_out_of (edge, &nest->flow, block)
        if (leads_back(nest, loop, edge->to, budget))
            return true;
    return false;
}

bool loop_nest_is_exit(const struct loop_nest *nest, uint32_t loop, const struct flow_edge *edge)
{
    int budget = LONGEST_DETOUR;
    return !leads_back(nest, loop, edge->to, &budget);
}
