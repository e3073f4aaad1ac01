// Finds, links and unlinks fragments. The caller holds the process lock.
#pragma once

#include "exact/code/fragment.h"

// Translates it if it is new.
struct fragment *fragments_get(uint32_t from, struct position position);
void fragments_link(struct exit *exit, struct fragment *fragment);
// Where an indirect branch to `target` should start its search.
uint64_t fragments_first_landing(uint64_t target);

// Makes the fragments that start in `run` unreachable until they are asked for again.
void fragments_suspend(struct run *run);
// Likewise for good. Their memory stays, since a thread may still be in it.
void fragments_discard(struct run *run);
