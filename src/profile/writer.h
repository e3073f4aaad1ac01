// Writes a profile. Adding never fails: the writer keeps its first error and profile_writer_finish
// returns it. The writer copies all that it is given.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/error.h"
#include "profile/placement.h"
#include "profile/rows.h"

struct profile_writer;

// Starts a hidden file beside `path`, so a folder that cannot be written fails here.
MUST_USE struct error *profile_writer_create(const char *path, struct profile_writer **writer);
// Gives the file its name, in place of any that has it, and destroys the writer. After an error
// nothing is left behind.
MUST_USE struct error *profile_writer_finish(struct profile_writer *writer);
// Removes the unfinished file and destroys the writer, which may be NULL.
void profile_writer_discard(struct profile_writer *writer);

// The run

// Call it once, at any time.
void profile_set_run(struct profile_writer *writer, const struct profile_run *run);
// For example ("system", "kernel", "6.1.0") or ("environment", "OMP_NUM_THREADS", "4").
void profile_add_setting(struct profile_writer *writer, profile_id host, const char *section,
                         const char *name, const char *value);
void profile_add_catalog_file(struct profile_writer *writer, const char *path, const char *text);

// With no process, the note is about the run.
void profile_add_note(struct profile_writer *writer, profile_id process,
                      enum profile_note_kind kind, const char *message, const char *remedy);

// Who ran

profile_id profile_add_host(struct profile_writer *writer, const struct profile_host *host);
profile_id profile_add_process(struct profile_writer *writer,
                               const struct profile_process *process);
profile_id profile_add_thread(struct profile_writer *writer, const struct profile_thread *thread);

// Counts. Store each once, in the narrowest scope that it is known for: readers sum threads into
// processes and processes into the run, and mark a sum that lacks a process as partial. A value of
// a wider scope wins over the sum, and its reason serves all inside it that have nothing.

void profile_add_count(struct profile_writer *writer, struct profile_scope scope,
                       const struct profile_count *count);
// The same for a time, which takes the place of the count's value.
void profile_add_seconds(struct profile_writer *writer, struct profile_scope scope,
                         const struct profile_count *count, double seconds);
// The reason is a clause ("this machine has no PMU"), and so is the remedy ("run with ...").
void profile_add_absence(struct profile_writer *writer, struct profile_scope scope,
                         const char *quantity, const char *reason, const char *remedy);
// The whole resource-usage block, with what Linux never fills in as absent.
void profile_add_usage(struct profile_writer *writer, struct profile_scope scope,
                       const struct rusage *usage);

// Code. These give the same id for the same arguments, at the cost of a hash look-up.

// `build_id` is hexadecimal.
profile_id profile_intern_module(struct profile_writer *writer, const char *path,
                                 const char *build_id);
profile_id profile_intern_file(struct profile_writer *writer, const char *path);
profile_id profile_intern_function(struct profile_writer *writer,
                                   const struct profile_function *function);
profile_id profile_intern_location(struct profile_writer *writer,
                                   const struct profile_location *location);
// One stack frame under `parent`, or a root. `address` is the module's own, as for loops; it is
// needed only in the innermost frame, to find the loop that the time went to.
profile_id profile_intern_context(struct profile_writer *writer, profile_id parent,
                                  profile_id location, uint64_t address);

void profile_set_file_text(struct profile_writer *writer, profile_id file, const void *text,
                           size_t size);

// Measurements of code. Rows with the same keys add up. Counts of 0 are skipped.

// `process` may be 0 for a sum over processes. The count is exact unless it is `sampled`.
void profile_add_location_count(struct profile_writer *writer, profile_id location,
                                profile_id process, const char *quantity, uint64_t value,
                                bool sampled);

profile_id profile_add_loop(struct profile_writer *writer, const struct profile_loop *loop);
// Exact counts of the instructions for which this is the smallest loop around them.
void profile_add_loop_count(struct profile_writer *writer, profile_id loop, const char *quantity,
                            uint64_t value);

// Self time: that in which `context` was the innermost frame.
void profile_add_time(struct profile_writer *writer, const struct profile_time *time);
void profile_add_lost_samples(struct profile_writer *writer, profile_id process, uint64_t count);

// Operations of parallel runtimes. Rows with the same keys add up.

// `members` are ranks in the communicator's order, as in "0-511,1024".
profile_id profile_intern_communicator(struct profile_writer *writer, const char *members);
profile_id profile_intern_site(struct profile_writer *writer, const struct profile_site *site);
void profile_add_site_time(struct profile_writer *writer, const struct profile_site_time *time);
void profile_add_transfer(struct profile_writer *writer, const struct profile_transfer *transfer);

// Over time

profile_id profile_intern_series(struct profile_writer *writer,
                                 const struct profile_series *series);
void profile_add_point(struct profile_writer *writer, const struct profile_point *point);
