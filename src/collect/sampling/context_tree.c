// A context is a PC and the context of its caller, and is found by that pair in one map. A stack is
// entered from its outermost frame inwards. When it comes back to a PC, and nothing since then is
// new to it, it is cut back to that PC. So recursion of any depth makes only a few contexts.
#include "collect/sampling/context_tree.h"

void context_tree_init(struct context_tree *tree)
{
    *tree = (struct context_tree){0};
    array_push(&tree->all);
}

void context_tree_deinit(struct context_tree *tree)
{
    array_deinit(&tree->all);
    map_deinit(&tree->numbers);
    array_deinit(&tree->path);
}

static bool occurs(const uint32_t *pcs, size_t count, uint32_t pc)
{
    for (size_t i = 0; i < count; i++) {
        if (pcs[i] == pc)
            return true;
    }
    return false;
}

static void extend_path(pc_list *path, uint32_t pc)
{
    size_t kept = path->count; // up to and with the PC's last occurrence
    while (kept && path->items[kept - 1] != pc)
        kept--;
    bool repeats = kept > 0;
    for (size_t i = kept; repeats && i < path->count; i++)
        repeats = occurs(path->items, kept, path->items[i]);
    if (repeats)
        path->count = kept;
    else
        *array_push(path) = pc;
}

uint32_t context_tree_intern(struct context_tree *tree, const pc_list *pcs)
{
    tree->path.count = 0;
    for (size_t i = pcs->count; i-- > 0;)
        extend_path(&tree->path, pcs->items[i]);
    uint32_t context = CONTEXT_NONE;
    array_for_each (pc, &tree->path) {
        bool added;
        uint64_t *number = map_insert(&tree->numbers, (uint64_t)context << 32 | *pc, &added);
        if (added) {
            *number = tree->all.count;
            *array_push(&tree->all) = (struct context){.parent = context, .pc = *pc};
        }
        context = (uint32_t)*number;
    }
    return context;
}
