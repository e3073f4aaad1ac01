// NAME.fathom.parts/JOB, where the nodes of a job leave their profiles for one of them to merge.
//
// It relies only on what NFS and Lustre do atomically: rename and mkdir. Each collector has a stem
// there. STEM.running is touched while it lives, STEM.checkpoint.fathom is its run so far, and
// STEM.N.fathom its finished part, of N ranks.
#pragma once

#include "base/error.h"
#include "collect/job.h"
#include "profile/merge.h"

#define PARTS_SUFFIX ".parts"
// The stem of the run around the launcher.
#define PARTS_LEAD "launcher"
// Begins the names of rewritten copies of a launcher's files.
#define PARTS_COMMANDS "commands-"

enum {
    PARTS_HEARTBEAT_SECONDS = 3,
    PARTS_SILENCE_SECONDS = 10, // after which a collector counts as dead
};

char *parts_folder_of(const char *output, const char *job);
// The reverse: the output whose parts are in a job's `folder`.
char *parts_output_of(const char *folder);
char *parts_checkpoint_path(const char *stem);
char *parts_finished_path(const char *stem, size_t ranks);

// Makes the folder, and the one around it.
MUST_USE struct error *parts_create_folder(const char *folder);
// Shows that the collector with this stem runs. It makes the folder if need be.
MUST_USE struct error *parts_enter(const char *stem);
// Keeps showing it for as long as this process lives, however busy it is.
void parts_start_heartbeat(const char *stem);
// Removes all but its finished part.
void parts_leave(const char *stem);

struct parts {
    text_list files; // each collector's part, or else its checkpoint; by rank, the lead's first
    bool has_lead;
    size_t finished;  // parts
    size_t ranks;     // in those
    bool are_running; // some collectors
};

// False if there is no such folder.
bool parts_list(struct parts *parts, const char *folder);
void parts_deinit(struct parts *parts);
struct profile_merge parts_as_merge(const struct parts *parts);
// When the last of the files was written; 0 if there is none.
int64_t parts_newest_time_ns(const struct parts *parts);
// Whether every collector of ranks that still runs has written a checkpoint since then.
bool parts_all_saved_since(const char *folder, int64_t time_ns);
// The paths of what NAME.fathom.parts holds.
void parts_list_jobs(const char *outer, text_list *folders);

// True for just one caller, until it resigns or removes the folder.
bool parts_elect(const char *folder);
void parts_resign(const char *folder);
// Where an earlier merge of fewer parts went, or NULL.
char *parts_recall_output(const char *folder);
void parts_remember_output(const char *folder, const char *path);

void parts_remove_if_empty(const char *folder);
void parts_remove(const char *folder);
