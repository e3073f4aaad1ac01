// The files of one run, each opened once however many processes map it.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "symbols/module.h"

struct container;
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

// The same for a process in a container, whose files are sought there first. The call above finds
// such a module again.
struct module *symbolizer_module_in(struct symbolizer *symbolizer, struct container *container,
                                    const char *path, const uint8_t *build_id, size_t build_id_size,
                                    uint64_t mapped_ns);

// Remembers the container of the image that began at that time, in which its scripts are.
void symbolizer_add_image(struct symbolizer *symbolizer, uint64_t start_ns,
                          struct container *container);
struct container *symbolizer_container_of(const struct symbolizer *symbolizer, uint64_t start_ns);

// Every module that has been given out, by number; NULL past the last.
struct module *symbolizer_known_module(const struct symbolizer *symbolizer, size_t number);
// Why busy-waiting cannot be told from work, or NULL.
const char *symbolizer_problem(const struct symbolizer *symbolizer);
