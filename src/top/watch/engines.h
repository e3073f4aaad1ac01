// The tasks on vector engines.
#pragma once

#include "top/watch/nodes.h"
#include "top/watch/procfs.h"
#include "top/watch/veosinfo.h"

struct engine_task {
    struct engine_reading reading;
    struct engine_reading earlier; // its `tid` is 0 if the task is new
    pid_t pid;
    uint64_t birth;
    struct task_owner owner;
};

typedef ARRAY(struct engine_task) engine_task_list;

struct engines {
    const struct veosinfo *library; // NULL if there is no engine
    engine_task_list tasks;
};

// Adds the engines that are online to `nodes`.
MUST_USE struct error *engines_init(struct engines *engines, struct nodes *nodes);
void engines_deinit(struct engines *engines);

// Adds a row for each task that was there at the last call too. Those of a process are adjacent.
MUST_USE struct error *engines_read(struct engines *engines, const struct nodes *nodes,
                                    task_row_list *rows);
