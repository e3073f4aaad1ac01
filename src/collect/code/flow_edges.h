// Divides a function's instructions into basic blocks, and joins those by edges.
#pragma once

#include "collect/code/control_flow.h"

// `entry` is the instruction at which the function is called.
void flow_edges_build(struct control_flow *flow, uint32_t entry);
