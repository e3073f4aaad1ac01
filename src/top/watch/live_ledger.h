// Reads the ledger of a process that `fathom run` is measuring, and never writes to it.
#pragma once

#include "cpython/own_line.h"
#include "top/watch/code_files.h"

struct live_ledger;

// The process's ledger among its mappings, or NULL.
const struct mapping *live_ledger_find(const struct mappings *mappings, pid_t pid);

// Takes the first reading. Returns why it cannot, or NULL.
const char *live_ledger_open(const struct mapping *mapping, pid_t pid, struct live_ledger **result);
void live_ledger_close(struct live_ledger *ledger);

// False once the program has ended or started another.
bool live_ledger_is_live(const struct live_ledger *ledger);
// If so, it has exact counts, and the PMU and the kernel's samples would see the translator.
bool live_ledger_is_translated(const struct live_ledger *ledger);

// Takes the next reading. Without one, the next rows say that nothing has happened.
void live_ledger_advance(struct live_ledger *ledger, bool process_ran);
// Sets the row's region and exact counts, once it has its times, and adds the addresses that were
// sampled between the last two readings. False if the row now says why it has nothing.
bool live_ledger_fill(struct live_ledger *ledger, struct task_row *row, address_list *addresses,
                      struct arena *texts);

const struct python_interpreter *live_ledger_python(const struct live_ledger *ledger);
// That of the thread's last sample. False if it had none.
bool live_ledger_script_line(const struct live_ledger *ledger, pid_t tid, struct python_line *line);
