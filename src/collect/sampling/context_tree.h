// The calling contexts of a run, numbered. All threads share them.
#pragma once

#include "symbols/unwind/unwind.h"

enum {
    CONTEXT_NONE // the parent of every root
};

struct context {
    uint32_t parent; // a lower number
    uint32_t pc;
};

struct context_tree {
    ARRAY(struct context) all;
    struct map numbers;
    pc_list path;
};

void context_tree_init(struct context_tree *tree);
void context_tree_deinit(struct context_tree *tree);

// `pcs` start with the innermost. A level of recursion that brings no new PC is left out, so
// that the tree stays small; each caller is still a true one, and no function is dropped.
uint32_t context_tree_intern(struct context_tree *tree, const pc_list *pcs);
