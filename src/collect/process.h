// Joins images into processes, and judges how much of each was counted.
#pragma once

#include "collect/image.h"
#include "collect/job.h"

enum coverage {
    COVERAGE_WHOLE,
    COVERAGE_PART,
    COVERAGE_NONE,
};

// It borrows from the images.
struct process {
    const struct image *images; // in the order of their lives
    size_t image_count;
    int32_t pid;
    int32_t parent_pid;
    const char *program; // the last that it ran
    uint64_t start_ns;
    uint64_t end_ns;
    bool has_rank;
    int rank;
    const char *launcher;   // that it became after its last image, or NULL
    int exit_status;        // negative if unknown
    bool running;           // still, when it was read
    bool is_asking;         // for a report, so it has not ended but is taken as whole
    bool killed;            // by a signal
    bool lost_image;        // it ran a program of which there is no trace
    enum coverage coverage; // by exact counts, up to the moment at which it was read
    ARRAY(struct image_thread) threads;
};

typedef ARRAY(struct process) process_list;

// In the order of their starts. It sorts `images`, and adds one if the job's program left none.
void processes_assemble(process_list *processes, image_list *images, const struct job *job);
void processes_deinit(process_list *processes);

// As the shell gives it; negative if unknown.
int exit_status_of(const struct outcome *outcome);
