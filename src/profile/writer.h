// Writes a profile. Adding never fails: the writer keeps its first error and profile_writer_finish
// returns it. The writer copies all that it is given.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/error.h"
#include "profile/rows.h"

struct profile_writer;

// Starts a hidden file beside `path`, so a folder that cannot be written fails here.
MUST_USE struct error *profile_writer_create(const char *path, struct profile_writer **writer);
// Gives the file its name, in place of any that has it, and destroys the writer. After an error
// nothing is left behind.
MUST_USE struct error *profile_writer_finish(struct profile_writer *writer);
// Removes the unfinished file and destroys the writer, which may be NULL.
void profile_writer_discard(struct profile_writer *writer);

// Any row of any table, which gives its id. The functions below are the same with types.
profile_id profile_add_row(struct profile_writer *writer, enum profile_table table,
                           const void *row);
// Gives the same id for the same key, at the cost of a hash look-up.
profile_id profile_intern_row(struct profile_writer *writer, enum profile_table table,
                              const void *row);
// A place where the caller can keep a row's id, under a key of its own that is cheaper to work out
// than the row. It holds 0 at first, and moves at the next call for the same table.
uint64_t *profile_remembered_id(struct profile_writer *writer, enum profile_table table,
                                uint64_t key);

struct profile_count {
    const char *quantity;
    uint64_t value;
    const char *source; // "exact", "hardware", "kernel", "sampled" or "simulated"
    bool estimate;      // scaled up after multiplexing, or resting on an assumption
    bool partial;       // covers only part of the scope
    bool keeps_zero;    // in a table of COUNTS, since no row would mean that it is not known
    float error_bound;  // how far an estimate may be from the truth; 0 if that is not known
};

// A row of a table of COUNTS, unless it is 0. `process` may be 0 for a sum over processes. Rows
// with the same keys add up.
void profile_add_code_count(struct profile_writer *writer, enum profile_table table,
                            profile_id owner, profile_id process,
                            const struct profile_count *count);

// profile_add_NAME or profile_intern_NAME, for each table of tables.def.
#define WRITER(name, verb) PROFILE_WRITER_##verb(name)
#define PROFILE_WRITER_custom(name)
#define PROFILE_WRITER_add(name) PROFILE_ROW_WRITER(name, add)
#define PROFILE_WRITER_intern(name) PROFILE_ROW_WRITER(name, intern)
#define PROFILE_ROW_WRITER(name, verb)                                                 \
    static inline profile_id profile_##verb##_##name(struct profile_writer *writer,    \
                                                     const struct profile_##name *row) \
    {                                                                                  \
        return profile_##verb##_row(writer, PROFILE_TABLE_##name, row);                \
    }
#define PROFILE_WRITER_text(name)                                                              \
    static inline profile_id profile_intern_##name(struct profile_writer *writer,              \
                                                   const char *text)                           \
    {                                                                                          \
        return profile_intern_row(writer, PROFILE_TABLE_##name, &(struct profile_text){text}); \
    }
#define PROFILE_WRITER_count(name)                                                               \
    static inline void profile_add_##name(struct profile_writer *writer, profile_id owner,       \
                                          profile_id process, const struct profile_count *count) \
    {                                                                                            \
        profile_add_code_count(writer, PROFILE_TABLE_##name, owner, process, count);             \
    }
#include "profile/tables.def"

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

// Code and samples

// `build_id` is hexadecimal.
profile_id profile_intern_module(struct profile_writer *writer, const char *path,
                                 const char *build_id);
profile_id profile_intern_file(struct profile_writer *writer, const char *path);
// One stack frame under `parent`, or a root. `address` is the module's own, as for loops; it is
// needed only in the innermost frame, to find the loop that the time went to.
profile_id profile_intern_context(struct profile_writer *writer, profile_id parent,
                                  profile_id location, uint64_t address);

// The first text of a file is kept.
void profile_set_file_text(struct profile_writer *writer, profile_id file, const void *text,
                           size_t size);

void profile_add_lost_samples(struct profile_writer *writer, profile_id process, uint64_t count);
