// Gives time on and off the CPU to the user's function that asked for it.
#pragma once

#include "analysis/analysis.h"

struct wall_share {
    profile_id function; // 0 if the time is nobody's own
    uint64_t ns;
    uint64_t unpreempted_ns; // the part that a busy machine does not lengthen
};

typedef ARRAY(struct wall_share) wall_share_list;

// One for each of the profile's rows of time. The caller deinits the list.
wall_share_list wall_shares(struct analysis *analysis);
