// Tells which process is each local rank's rank.
#pragma once

#include "collect/process.h"

// A launcher may start a script that starts the real program. Of a local rank's processes, the rank
// is the one that a parallel runtime has named so, and else the one that used the most CPU time.
void ranks_assign(process_list *processes, const struct job *job);
