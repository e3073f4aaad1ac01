// The private folder that holds one job's ledgers and journal. It is locked while fathom uses it.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "collect/job.h"

#define JOB_JOURNAL_NAME "journal"
// It may be a link to a file elsewhere, whose name has this prefix, and which goes with the folder.
#define JOB_TRACE_NAME "trace"
#define JOB_TRACE_PREFIX ".fathom-trace-"
// Empty files that tell a later run what it may do with the folder (sweep.h).
#define JOB_IS_BATCH "batch"
#define JOB_IS_SAVED "saved"         // in a checkpoint
#define JOB_IS_DELIVERED "delivered" // as a finished part

struct job_folder {
    char *path; // absolute; NULL if there is no folder
    int fd;
};

// $FATHOM_LEDGER_DIR, or /dev/shm.
const char *job_folder_root(void);

MUST_USE struct error *job_folder_create(struct job_folder *folder);
// Takes over a folder that was left behind. It fails if the folder is in use.
MUST_USE struct error *job_folder_adopt(struct job_folder *folder, const char *path);
void job_folder_deinit(struct job_folder *folder);

// Deletes the folder and all its files. Processes that still run keep their ledgers' mappings.
void job_folder_remove(const struct job_folder *folder);

// For the flags above.
void job_folder_set(const struct job_folder *folder, const char *flag);
bool job_folder_has(const char *path, const char *flag);

// The collector leaves word of when it last looked at the ledgers, on the monotonic clock. A
// process that sleeps writes nothing, so after a kill only this tells how long it has lived.
void job_folder_set_last_look(const struct job_folder *folder, uint64_t time_ns);
// Gives 0 if there was none.
uint64_t job_folder_last_look(const struct job_folder *folder);

// The names in the folder that end in `suffix`.
void job_folder_list(const struct job_folder *folder, const char *suffix, text_list *names);
// The paths of this user's job folders that hold something and are not in use. Those that have
// long been empty are removed. With a `filter`, it touches only the folders that pass it.
MUST_USE struct error *job_folder_find_abandoned(bool (*filter)(const char *path),
                                                 text_list *paths);
