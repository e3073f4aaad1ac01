#include "collect/code/loops.h"

#include "base/cleanup.h"
#include "collect/code/locations.h"
#include "symbols/flow_graph.h"
#include "symbols/module_parts.h"

// A profile knows a loop as one range of addresses, and loops nest or lie apart. Compilers give a
// loop several backward branches and move its rare blocks far away, so the busiest branches decide.

enum {
    // A division on a few lanes can take as long as a thousand fused FLOPs.
    SHARE_WORTH_LOOPS = 10000, // one part in this many of the run's FLOPs
    SHARE_TO_EXTEND = 10, // of a loop's iterations, for a branch to add its blocks to that loop
    MOST_BRANCHES = 256,  // in one function; each costs a search of it
};

struct loop {
    uint32_t first; // nodes
    uint32_t last;
    uint64_t iterations;
};

struct body {
    const struct function *function;
    uint64_t flops;
    ARRAY(const struct counted_instruction *) entries;
};

struct nest {
    struct module *module;
    const struct body *body;
    struct flow_graph graph;
    uint64_t *executions; // by node
    ARRAY(struct loop) loops;
};

static uint32_t node_of(const struct nest *nest, const struct counted_instruction *entry)
{
    return flow_graph_find(&nest->graph, module_address(nest->module, entry->offset));
}

static int busiest_first(const void *a, const void *b)
{
    const struct loop *x = a, *y = b;
    if (x->iterations != y->iterations)
        return x->iterations < y->iterations ? 1 : -1;
    return (x->last > y->last) - (x->last < y->last);
}

// Widens a backward branch to the shortest ways round through it. False if there are none.
static bool close_cycle(const struct flow_graph *graph, struct loop *loop)
{
    CLEANUP_FREE uint32_t *from = flow_graph_distances_from(graph, loop->first);
    uint32_t length = from[loop->last];
    if (length == FLOW_NONE)
        return false;
    CLEANUP_FREE uint32_t *to = flow_graph_distances_to(graph, loop->last);
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        if ((uint64_t)from[i] + to[i] == length) {
            loop->first = MIN_OF(loop->first, i);
            loop->last = MAX_OF(loop->last, i);
        }
    }
    return true;
}

static bool are_entangled(const struct loop *a, const struct loop *b)
{
    bool apart = a->last < b->first || b->last < a->first;
    bool nested =
        (a->first < b->first && a->last >= b->last) || (b->first < a->first && b->last >= a->last);
    return !apart && !nested;
}

static void add_loop(struct nest *nest, struct loop loop)
{
    array_for_each (known, &nest->loops)
        if (are_entangled(known, &loop) && loop.iterations < known->iterations / SHARE_TO_EXTEND)
            return;
    for (size_t i = 0; i < nest->loops.count; i++) {
        struct loop known = nest->loops.items[i];
        if (!are_entangled(&known, &loop))
            continue;
        nest->loops.items[i] = nest->loops.items[--nest->loops.count];
        loop = (struct loop){MIN_OF(loop.first, known.first), MAX_OF(loop.last, known.last),
                             MAX_OF(loop.iterations, known.iterations)};
        i = SIZE_MAX; // the wider loop may meet those already passed
    }
    *array_push(&nest->loops) = loop;
}

static void find_loops(struct nest *nest)
{
    ARRAY(struct loop) branches = {0};
    for (uint32_t i = 0; i < nest->graph.nodes.count; i++) {
        struct flow_node *node = &nest->graph.nodes.items[i];
        node->blocked = !nest->executions[i];
        uint32_t target = node->next[1];
        if (target <= i && nest->executions[i] && nest->executions[target])
            *array_push(&branches) =
                (struct loop){target, i, MIN_OF(nest->executions[i], nest->executions[target])};
    }
    array_sort(&branches, busiest_first);
    for (size_t i = 0; i < branches.count && i < MOST_BRANCHES; i++)
        if (close_cycle(&nest->graph, &branches.items[i]))
            add_loop(nest, branches.items[i]);
    array_deinit(&branches);
}

static const struct loop *smallest_loop_around(const struct nest *nest, uint32_t node)
{
    const struct loop *smallest = NULL;
    array_for_each (loop, &nest->loops)
        if (node >= loop->first && node <= loop->last &&
            (!smallest || loop->last - loop->first < smallest->last - smallest->first))
            smallest = loop;
    return smallest;
}

struct loop_sum {
    struct exact_counts counts;
    struct map flops_by_place;
    const struct code_place *busiest_place;
    uint64_t most_flops;
};

static void add_to_sum(struct loop_sum *sum, struct module *module,
                       const struct counted_instruction *entry)
{
    counted_instruction_add_to(entry, &sum->counts);
    uint64_t flops = counted_instruction_flops(entry);
    // A loop with no FLOPs is written too, or its time would go to the loop around it.
    if (!flops && sum->busiest_place)
        return;
    const struct code_place *place = module_place(module, entry->offset);
    uint64_t *of_place = map_insert(&sum->flops_by_place, place->number, NULL);
    *of_place += flops;
    if (*of_place > sum->most_flops || !sum->busiest_place) {
        sum->most_flops = *of_place;
        sum->busiest_place = place;
    }
}

static void write_loop(const struct nest *nest, const struct loop *loop, const struct loop_sum *sum,
                       struct profile_writer *writer)
{
    const struct step *last = &nest->graph.nodes.items[loop->last].step;
    struct profile_loop row = {
        .location = location_of_place(writer, nest->module, sum->busiest_place, false),
        .start_address = nest->graph.nodes.items[loop->first].step.address,
        .end_address = last->address + last->length,
        .iterations = loop->iterations,
    };
    profile_id id = profile_add_loop(writer, &row);
    for (enum exact_quantity quantity = 0; quantity < EXACT_QUANTITY_COUNT; quantity++)
        profile_add_loop_count(writer, id, 0,
                               &(struct profile_count){.quantity = exact_quantity_name(quantity),
                                                       .value = sum->counts.of[quantity],
                                                       .source = "exact"});
}

static void write_loops(const struct nest *nest, struct profile_writer *writer)
{
    CLEANUP_FREE struct loop_sum *sums = memory_zeroed(nest->loops.count + 1, sizeof *sums);
    array_for_each (entry, &nest->body->entries) {
        const struct loop *loop = smallest_loop_around(nest, node_of(nest, *entry));
        if (loop)
            add_to_sum(&sums[loop - nest->loops.items], nest->module, *entry);
    }
    for (size_t i = 0; i < nest->loops.count; i++) {
        if (sums[i].busiest_place)
            write_loop(nest, &nest->loops.items[i], &sums[i], writer);
        map_deinit(&sums[i].flops_by_place);
    }
}

static void write_body(struct module *module, const struct body *body,
                       struct profile_writer *writer)
{
    struct nest nest = {.module = module, .body = body};
    flow_graph_init(&nest.graph, module->file, body->function);
    nest.executions = memory_zeroed(nest.graph.nodes.count + 1, sizeof *nest.executions);
    array_for_each (entry, &body->entries) {
        uint32_t node = node_of(&nest, *entry);
        if (node != FLOW_NONE)
            nest.executions[node] += (*entry)->executions;
    }
    find_loops(&nest);
    write_loops(&nest, writer);
    array_deinit(&nest.loops);
    free(nest.executions);
    flow_graph_deinit(&nest.graph);
}

void loops_write(const struct module_counts *executed, uint64_t superblock_flops,
                 struct profile_writer *writer)
{
    ARRAY(struct body) bodies = {0}; // by function number
    array_for_each (entry, &executed->entries) {
        uint64_t flops = counted_instruction_flops(entry);
        const struct function *function =
            flops ? module_function(executed->module, entry->offset) : NULL;
        if (!function || !function->end)
            continue;
        while (bodies.count <= function->number)
            array_push(&bodies);
        bodies.items[function->number].function = function;
        bodies.items[function->number].flops += flops;
    }
    for (size_t i = 0; bodies.count && i < executed->entries.count; i++) {
        const struct function *function =
            module_function(executed->module, executed->entries.items[i].offset);
        if (function->end && function->number < bodies.count &&
            bodies.items[function->number].flops > superblock_flops / SHARE_WORTH_LOOPS)
            *array_push(&bodies.items[function->number].entries) = &executed->entries.items[i];
    }
    array_for_each (body, &bodies) {
        if (body->entries.count)
            write_body(executed->module, body, writer);
        array_deinit(&body->entries);
    }
    array_deinit(&bodies);
}
