// What a run was asked to do, where it ran and how it ended: all that its ledgers do not say.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/array.h"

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

// It owns its texts, of which only `program` cannot be NULL.
struct job {
    text_list command;
    char *program; // as found on the PATH
    char *output;  // the file that was to hold the profile
    char *event_set;
    char *events;
    ARRAY(struct user_file) catalog_files;
    enum counters_choice counters;
    int32_t pid;
    uint64_t sample_period_ns;
    int64_t started_unix;
    uint64_t start_ns;
    struct run_context context;
    struct outcome outcome;
};

void job_deinit(struct job *job);
void text_list_deinit(text_list *list);

// "auto", "hardware", "exact" or "off".
const char *counters_choice_name(enum counters_choice choice);
bool counters_choice_parse(const char *name, enum counters_choice *choice);
// From a rate in Hz, as the user gives it.
bool sample_period_parse(const char *rate, uint64_t *period_ns);
