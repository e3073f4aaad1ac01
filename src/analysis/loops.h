// The loops that took a good part of a run, with their counts.
#pragma once

#include "analysis/code.h"

struct hot_loop {
    struct code_row row;
    unsigned vector_bits; // the widest that all CPUs that ran it have; 0 if unknown
    ARRAY(int) ranks;     // that ran it, in order
};

typedef ARRAY(struct hot_loop) hot_loop_list;

hot_loop_list hot_loops_find(struct analysis *analysis);
void hot_loops_deinit(hot_loop_list *loops);
