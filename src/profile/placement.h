// Where processes and threads ran, and what they took of the machine. See schema.sql.
#pragma once

#include "profile/rows.h"

struct profile_process_placement {
    profile_id process;
    bool partial; // it did not exit, so its figures are those of the last look at it
    uint64_t peak_bytes;
    bool has_io;
    uint64_t read_bytes;
    uint64_t written_bytes;
    uint64_t storage_read_bytes;
    uint64_t storage_written_bytes;
    const char *cpu_nodes;
    const char *memory_nodes;
    uint64_t located_bytes; // 0: the machine has one memory node, or the pages were not looked at
    uint64_t remote_bytes;
};

struct profile_thread_placement {
    profile_id thread;
    const char *binding;
    const char *seen_on;
    int64_t migrations; // negative if unknown
    uint64_t crowded_ns;
};

struct profile_writer;
void profile_add_process_placement(struct profile_writer *writer,
                                   const struct profile_process_placement *placement);
void profile_add_thread_placement(struct profile_writer *writer,
                                  const struct profile_thread_placement *placement);

// For the reader.
struct profile;
struct row;
void read_process_placement(struct profile *profile, struct row *row);
void read_thread_placement(struct profile *profile, struct row *row);
