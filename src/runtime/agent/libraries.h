// Keeps the ledger's list of modules: at the start, around dlclose, and at exit. In between, the
// collector finds new libraries by itself.
#pragma once

#include <stdbool.h>

void libraries_record(void);
// Another thread may have held the loader's lock at the fork, and then holds it for good.
void libraries_after_fork(bool had_other_threads);
