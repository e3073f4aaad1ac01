// Holds a node's trace until its profile is written. The file lies beside that profile, since the
// job's folder is in memory; a link in the folder leads a recovery to it.
#pragma once

#include "base/map.h"
#include "collect/job_folder.h"
#include "ledger/reader/reader.h"
#include "ledger/trace.h"

// The bytes of a chunk follow it.
struct spool_entry {
    uint64_t ledger; // the key of its name
    uint64_t chunk;  // its number in the stream
    uint32_t stream;
    int32_t tid;
    uint32_t in_nanoseconds;
    uint32_t size;
};

struct spool {
    int fd;
    bool is_recovered;
    bool is_full;
    uint64_t size;
    struct trace_setup *setup;
    struct spool_entry *entry; // room for one, with its chunk
};

// Asks the job's processes for a trace, if it is to have one. Call it before they start.
void spool_announce(const struct job_folder *folder, const struct job *job);

// NULL if the job is not traced.
struct spool *spool_open(const struct job_folder *folder, bool is_recovery);
void spool_close(struct spool *spool);

// Takes the full chunks of a ledger that was just refreshed and, the `last` time, the others too.
void spool_drain(struct spool *spool, const char *name, const struct ledger_reader *reader,
                 bool last);

// Cuts the trace short if the disk has no room for the profile's copy of it.
void spool_make_room(struct spool *spool);
// Reads the entry at `*offset` into spool->entry, with its bytes if asked, and moves past it.
bool spool_next(struct spool *spool, uint64_t *offset, bool with_bytes);
