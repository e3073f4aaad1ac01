// Who sent how much to whom.
#pragma once

#include "profile/reader.h"

// The bytes of a get flow from its target to its caller.
struct traffic {
    unsigned from;
    unsigned to;
    uint64_t operations;
    uint64_t bytes;
};

typedef ARRAY(struct traffic) traffic_list;

// One for each pair of ranks that has any, by sender and then by receiver. The caller deinits it.
traffic_list traffic_between_ranks(const struct profile *profile);

// At most `most`, by bytes. The caller deinits it.
traffic_list traffic_largest(const traffic_list *traffic, size_t most);

// The bytes between blocks of ranks, in at most `most_blocks` rows and columns.
struct matrix {
    size_t ranks_per_block;
    size_t blocks;
    double *bytes; // row by row; NAN where there was no operation. The caller frees it.
    double most_bytes;
};

struct matrix matrix_of(const traffic_list *traffic, size_t rank_count, size_t most_blocks);
