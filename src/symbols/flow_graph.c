#include "symbols/flow_graph.h"

#include "base/cleanup.h"

// No compiler makes a longer function; a damaged symbol may claim to be one.
#define LONGEST_FUNCTION (UINT64_C(1) << 24)

static void link_nodes(struct flow_graph *graph)
{
    struct flow_node *nodes = graph->nodes.items;
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        const struct step *step = &nodes[i].step;
        if (step->kind != STEP_JUMP && step->kind != STEP_END && i + 1 < graph->nodes.count)
            nodes[i].next[0] = i + 1;
        if (step->kind == STEP_JUMP || step->kind == STEP_BRANCH)
            nodes[i].next[1] = flow_graph_find(graph, step->target);
        if (nodes[i].next[1] != FLOW_NONE) {
            nodes[i].next_source = nodes[nodes[i].next[1]].first_source;
            nodes[nodes[i].next[1]].first_source = i;
        }
    }
}

void flow_graph_init(struct flow_graph *graph, const struct elf_file *file,
                     const struct function *function)
{
    *graph = (struct flow_graph){0};
    size_t size = MIN_OF(function->end - function->start, LONGEST_FUNCTION);
    CLEANUP_FREE uint8_t *code = memory_zeroed(size + 1, 1);
    size = elf_file_read_code(file, function->start, code, size);
    for (size_t at = 0; at < size;) {
        struct step step = machine_code_step(code + at, size - at, function->start + at);
        *array_push(&graph->nodes) = (struct flow_node){
            .step = step,
            .next = {FLOW_NONE, FLOW_NONE},
            .first_source = FLOW_NONE,
            .next_source = FLOW_NONE,
        };
        at += step.length;
    }
    link_nodes(graph);
}

void flow_graph_deinit(struct flow_graph *graph)
{
    array_deinit(&graph->nodes);
}

static int compare_address(const void *key, const void *item)
{
    uint64_t a = *(const uint64_t *)key, b = ((const struct flow_node *)item)->step.address;
    return (a > b) - (a < b);
}

uint32_t flow_graph_find(const struct flow_graph *graph, uint64_t address)
{
    if (!graph->nodes.items)
        return FLOW_NONE;
    const struct flow_node *node =
        bsearch(&address, graph->nodes.items, graph->nodes.count, sizeof *node, compare_address);
    return node ? (uint32_t)(node - graph->nodes.items) : FLOW_NONE;
}

struct search {
    const struct flow_node *nodes;
    uint32_t *distances;
    uint32_t *queue;
    size_t queued;
};

static void reach(struct search *search, uint32_t node, uint32_t distance)
{
    if (node == FLOW_NONE || search->distances[node] != FLOW_NONE)
        return;
    search->distances[node] = distance;
    search->queue[search->queued++] = node;
}

static void reach_successors(struct search *search, uint32_t node)
{
    reach(search, search->nodes[node].next[0], search->distances[node] + 1);
    reach(search, search->nodes[node].next[1], search->distances[node] + 1);
}

static void reach_predecessors(struct search *search, uint32_t node)
{
    if (node > 0 && search->nodes[node - 1].next[0] == node)
        reach(search, node - 1, search->distances[node] + 1);
    for (uint32_t source = search->nodes[node].first_source; source != FLOW_NONE;
         source = search->nodes[source].next_source)
        reach(search, source, search->distances[node] + 1);
}

static uint32_t *distances(const struct flow_graph *graph, uint32_t origin,
                           void (*reach_neighbours)(struct search *, uint32_t))
{
    size_t count = graph->nodes.count;
    CLEANUP_FREE uint32_t *queue = memory_resize(NULL, count, sizeof *queue);
    struct search search = {graph->nodes.items, memory_resize(NULL, count, sizeof *queue), queue,
                            0};
    for (size_t i = 0; i < count; i++)
        search.distances[i] = FLOW_NONE;
    reach(&search, origin, 0);
    for (size_t done = 0; done < search.queued; done++)
        reach_neighbours(&search, queue[done]);
    return search.distances;
}

uint32_t *flow_graph_distances_from(const struct flow_graph *graph, uint32_t origin)
{
    return distances(graph, origin, reach_successors);
}

uint32_t *flow_graph_distances_to(const struct flow_graph *graph, uint32_t origin)
{
    return distances(graph, origin, reach_predecessors);
}
