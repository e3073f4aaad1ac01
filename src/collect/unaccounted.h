// Compares what the kernel says of the job with the processes that were seen, and names the rest.
#pragma once

#include "collect/process_rows.h"

// `images` are those that `processes` were assembled from. Before the end, it writes nothing.
void unaccounted_write(const struct process_rows *rows, const process_list *processes,
                       const image_list *images);
