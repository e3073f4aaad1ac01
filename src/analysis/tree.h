// The call tree: calling contexts merged by function, with inlined calls as calls.
#pragma once

#include "analysis/subject.h"

struct call_node {
    size_t parent; // its index; meaningless at depth 0
    size_t depth;
    profile_id function; // 0: time that no stack was seen for
    bool inlined;
    struct times self;
    struct times total;
};

// Callers come before their callees, and the call with the most CPU time first.
typedef ARRAY(struct call_node) call_tree;

// Of one thread, or of all if `thread` is 0. The caller deinits the array.
call_tree call_tree_build(const struct profile *profile, profile_id thread);

const char *call_node_name(const struct call_node *node, const struct profile *profile);
