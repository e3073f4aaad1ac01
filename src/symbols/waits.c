// Rules from data/ give each module and function a role, and only a runtime's code is searched. In
// a function's flow graph, an instruction polls if it is a `pause` or calls something that polls.
// From each one, the distance to every instruction and back is measured. The shortest way round is
// the wait loop, and whatever lies on a way round that is not much longer is taken to belong to it.
#include "symbols/waits.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "symbols/flow_graph.h"
#include "symbols/range_index.h"

enum {
    // A wait loop has several ways round. They are told from the loops outside it by their length.
    DETOUR_FACTOR = 3,
    DETOUR_SLACK = 16,
    // MPICH's waits call a helper that calls the network's poll. Any deeper, and a collective's
    // loop over its messages would pass for a wait.
    POLL_DEPTH = 2,
    LONGEST_BARE_WAIT = 32, // bytes
};

struct verdict {
    bool has_role;
    bool has_loops;
    enum wait_role role;
    struct range_index loops;
};

struct waits {
    struct wait_rules *rules;
    const struct elf_file *file;
    struct functions *functions;
    enum wait_role module_role;
    ARRAY(struct verdict) verdicts; // by function number
    struct map polls;               // by function number and depth
};

struct waits *waits_create(struct wait_rules *rules, const char *module_name,
                           const struct elf_file *file, struct functions *functions)
{
    struct waits *waits = memory_zeroed(1, sizeof *waits);
    *waits = (struct waits){.rules = rules, .file = file, .functions = functions};
    waits->module_role = wait_rules_role(rules, SUBJECT_MODULE, module_name);
    return waits;
}

void waits_destroy(struct waits *waits)
{
    if (!waits)
        return;
    array_for_each (verdict, &waits->verdicts)
        range_index_deinit(&verdict->loops);
    array_deinit(&waits->verdicts);
    map_deinit(&waits->polls);
    free(waits);
}

// The address holds until the next call.
static struct verdict *verdict_of(struct waits *waits, const struct function *function)
{
    while (waits->verdicts.count <= function->number)
        array_push(&waits->verdicts);
    return &waits->verdicts.items[function->number];
}

static enum wait_role role_of_symbol(struct waits *waits, const char *symbol)
{
    return symbol ? wait_rules_role(waits->rules, SUBJECT_FUNCTION, symbol) : ROLE_NONE;
}

static enum wait_role role_of(struct waits *waits, const struct function *function)
{
    struct verdict *verdict = verdict_of(waits, function);
    if (!verdict->has_role) {
        verdict->has_role = true;
        verdict->role = role_of_symbol(waits, function->symbol);
        if (verdict->role == ROLE_NONE)
            verdict->role = waits->module_role;
    }
    return verdict->role;
}

static bool function_polls(struct waits *waits, const struct function *function, unsigned depth);

static bool step_polls(struct waits *waits, const struct function *function,
                       const struct step *step, unsigned depth)
{
    if (step->kind == STEP_PAUSE)
        return true;
    if (step->slot)
        return role_of_symbol(waits, functions_symbol_in_slot(waits->functions, step->slot)) ==
               ROLE_POLLS;
    if (!step->target || (step->target >= function->start && step->target < function->end))
        return false;
    const struct function *callee = functions_find(waits->functions, step->target);
    if (role_of(waits, callee) == ROLE_POLLS)
        return true;
    return depth > 0 && !callee->is_stub && role_of(waits, callee) == ROLE_RUNTIME &&
           function_polls(waits, callee, depth - 1);
}

static bool function_polls(struct waits *waits, const struct function *function, unsigned depth)
{
    uint64_t key = (uint64_t)function->number * POLL_DEPTH + depth;
    const uint64_t *known = map_find(&waits->polls, key);
    if (known)
        return *known;
    CLEANUP(flow_graph_deinit) struct flow_graph graph;
    flow_graph_init(&graph, waits->file, function);
    bool polls = false;
    for (size_t i = 0; i < graph.nodes.count && !polls; i++)
        polls = step_polls(waits, function, &graph.nodes.items[i].step, depth);
    *map_insert(&waits->polls, key, NULL) = polls;
    return polls;
}

static void flag_loop_around(const struct flow_graph *graph, uint32_t poll, bool *waiting)
{
    uint32_t next = graph->nodes.items[poll].next[0];
    if (next == FLOW_NONE)
        return;
    CLEANUP_FREE uint32_t *from = flow_graph_distances_from(graph, next);
    if (from[poll] == FLOW_NONE)
        return;
    CLEANUP_FREE uint32_t *to = flow_graph_distances_to(graph, poll);
    uint64_t longest = (uint64_t)from[poll] * DETOUR_FACTOR + DETOUR_SLACK;
    for (size_t i = 0; i < graph->nodes.count; i++)
        waiting[i] |= (uint64_t)from[i] + to[i] <= longest;
}

// MPICH's start-up barrier has neither a pause nor a poll.
static void flag_bare_wait(const struct waits *waits, const struct flow_graph *graph, uint32_t last,
                           bool *waiting)
{
    const struct flow_node *branch = &graph->nodes.items[last];
    if (branch->step.kind != STEP_BRANCH || branch->next[1] >= last)
        return;
    uint8_t code[LONGEST_BARE_WAIT];
    size_t size = branch->step.address + branch->step.length - branch->step.target;
    if (size > sizeof code ||
        elf_file_read_code(waits->file, branch->step.target, code, size) != size ||
        !machine_code_only_watches(code, size))
        return;
    for (uint32_t i = branch->next[1]; i <= last; i++)
        waiting[i] = true;
}

static struct range_index find_wait_loops(struct waits *waits, const struct function *function)
{
    CLEANUP(flow_graph_deinit) struct flow_graph graph;
    flow_graph_init(&graph, waits->file, function);
    CLEANUP_FREE bool *waiting = memory_zeroed(graph.nodes.count + 1, sizeof *waiting);
    for (uint32_t i = 0; i < graph.nodes.count; i++) {
        if (step_polls(waits, function, &graph.nodes.items[i].step, POLL_DEPTH))
            flag_loop_around(&graph, i, waiting);
        flag_bare_wait(waits, &graph, i, waiting);
    }

    struct range_index loops = {0};
    for (size_t i = 0; i < graph.nodes.count; i++) {
        const struct step *step = &graph.nodes.items[i].step;
        if (waiting[i] || step->kind == STEP_PAUSE)
            range_index_add(&loops, step->address, step->address + step->length, 0);
    }
    range_index_sort(&loops);
    return loops;
}

static bool is_in_wait_loop(struct waits *waits, const struct function *function, uint64_t address)
{
    if (!verdict_of(waits, function)->has_loops) {
        struct range_index loops = find_wait_loops(waits, function);
        verdict_of(waits, function)->loops = loops;
        verdict_of(waits, function)->has_loops = true;
    }
    return range_index_find(&verdict_of(waits, function)->loops, address);
}

enum code_activity waits_activity(struct waits *waits, const struct function *function,
                                  uint64_t address)
{
    enum wait_role role = role_of(waits, function);
    if (role == ROLE_POLLS)
        return CODE_WAITS;
    if (function->is_stub)
        return role == ROLE_WORKS ? CODE_WORKS : CODE_SERVES;
    if ((role == ROLE_RUNTIME || role == ROLE_SPINS) && is_in_wait_loop(waits, function, address))
        return CODE_WAITS;
    return role == ROLE_RUNTIME || role == ROLE_SERVES ? CODE_SERVES : CODE_WORKS;
}

bool waits_is_runtime(struct waits *waits, const struct function *function)
{
    enum wait_role role = role_of(waits, function);
    return role == ROLE_RUNTIME || role == ROLE_POLLS || role == ROLE_SPINS;
}
