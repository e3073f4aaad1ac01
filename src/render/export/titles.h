// What processes and threads are called in exports and timelines. The caller frees each result.
#pragma once

#include "profile/reader.h"

// "rank 3", or "solver (pid 4711)" outside a parallel job.
char *process_title(const struct profile *profile, profile_id process);
// "main thread", or "thread 4712".
char *thread_title(const struct profile *profile, profile_id thread);
// "solver.c:12", or NULL if the file is unknown.
char *line_title(const struct profile *profile, profile_id file, unsigned line);
