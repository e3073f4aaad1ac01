// The files of one run, each opened once however many processes map it.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "symbols/module.h"

struct symbolizer;

struct symbolizer *symbolizer_create(void);
void symbolizer_destroy(struct symbolizer *symbolizer);

// The module that a ledger describes; `path` may be "[vdso]" or "[generated]". Never NULL, and the
// same for every mapping of one file. It belongs to the symbolizer. The file is opened at the first
// call and stays open, so call early: a build may replace it while the job runs. Without a build
// id, a file that changed after `mapped_ns` counts as replaced.
struct module *symbolizer_module(struct symbolizer *symbolizer, const char *path,
                                 const uint8_t *build_id, size_t build_id_size, uint64_t mapped_ns);

// Call this before asking about the code of a process that has ended, whose files others are now
// free to overwrite.
void symbolizer_check_files(struct symbolizer *symbolizer);

// Every module that has been given out, by number; NULL past the last.
struct module *symbolizer_known_module(const struct symbolizer *symbolizer, size_t number);
// Why busy-waiting cannot be told from work, or NULL.
const char *symbolizer_problem(const struct symbolizer *symbolizer);
