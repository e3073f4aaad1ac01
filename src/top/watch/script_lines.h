// The line of its Python script that a thread is at.
#pragma once

#include "cpython/remote.h"
#include "top/watch/live_ledger.h"

// What is known of one process's interpreter. `{0}` is nothing yet.
struct watched_script {
    struct python_interpreter python;
    uint64_t mappings_round; // of the mappings in which it was last looked for
};

// Sets the row's `script`, if the process has Python. `ledger` may be NULL.
void script_lines_fill(struct watched_script *script, const struct mappings *mappings,
                       const struct live_ledger *ledger, struct task_row *row, struct arena *texts);
