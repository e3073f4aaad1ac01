#include "analysis/parallel/operation_tree.h"

#include "base/cleanup.h"
#include "base/map.h"

// Node 0 is above all others, and a child's index is greater than its parent's.
struct builder {
    const struct profile *profile;
    const struct parallel *parallel;
    operation_tree nodes;
    struct map functions;   // nodes by parent and function
    struct map operations;  // by parent and site
    struct map first_nodes; // by function
    size_t *path_nodes;     // by path; an operation's has the node of its caller
};

static size_t add_node(struct builder *builder, struct operation_node node)
{
    node.depth = node.parent ? builder->nodes.items[node.parent].depth + 1 : 0;
    node.sums = NO_CALLS;
    *array_push(&builder->nodes) = node;
    return builder->nodes.count - 1;
}

static size_t function_node(struct builder *builder, size_t parent, profile_id function)
{
    uint64_t *node = map_insert(&builder->functions, parent << 32 | (uint64_t)function, NULL);
    if (!*node) {
        const char *name = builder->profile->functions.items[function].name;
        *node = add_node(builder, (struct operation_node){.parent = parent,
                                                          .name = name ?: "[unknown callers]",
                                                          .function = function});
        uint64_t *first = map_insert(&builder->first_nodes, (uint64_t)function, NULL);
        *first = *first ?: *node;
    }
    return *node;
}

static size_t site_node(struct builder *builder, size_t parent, const struct site *site)
{
    size_t number = (size_t)(site - builder->parallel->sites.items);
    uint64_t *node = map_insert(&builder->operations, parent << 32 | number, NULL);
    if (!*node)
        *node = add_node(builder, (struct operation_node){
                                      .parent = parent, .name = site->operation, .site = site});
    return *node;
}

static void add_function(struct builder *builder, size_t index)
{
    const struct path *path = &builder->parallel->paths.all.items[index];
    size_t parent = builder->path_nodes[path->parent];
    // The stack of a hired thread starts at its work. That goes where the first thread did the
    // same.
    const uint64_t *known =
        parent ? NULL : map_find(&builder->first_nodes, (uint64_t)path->function);
    if (path->site)
        builder->path_nodes[index] = parent;
    else
        builder->path_nodes[index] =
            known ? *known : function_node(builder, parent, path->function);
}

static void add_functions(struct builder *builder)
{
    const struct paths *paths = &builder->parallel->paths;
    for (size_t i = 1; i < paths->all.count; i++) {
        const struct path *path = &paths->all.items[i];
        const char *name = builder->profile->functions.items[path->function].name ?: "";
        if (builder->path_nodes[path->parent] || strcmp(name, "main") == 0)
            add_function(builder, i);
    }
    for (size_t i = 1; i < paths->all.count; i++)
        if (!builder->path_nodes[i])
            add_function(builder, i);
}

static size_t caller_of(struct builder *builder, const struct site *site, profile_id context)
{
    size_t innermost = builder->path_nodes[builder->parallel->paths.places[context].path];
    // The site is further out if the user's wrappers were skipped.
    for (size_t node = innermost; node; node = builder->nodes.items[node].parent)
        if (builder->nodes.items[node].function == site->function)
            return node;
    if (innermost)
        return innermost;
    const uint64_t *known = map_find(&builder->first_nodes, (uint64_t)site->function);
    if (known)
        return *known;
    size_t unknown = function_node(builder, 0, 0);
    return site->function ? function_node(builder, unknown, site->function) : unknown;
}

static void add_operations(struct builder *builder)
{
    array_for_each (site, &builder->parallel->sites) {
        if (site->traits & (CLASS_STARTUP | CLASS_SPAN))
            continue;
        array_for_each (row, &site->rows) {
            size_t index = site_node(builder, caller_of(builder, site, (*row)->context), site);
            struct operation_node *node = &builder->nodes.items[index];
            call_sums_add(&node->sums, call_sums_of_row(*row));
            spread_add(&node->spread, &builder->parallel->team, (*row)->thread, (*row)->total_ns);
        }
    }
}

static void add_computation(struct builder *builder)
{
    const struct parallel *parallel = builder->parallel;
    size_t idle = add_node(builder, (struct operation_node){.name = "idle"});
    size_t unsampled = add_node(builder, (struct operation_node){.name = NOT_SAMPLED});
    struct operation_node *nodes = builder->nodes.items;
    for (size_t i = 0; i < parallel->team.workers.count; i++) {
        const struct worker *worker = &parallel->team.workers.items[i];
        if (!worker->operates)
            continue;
        uint64_t rest_ns = worker->computation_ns;
        array_for_each (effort, &parallel->paths.efforts[i]) {
            spread_add_worker(&nodes[builder->path_nodes[effort->path]].spread, i,
                              effort->computation_ns);
            rest_ns -= effort->computation_ns;
        }
        spread_add_worker(&nodes[unsampled].spread, i, rest_ns);
        spread_add_worker(&nodes[idle].spread, i, worker->idle_ns);
    }
}

static void add_up(operation_tree *nodes)
{
    array_for_each (node, nodes)
        node->self_ns = spread_sum(&node->spread);
    for (struct operation_node *node = nodes->items + nodes->count; --node > nodes->items;) {
        spread_settle(&node->spread);
        node->total_ns = spread_sum(&node->spread);
        array_for_each (share, &node->spread)
            *array_push(&nodes->items[node->parent].spread) = *share;
    }
}

static int compare_siblings(const void *first, const void *second, void *context)
{
    const struct operation_node *nodes = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return COMPARE(nodes[a].parent, nodes[b].parent)
               ?: COMPARE(nodes[b].total_ns, nodes[a].total_ns) ?: COMPARE(a, b);
}

// Moves the nodes over, less those that hold neither time nor an operation.
static operation_tree in_reading_order(operation_tree *nodes)
{
    CLEANUP_FREE size_t *sizes = memory_zeroed(nodes->count, sizeof *sizes);
    CLEANUP_FREE size_t *places = memory_zeroed(nodes->count, sizeof *places);
    CLEANUP_FREE size_t *next_free = memory_zeroed(nodes->count, sizeof *next_free);
    CLEANUP_FREE size_t *order = memory_zeroed(nodes->count, sizeof *order);
    size_t count = 0;
    for (size_t i = nodes->count - 1; i > 0; i--) {
        if (sizes[i] || nodes->items[i].total_ns || nodes->items[i].site) {
            sizes[nodes->items[i].parent] += ++sizes[i];
            order[count++] = i;
        }
    }
    qsort_r(order, count, sizeof *order, compare_siblings, nodes->items);
    operation_tree tree = {memory_zeroed(count + 1, sizeof *tree.items), count, count + 1};
    for (size_t i = 0; i < count; i++) {
        struct operation_node *node = &nodes->items[order[i]];
        size_t place = places[order[i]] = next_free[node->parent];
        next_free[node->parent] += sizes[order[i]];
        next_free[order[i]] = place + 1;
        tree.items[place] = *node;
        tree.items[place].parent = places[node->parent];
        node->spread = (share_list){0};
    }
    return tree;
}

operation_tree operation_tree_build(const struct profile *profile, const struct parallel *parallel)
{
    if (!parallel->sites.count)
        return (operation_tree){0};
    CLEANUP_FREE size_t *path_nodes = memory_zeroed(parallel->paths.all.count, sizeof(size_t));
    struct builder builder = {.profile = profile, .parallel = parallel, .path_nodes = path_nodes};
    array_push(&builder.nodes);
    add_functions(&builder);
    add_operations(&builder);
    add_computation(&builder);
    add_up(&builder.nodes);
    operation_tree tree = in_reading_order(&builder.nodes);
    operation_tree_deinit(&builder.nodes);
    map_deinit(&builder.functions);
    map_deinit(&builder.operations);
    map_deinit(&builder.first_nodes);
    return tree;
}

void operation_tree_deinit(operation_tree *tree)
{
    array_for_each (node, tree)
        array_deinit(&node->spread);
    array_deinit(tree);
}
