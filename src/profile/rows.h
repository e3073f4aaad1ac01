// The rows of a profile, as they are written and read. Rows are named by ids, which start at 1. An
// id, a time or a text that is 0 or NULL is unknown. See schema.sql for the meanings.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef int64_t profile_id;

struct profile_run {
    char *const *command; // ends with NULL
    const char *job;
    int ranks; // that the job had; 0 if unknown
    int64_t started_unix;
    uint64_t start_ns;
    uint64_t wall_ns;
    int exit_status; // 128 + signal after a signal; negative if unknown
    int signal;
    bool complete;
    const char *counters; // the source that was used: "exact", "hardware" or "off"
    const char *event_set;
    const char *events; // as given to -e
    uint64_t sample_period_ns;
};

enum profile_note_kind {
    PROFILE_NOTE_NATIVE,   // why the process has no exact counts, or only some: "it is set-uid"
    PROFILE_NOTE_SLOWDOWN, // what slowed it, in a few words: "translation", "sampling at 100 Hz"
    PROFILE_NOTE_PARTIAL,  // why its measurements are incomplete
    PROFILE_NOTE_DAEMON,   // it was still running when the run ended
    PROFILE_NOTE_WARNING,  // anything else that the summary should say
};

struct profile_host {
    const char *name;
    const char *cpu;
    unsigned cpus;
    unsigned vector_bits;    // of its widest floating-point vectors: 128, 256 (AVX) or 512
    int64_t booted_unix_ns;  // only written
    int64_t clock_offset_ns; // only read
};

struct profile_process {
    profile_id host;
    int pid;
    int parent_pid;
    bool has_rank;
    int rank;
    const char *program;
    bool translated; // for any part of its life
    uint64_t start_ns;
    uint64_t end_ns;
    int exit_status; // negative if unknown
    bool complete;
    uint64_t init_end_ns;       // when its parallel runtime had started,
    uint64_t finalize_start_ns; // and when it began to stop
};

struct profile_thread {
    profile_id process;
    int tid;
    const char *name;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t cpu_ns;
};

struct profile_scope {
    profile_id host;
    profile_id process; // 0: all of the run on this host
    profile_id thread;  // 0: the whole process
    profile_id region;  // 0: the whole thread
};

struct profile_count {
    const char *quantity;
    uint64_t value;
    const char *source; // "exact", "hardware", "kernel" or "sampled"
    bool estimate;      // scaled up after multiplexing, or resting on an assumption
    bool partial;       // covers only part of the scope
};

struct profile_function {
    profile_id module;
    const char *name; // demangled; never NULL
    profile_id file;
    unsigned line;
};

struct profile_location {
    profile_id function; // the innermost one, if code was inlined
    profile_id file;
    unsigned line;
    profile_id inlined_at; // the location of the call that was inlined
    bool spinning;         // a parallel runtime's busy wait, or code that runs on behalf of one
};

struct profile_loop {
    profile_id location; // the line to show for it
    uint64_t start_address;
    uint64_t end_address; // just past its last instruction
    uint64_t iterations;
};

struct profile_time {
    profile_id thread;
    profile_id context; // 0: time of the thread that no stack was seen for
    uint64_t samples;
    uint64_t cpu_ns;
    uint64_t off_cpu_ns;
    uint64_t preempted_ns; // the part of off_cpu_ns that it was ready to run
};

struct profile_site {
    const char *operation; // "MPI_Allreduce"; those of OpenMP start with "omp"
    const char *class;     // "collective"; docs/load-balance.md lists them
    profile_id location;   // of the call
};

struct profile_site_time {
    profile_id site;
    profile_id thread;
    profile_id context;
    profile_id communicator;
    uint64_t calls;
    uint64_t sent_bytes;
    uint64_t received_bytes;
    uint64_t total_ns;
    uint64_t min_ns; // of one call; both are unknown if max_ns is 0
    uint64_t max_ns;
};

// Sends, puts and gets, as the process that started them saw them.
struct profile_transfer {
    profile_id process;
    int peer_rank;
    profile_id site;
    uint64_t operations;
    uint64_t bytes;
};

// One quantity of a host over time, or of one function or device there.
struct profile_series {
    profile_id host;
    profile_id function;
    const char *device;
    const char *quantity;
    const char *source;
};

// What a series gained between two instants.
struct profile_point {
    profile_id series;
    uint64_t start_ns;
    uint64_t end_ns;
    double value;
};

enum {
    PROFILE_NOTE_KIND_COUNT = PROFILE_NOTE_WARNING + 1
};

const char *profile_note_kind_name(enum profile_note_kind kind);
