// What a launcher's environment tells a process about its place in a parallel job.
#pragma once

#include <sys/types.h>

#include "catalog/launchers.h"

struct rank {
    int number;     // negative: no launcher started this process
    int size;       // of the job; 0 if unknown
    int local_size; // ranks on this node; 0 if unknown
    char job[64];   // the same for all ranks of one launch, and fit for a file's name
};

// `pid` is the process that the launcher started, or one below it.
struct rank rank_from_environment(const struct launchers *launchers, pid_t pid);
// This process's number, or -1. It loads the catalog, and manages without if that fails.
int rank_own_number(void);
