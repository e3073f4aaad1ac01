// What `fathom top -o` has gathered, shared by the file that gathers it and the one that writes it.
#pragma once

#include "collect/job.h"
#include "collect/series/series.h"
#include "top/views.h"

struct recorded_task {
    pid_t pid;
    pid_t tid;
    const char *program;
    const char *name;
    uint64_t start_ns;
    uint64_t end_ns;
    struct reading counts[TASK_COUNT_TOTAL];
    place_time_list times;
};

struct recording {
    struct view view;
    struct output output;
    char *const *command;
    struct job job; // holds the context
    struct arena arena;
    struct series series;
    uint64_t period_ns; // between samples
    uint64_t saved_ns;
    ARRAY(struct recorded_task) tasks;
    ARRAY(struct hot_function) functions; // a place is an index plus one
    struct map task_indexes;
    struct map places;
};

// Replaces the profile.
MUST_USE struct error *recording_save(const struct recording *recording, bool is_complete);
