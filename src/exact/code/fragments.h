// Finds, links and unlinks fragments. The caller holds the process lock.
#pragma once

#include "exact/code/fragment.h"

// Translates it if it is new.
struct fragment *fragments_get(enum variant variant, uint32_t from, struct position position);
// A new fragment for what follows a loop's `branch`, which counts `iterations` of it.
struct fragment *fragments_after_loop(struct position branch, uint32_t loop_start,
                                      uint16_t iterations);
void fragments_link(struct exit *exit, struct fragment *fragment);

// Makes the fragment unreachable until it is linked or enabled again.
void fragments_unlink(struct fragment *fragment);
// The same for the fragments that start in `superblock`.
void fragments_suspend(struct superblock *superblock);
// The same for good, for those of one variant.
void fragments_drop(struct superblock *superblock, enum variant variant);
// Makes indirect branches to `position` go through a new translation.
void fragments_retire_landings(struct position position);
