// The tree table: the program's own functions, with the operations that they call below them.
//
// An operation's time and callers are measured. Samples divide the rest among the functions.
#pragma once

#include "analysis/parallel/parallel.h"

struct operation_node {
    size_t parent; // its index; meaningless at depth 0
    size_t depth;
    const char *name;
    profile_id function;     // 0 for an operation, and for time that belongs to no function
    const struct site *site; // NULL if it is no operation
    struct call_sums sums;   // of the site's calls that came this way
    uint64_t self_ns;
    uint64_t total_ns;
    share_list spread; // of the total
};

// Callers come before their callees, and the longest call first. Start-up and spans are left out,
// so the totals at depth 0 add up to all the workers' time.
typedef ARRAY(struct operation_node) operation_tree;

operation_tree operation_tree_build(const struct profile *profile, const struct parallel *parallel);
void operation_tree_deinit(operation_tree *tree);
