#include "analysis/tree.h"

#include "analysis/own_frames.h"
#include "base/cleanup.h"
#include "base/map.h"

// Node 0 is above the outermost frames, and a child's index is greater than its parent's.
struct builder {
    call_tree nodes;
    struct map children; // by parent and function
};

static size_t child_of(struct builder *builder, size_t parent, const struct profile_location *frame)
{
    uint64_t key = (uint64_t)parent << 32 | (uint64_t)frame->function;
    uint64_t *index = map_insert(&builder->children, key, NULL);
    if (!*index) {
        *index = builder->nodes.count;
        size_t depth = parent ? builder->nodes.items[parent].depth + 1 : 0;
        *array_push(&builder->nodes) = (struct call_node){
            .parent = parent, .depth = depth, .function = frame->function, .inlined = true};
    }
    builder->nodes.items[*index].inlined &= frame->inlined_at != 0;
    return *index;
}

static void add_stack(struct builder *builder, const struct profile *profile,
                      const location_list *stack, struct times times)
{
    size_t node = 0;
    for (size_t i = stack->count; i-- > 0;) {
        node = child_of(builder, node, &profile->locations.items[stack->items[i]]);
        times_add(&builder->nodes.items[node].total, times);
    }
    times_add(&builder->nodes.items[node].self, times);
}

static int compare_totals(const void *first, const void *second, void *context)
{
    const struct call_node *nodes = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    const struct times *of_a = &nodes[a].total, *of_b = &nodes[b].total;
    int by_time =
        COMPARE(of_b->cpu_ns, of_a->cpu_ns) ?: COMPARE(of_b->off_cpu_ns, of_a->off_cpu_ns);
    return COMPARE(nodes[a].depth, nodes[b].depth) ?: by_time ?: COMPARE(a, b);
}

// Lays the nodes out without recursion, since a stack may be of any depth: level by level, each
// node takes the next free stretch under its parent, as long as its own subtree.
static call_tree in_reading_order(const call_tree *nodes)
{
    CLEANUP_FREE size_t *sizes = memory_zeroed(nodes->count, sizeof *sizes);
    CLEANUP_FREE size_t *order = memory_zeroed(nodes->count, sizeof *order);
    CLEANUP_FREE size_t *places = memory_zeroed(nodes->count, sizeof *places);
    CLEANUP_FREE size_t *next_free = memory_zeroed(nodes->count, sizeof *next_free);
    size_t count = nodes->count - 1;
    for (size_t i = count; i > 0; i--) {
        sizes[nodes->items[i].parent] += ++sizes[i];
        order[i - 1] = i;
    }
    qsort_r(order, count, sizeof *order, compare_totals, nodes->items);

    call_tree tree = {memory_zeroed(nodes->count, sizeof *tree.items), count, nodes->count};
    for (size_t i = 0; i < count; i++) {
        struct call_node node = nodes->items[order[i]];
        size_t place = places[order[i]] = next_free[node.parent];
        next_free[node.parent] += sizes[order[i]];
        next_free[order[i]] = place + 1;
        node.parent = places[node.parent];
        tree.items[place] = node;
    }
    return tree;
}

static size_t first_time_of(const struct profile *profile, profile_id thread)
{
    size_t low = 0, high = profile->times.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (profile->times.items[middle].thread < thread)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

call_tree call_tree_build(const struct profile *profile, profile_id thread)
{
    struct builder builder = {0};
    array_push(&builder.nodes);
    location_list stack = {0};
    CLEANUP(own_frames_deinit) struct own_frames own;
    own_frames_init(&own, profile);
    size_t end = thread ? first_time_of(profile, thread + 1) : profile->times.count;
    for (size_t i = first_time_of(profile, thread); i < end; i++) {
        const struct profile_context_time *time = &profile->times.items[i];
        stack_of_context(profile, time->context, &stack);
        own_frames_drop(&own, &stack);
        if (stack.count == 0)
            array_push(&stack);
        add_stack(&builder, profile, &stack, times_of_row(profile, time));
    }
    call_tree tree = in_reading_order(&builder.nodes);
    array_deinit(&stack);
    array_deinit(&builder.nodes);
    map_deinit(&builder.children);
    return tree;
}

const char *call_node_name(const struct call_node *node, const struct profile *profile)
{
    return node->function ? profile->functions.items[node->function].name : "[no stack]";
}
