// A hot path is counted like any other code, as superblocks that fall one into the next. They are
// copies of the parts of ordinary superblocks that it runs through, and each transfer on the path
// becomes a followed one. The last copy falls into the ordinary superblock at which the path ends.
// So the path needs one counter at its start, and one for each way of leaving it early.
#pragma once

#include "exact/code/hot_paths.h"

// Copies the way from the hot edge to the transfer `last`, and gives the first superblock. NULL if
// the way is empty, or its code has gone. The caller holds the process lock.
struct superblock *path_copy(struct hot_path *path, const struct recorded_transfer *last);
