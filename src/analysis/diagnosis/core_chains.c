// A carried dependency is a strongly connected component of the graph in which each instruction
// points to those that it waits for. Its speed is the longest path through its steps in the trace,
// over the iterations.
#include <math.h>

#include "analysis/diagnosis/core_state.h"
#include "base/cleanup.h"
#include "base/macros.h"

#define NEGLIGIBLE_CYCLES 0.05

struct edge {
    int32_t from;
    int32_t to;
};

// Tarjan's algorithm, with a stack of its own for the calls.
struct vertex {
    size_t next_edge;
    int32_t order; // from 1
    int32_t lowest;
    int32_t caller;
    int32_t below;     // on the stack of open vertices
    int32_t component; // its root, plus 1
};

struct graph {
    ARRAY(struct edge) edges;
    struct vertex *vertices;
    int32_t visited;
    int32_t top;
};

static int compare_edges(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;
    return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

static int32_t enter(struct graph *graph, int32_t number, int32_t caller)
{
    struct vertex *vertex = &graph->vertices[number];
    vertex->order = vertex->lowest = ++graph->visited;
    vertex->caller = caller;
    vertex->below = graph->top;
    return graph->top = number;
}

static int32_t leave(struct graph *graph, int32_t number)
{
    struct vertex *vertex = &graph->vertices[number];
    while (vertex->lowest == vertex->order && !vertex->component) {
        graph->vertices[graph->top].component = number + 1;
        graph->top = graph->vertices[graph->top].below;
    }
    if (vertex->caller != NO_INDEX) {
        struct vertex *caller = &graph->vertices[vertex->caller];
        caller->lowest = MIN_OF(caller->lowest, vertex->lowest);
    }
    return vertex->caller;
}

static void search(struct graph *graph, int32_t root)
{
    for (int32_t number = enter(graph, root, NO_INDEX); number != NO_INDEX;) {
        struct vertex *vertex = &graph->vertices[number];
        if (vertex->next_edge >= graph->edges.count ||
            graph->edges.items[vertex->next_edge].from != number) {
            number = leave(graph, number);
            continue;
        }
        int32_t next = graph->edges.items[vertex->next_edge++].to;
        if (!graph->vertices[next].order)
            number = enter(graph, next, number);
        else if (!graph->vertices[next].component)
            vertex->lowest = MIN_OF(vertex->lowest, graph->vertices[next].order);
    }
}

// An instruction may write only a part of a register, whose rest is left over from an earlier
// iteration. The core waits for that, but the program's logic does not.
static bool is_leftover(const struct core_state *state, const struct core_step *step,
                        const struct core_input *input)
{
    return state->nodes.items[step->node].flow.merges & FLOW_BIT(input->operand) &&
           state->steady.steps.items[input->step].iteration < step->iteration;
}

// Only components that reach from one iteration into a later one become cycles.
static void find_cycles(struct core_state *state)
{
    const struct core_trace *trace = &state->steady;
    size_t count = state->nodes.count;
    CLEANUP_FREE struct vertex *vertices = memory_zeroed(count, sizeof *vertices);
    struct graph graph = {.vertices = vertices, .top = NO_INDEX};
    array_for_each (step, &trace->steps)
        for (unsigned i = 0; i < step->input_count; i++)
            if (!is_leftover(state, step, &step->inputs[i]))
                *array_push(&graph.edges) =
                    (struct edge){step->node, trace->steps.items[step->inputs[i].step].node};
    array_sort(&graph.edges, compare_edges);
    for (size_t i = graph.edges.count; i-- > 0;)
        vertices[graph.edges.items[i].from].next_edge = i;
    for (int32_t i = 0; i < (int32_t)count; i++)
        if (!vertices[i].order)
            search(&graph, i);
    array_deinit(&graph.edges);

    struct core_node *nodes = state->nodes.items;
    array_for_each (step, &trace->steps) {
        int32_t root = vertices[step->node].component - 1;
        for (unsigned i = 0; i < step->input_count && nodes[root].cycle == NO_INDEX; i++) {
            const struct core_step *source = &trace->steps.items[step->inputs[i].step];
            if (source->iteration == step->iteration ||
                is_leftover(state, step, &step->inputs[i]) ||
                vertices[source->node].component != root + 1)
                continue;
            nodes[root].cycle = (int32_t)state->cycles.count;
            array_push(&state->cycles)->last_step = NO_INDEX;
        }
    }
    for (size_t i = 0; i < count; i++)
        nodes[i].cycle = nodes[vertices[i].component - 1].cycle;
}

// What the steps of one cycle show.
struct evidence {
    bool varies;
    bool chases;
    bool is_irreducible;
    bool has_own;
    bool compares;
    bool divides_by_it;
    bool is_nonlinear; // apart from its divisions
    enum flow_algebra algebra;
};

// `inside` is the number of the step's inputs that come from its own cycle.
static void weigh_form(const struct core_node *node, unsigned inside, struct evidence *evidence)
{
    const struct data_flow *flow = &node->flow;
    enum timed_operation operation = flow->operations[0];
    if (operation == TIMED_ADD || operation == TIMED_MULTIPLY || operation == TIMED_FMA) {
        // An operand that it names twice is one input.
        unsigned operands = (unsigned)__builtin_popcountll(flow->reads & ~FLOW_BIT(FLOW_MEMORY)) +
                            flow->memory.loads;
        bool squares = operation != TIMED_ADD && operands < (operation == TIMED_FMA ? 3U : 2U);
        evidence->is_nonlinear |= inside > 1 || squares;
    } else if (!is_division(operation) || is_integer_division(operation)) {
        evidence->is_nonlinear |= flow->algebra != ALGEBRA_COPY;
    }
}

// As in x / r / r, where one division would do.
static bool repeats_divisor(const struct core_state *state, const struct core_step *step)
{
    for (unsigned i = 0; i < step->input_count; i++) {
        const struct core_step *source = &state->steady.steps.items[step->inputs[i].step];
        if (is_division(state->nodes.items[source->node].flow.operations[0]) &&
            source->divisor == step->divisor)
            return true;
    }
    return false;
}

static void weigh_member(struct core_state *state, const struct core_step *step,
                         struct evidence *evidence, struct core_cycle *cycle)
{
    struct core_node *nodes = state->nodes.items, *node = &nodes[step->node];
    const struct data_flow *flow = &node->flow;
    unsigned inside = 0;
    for (unsigned i = 0; i < step->input_count; i++) {
        const struct core_input *input = &step->inputs[i];
        if (nodes[state->steady.steps.items[input->step].node].cycle != node->cycle)
            continue;
        inside++;
        node->divides_by_own_cycle |= is_division(flow->operations[0]) &&
                                      input->operand == flow->divisor &&
                                      !repeats_divisor(state, step);
        evidence->chases |= input->is_address && flow->memory.loads;
        evidence->is_irreducible |=
            flow->algebra >= ALGEBRA_SUM && !(flow->terms & FLOW_BIT(input->operand));
        if (input->operand == FLOW_MEMORY) {
            cycle->passes_memory = true;
            cycle->passes_stack |= node->is_on_stack;
            evidence->is_irreducible |= node->address == TREND_STEPPING;
        }
    }
    evidence->divides_by_it |= node->divides_by_own_cycle;
    weigh_form(node, inside, evidence);
    evidence->varies |= node->value == TREND_VARYING && !node->is_seldom;
    evidence->has_own |= core_node_is_own(node);
    evidence->compares |= flow->algebra == ALGEBRA_COMPARE;
    cycle->is_floating_point |= flow->is_floating_point;
    evidence->is_irreducible |= flow->algebra == ALGEBRA_NONE;
    if (flow->algebra >= ALGEBRA_SUM) {
        evidence->is_irreducible |= evidence->algebra && evidence->algebra != flow->algebra;
        evidence->is_irreducible |= inside > 1 && flow->width == TIMED_SCALAR;
        evidence->algebra = flow->algebra;
    }
}

// A reduction's partial results are of no use to anything else. They may be copied, or stored to
// one place again and again, and a minimum may be compared, to note where it was found. `copied`
// has for each node the cycle whose values it passes on, plus 1.
static void weigh_users(const struct core_state *state, const struct core_step *step,
                        struct evidence *evidences, int32_t *copied)
{
    const struct core_node *nodes = state->nodes.items, *user = &nodes[step->node];
    bool only_copies = user->flow.algebra == ALGEBRA_COPY &&
                       !(user->flow.memory.stores && user->address == TREND_STEPPING);
    for (unsigned i = 0; i < step->input_count; i++) {
        const struct core_input *input = &step->inputs[i];
        int32_t source = state->steady.steps.items[input->step].node;
        int32_t cycle = copied[source] ? copied[source] - 1 : nodes[source].cycle;
        if (cycle == NO_INDEX || cycle == user->cycle ||
            user->flow.merges & FLOW_BIT(input->operand))
            continue;
        bool is_extreme = evidences[cycle].compares || evidences[cycle].algebra == ALGEBRA_EXTREME;
        if (only_copies && !input->is_address && user->cycle == NO_INDEX)
            copied[step->node] = cycle + 1;
        else if (!is_extreme || user->flow.algebra != ALGEBRA_COMPARE)
            evidences[cycle].is_irreducible = true;
    }
}

static enum chain_nature nature_of(const struct evidence *evidence, const struct core_cycle *cycle)
{
    if (!evidence->varies || !evidence->has_own)
        return CHAIN_NONE;
    if (evidence->chases)
        return CHAIN_POINTER_CHASE;
    if (evidence->is_irreducible || (evidence->compares && evidence->algebra))
        return CHAIN_RECURRENCE;
    if (!evidence->algebra && !evidence->compares)
        return CHAIN_NONE;
    return cycle->passes_memory ? CHAIN_MEMORY : CHAIN_REDUCTION;
}

static void find_natures(struct core_state *state)
{
    const struct core_trace *trace = &state->steady;
    CLEANUP_FREE struct evidence *evidences =
        memory_zeroed(state->cycles.count + 1, sizeof *evidences);
    for (size_t i = trace->from; i < trace->to; i++) {
        int32_t cycle = state->nodes.items[trace->steps.items[i].node].cycle;
        if (cycle != NO_INDEX)
            weigh_member(state, &trace->steps.items[i], &evidences[cycle],
                         &state->cycles.items[cycle]);
    }
    CLEANUP_FREE int32_t *copied = memory_zeroed(state->nodes.count, sizeof *copied);
    for (size_t i = trace->from; i < trace->to; i++)
        weigh_users(state, &trace->steps.items[i], evidences, copied);
    for (size_t i = 0; i < state->cycles.count; i++) {
        struct core_cycle *cycle = &state->cycles.items[i];
        cycle->nature = nature_of(&evidences[i], cycle);
        cycle->is_fractional = evidences[i].divides_by_it && !evidences[i].is_nonlinear;
    }
}

// The longest path within its cycle that ends at a step.
struct path {
    double cycles;
    double own;
    double through_memory; // the part of this step's own cycles
    int32_t before;
};

static void extend_path(struct core_state *state, struct path *paths, size_t number)
{
    const struct core_trace *trace = &state->steady;
    const struct core_step *step = &trace->steps.items[number];
    const struct core_node *node = &state->nodes.items[step->node];
    struct core_cost cost = core_cost_of(node);
    struct path path = {.before = NO_INDEX}, start = path;
    for (unsigned i = 0; i < step->input_count; i++) {
        const struct core_input *input = &step->inputs[i];
        if (state->nodes.items[trace->steps.items[input->step].node].cycle != node->cycle)
            continue;
        bool is_loaded =
            input->operand == FLOW_MEMORY || (input->is_address && node->flow.memory.loads);
        double wait = is_loaded ? core_load_latency(state, step, &cost, !input->is_address) : 0;
        struct core_cost source =
            core_cost_of(&state->nodes.items[core_origin(state, trace, input->step)]);
        double sooner = is_loaded ? 0 : core_shortcut(state->calibration, &source, &cost);
        if (path.before != NO_INDEX && paths[input->step].cycles + wait - sooner < path.cycles)
            continue;
        start = paths[input->step];
        path = (struct path){start.cycles + wait - sooner, .through_memory = wait,
                             .before = input->step};
    }
    path.cycles += core_operation_latency(state->calibration, &cost);
    path.own = start.own + (core_node_is_own(node) ? path.cycles - start.cycles : 0);
    paths[number] = path;
    struct core_cycle *cycle = &state->cycles.items[node->cycle];
    if (cycle->last_step == NO_INDEX || path.cycles >= paths[cycle->last_step].cycles) {
        cycle->last_step = (int32_t)number;
        cycle->cycles = path.own / trace->iterations;
    }
}

static int compare_links(const void *first, const void *second)
{
    const struct chain_link *a = first, *b = second;
    return COMPARE(a->instruction->address, b->instruction->address)
               ?: strcmp(b->operation, a->operation);
}

static void add_link(struct core_chain *chain, struct chain_link link)
{
    if (link.cycles >= NEGLIGIBLE_CYCLES)
        *array_push(&chain->links) = link;
}

static void list_links(const struct core_state *state, const struct path *paths, int32_t last,
                       struct core_chain *chain)
{
    const struct core_trace *trace = &state->steady;
    CLEANUP_FREE double(*sums)[2] = memory_zeroed(state->nodes.count, sizeof *sums);
    // A step that no path was extended to has only zeros, and so leads nowhere earlier.
    for (int32_t i = last; i >= (int32_t)trace->from && paths[i].before < i; i = paths[i].before) {
        double cycles =
            paths[i].cycles - (paths[i].before == NO_INDEX ? 0 : paths[paths[i].before].cycles);
        sums[trace->steps.items[i].node][0] += paths[i].through_memory / trace->iterations;
        sums[trace->steps.items[i].node][1] +=
            (cycles - paths[i].through_memory) / trace->iterations;
    }
    for (size_t i = 0; i < state->nodes.count; i++) {
        const struct core_node *node = &state->nodes.items[i];
        if (!core_node_is_own(node))
            continue;
        bool chases = chain->nature == CHAIN_POINTER_CHASE && node->address == TREND_VARYING;
        add_link(chain, (struct chain_link){node->instruction, chases ? "load" : "store and reload",
                                            sums[i][0]});
        add_link(chain,
                 (struct chain_link){node->instruction,
                                     core_operation_name(node->flow.operations[0]), sums[i][1]});
    }
    array_sort(&chain->links, compare_links);
}

void core_find_chains(struct core_state *state, struct core_chain *chain)
{
    const struct core_trace *trace = &state->steady;
    find_cycles(state);
    find_natures(state);
    CLEANUP_FREE struct path *paths = memory_zeroed(trace->to, sizeof *paths);
    for (size_t i = trace->from; i < trace->to; i++)
        if (state->nodes.items[trace->steps.items[i].node].cycle != NO_INDEX)
            extend_path(state, paths, i);
    const struct core_cycle *slowest = NULL;
    array_for_each (cycle, &state->cycles)
        if (cycle->nature != CHAIN_NONE && (!slowest || cycle->cycles > slowest->cycles))
            slowest = cycle;
    if (!slowest)
        return;
    *chain = (struct core_chain){
        .nature = slowest->nature,
        .cycles = slowest->cycles,
        .is_floating_point = slowest->is_floating_point,
        .passes_memory = slowest->passes_memory,
        .passes_stack = slowest->passes_stack,
        .is_fractional = slowest->is_fractional,
    };
    list_links(state, paths, slowest->last_step, chain);
}
