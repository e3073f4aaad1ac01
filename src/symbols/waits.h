// Finds the busy-waiting in one module. Runtimes are shipped stripped, so their waits are known by
// their shape: a short loop around a `pause`, or around a call of something that polls.
#pragma once

#include "catalog/wait_rules.h"
#include "symbols/functions.h"
#include "symbols/module.h"

struct waits;

// The arguments must outlive the result.
struct waits *waits_create(struct wait_rules *rules, const char *module_name,
                           const struct elf_file *file, struct functions *functions);
void waits_destroy(struct waits *waits);

// `function` is the one that holds `address`.
enum code_activity waits_activity(struct waits *waits, const struct function *function,
                                  uint64_t address);
bool waits_is_runtime(struct waits *waits, const struct function *function);
