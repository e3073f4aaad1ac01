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

static bool occurs(const uint32_t *sites, size_t count, uint32_t site)
{
    for (size_t i = 0; i < count; i++) {
        if (sites[i] == site)
            return true;
    }
    return false;
}

static void extend_path(site_list *path, uint32_t site)
{
    size_t kept = path->count; // up to and with the site's last occurrence
    while (kept && path->items[kept - 1] != site)
        kept--;
    bool repeats = kept > 0;
    for (size_t i = kept; repeats && i < path->count; i++)
        repeats = occurs(path->items, kept, path->items[i]);
    if (repeats)
        path->count = kept;
    else
        *array_push(path) = site;
}

uint32_t context_tree_intern(struct context_tree *tree, const site_list *sites)
{
    tree->path.count = 0;
    for (size_t i = sites->count; i-- > 0;)
        extend_path(&tree->path, sites->items[i]);
    uint32_t context = CONTEXT_NONE;
    array_for_each (site, &tree->path) {
        bool added;
        uint64_t *number = map_insert(&tree->numbers, (uint64_t)context << 32 | *site, &added);
        if (added) {
            *number = tree->all.count;
            *array_push(&tree->all) = (struct context){.parent = context, .site = *site};
        }
        context = (uint32_t)*number;
    }
    return context;
}
