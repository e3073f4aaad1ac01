// What a run was asked to do, where it ran and how it ended: all that its ledgers do not say.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/array.h"
#include "base/source_files.h"
#include "collect/simulation/request.h"
#include "collect/trace/request.h"

enum counters_choice {
    COUNTERS_AUTO, // only as a request
    COUNTERS_HARDWARE,
    COUNTERS_EXACT,
    COUNTERS_OFF,
};

enum {
    HIGHEST_SAMPLE_RATE = 10000
};

typedef ARRAY(char *) text_list;

struct setting {
    char *section;
    char *name;
    char *value;
};

// One of the user's own files of sets and metrics.
struct user_file {
    char *path;
    char *text;
};

struct run_context {
    char *host;
    char *cpu;
    unsigned cpus;
    unsigned vector_bits;
    ARRAY(struct setting) settings;
};

struct outcome {
    uint64_t end_ns; // 0: the end was not seen
    int32_t wait_status;
    int32_t has_usage;
    int32_t status_unknown; // the program is no child of ours, or has only asked for a report
    struct rusage usage;
};

// The program of one rank, which a `fathom run` of its own has started.
struct local_rank {
    int32_t pid;
    int32_t rank;
    uint64_t start_ns;
    int32_t is_in_totals; // the usage and counts of the job's program include its own
    struct outcome outcome;
};

enum job_role {
    JOB_ALONE,    // it has a program, which may start launchers
    JOB_LAUNCHER, // its program is a launcher, and is not measured
    JOB_NODE,     // it has only local ranks: a node's ranks, in a job with no run around it
    JOB_OUTPOST,  // the same, for a run around the launcher on another node
};

// It owns its texts, of which only `program` cannot be NULL.
struct job {
    text_list command;
    char *program; // as found on the PATH
    char *output;  // the file that was to hold the profile
    char *event_set;
    char *events;
    struct source_choice sources;
    text_list wrappers; // the patterns of --wrapper
    ARRAY(struct user_file) catalog_files;
    enum counters_choice counters;
    int32_t pid;
    uint64_t sample_period_ns;
    bool region_cpu_time; // whatever it costs
    bool is_repeatable;
    struct trace_request trace;
    struct simulation_request simulation;
    int64_t started_unix;
    uint64_t start_ns;
    struct run_context context;
    struct outcome outcome;

    enum job_role role;
    char *id;      // the same on all nodes
    char *address; // at which ranks reach the collector
    char *parts;   // the folder in which nodes leave their parts, should there be several
    char *part;    // the stem of this node's files there; NULL while it needs none
    int32_t ranks; // on all nodes; 0 if unknown
    ARRAY(struct local_rank) local_ranks;
    bool is_batch;    // a batch system has started it
    bool shares_host; // with the run around the launcher, which has its own collector
    bool is_excerpt;  // of the process `pid` alone, so the counters' totals do not apply
};

static inline bool job_has_program(const struct job *job)
{
    return job->role == JOB_ALONE || job->role == JOB_LAUNCHER;
}

// How the process ended, if it is the job's program or a local rank and its end was seen; else
// NULL.
const struct outcome *job_outcome_of(const struct job *job, int32_t pid);

void job_deinit(struct job *job);
void text_list_deinit(text_list *list);

// "auto", "hardware", "exact" or "off".
const char *counters_choice_name(enum counters_choice choice);
bool counters_choice_parse(const char *name, enum counters_choice *choice);
// From a rate in Hz, as the user gives it.
bool sample_period_parse(const char *rate, uint64_t *period_ns);
