// The part of OpenMP's tool interface that is used. The standard fixes these values, so the adapter
// is built without any runtime's omp-tools.h and serves them all.
#pragma once

#include <stdint.h>

union ompt_data {
    uint64_t value;
    const void *pointer;
};

typedef void *ompt_lookup(const char *name);

struct ompt_tool {
    int (*initialize)(ompt_lookup *lookup, int device, union ompt_data *data);
    void (*finalize)(union ompt_data *data);
    union ompt_data data;
};

enum ompt_callback {
    OMPT_PARALLEL_BEGIN = 3,
    OMPT_PARALLEL_END = 4,
    OMPT_TASK_CREATE = 5,
    OMPT_TASK_SCHEDULE = 6,
    OMPT_IMPLICIT_TASK = 7,
    OMPT_SYNC_REGION_WAIT = 16,
    OMPT_WORK = 20,
    OMPT_MUTEX_RELEASED = 17,
    OMPT_MUTEX_ACQUIRE = 26,
    OMPT_MUTEX_ACQUIRED = 27,
    OMPT_NEST_LOCK = 28,
};

enum ompt_endpoint {
    OMPT_BEGIN = 1,
    OMPT_END = 2,
};

enum ompt_work {
    OMPT_WORK_LOOP = 1,
    OMPT_WORK_SECTIONS = 2,
    OMPT_WORK_TASKLOOP = 7,
    OMPT_WORK_LOOP_STATIC = 10,
    OMPT_WORK_LOOP_OTHER = 13,
};

enum ompt_sync {
    OMPT_SYNC_BARRIER = 1,
    OMPT_SYNC_BARRIER_EXPLICIT = 3,
    OMPT_SYNC_BARRIER_IMPLEMENTATION = 4,
    OMPT_SYNC_TASKWAIT = 5,
    OMPT_SYNC_TASKGROUP = 6,
    OMPT_SYNC_BARRIER_PARALLEL = 9,
    OMPT_SYNC_BARRIER_TEAMS = 10,
};

enum ompt_mutex {
    OMPT_MUTEX_LOCK = 1,
    OMPT_MUTEX_NEST_LOCK = 3,
    OMPT_MUTEX_CRITICAL = 5,
    OMPT_MUTEX_ATOMIC = 6,
    OMPT_MUTEX_ORDERED = 7,
};

enum ompt_task_status {
    OMPT_TASK_COMPLETE = 1,
    OMPT_TASK_YIELD = 2,
    OMPT_TASK_CANCEL = 3,
    OMPT_TASK_DETACH = 4,
    OMPT_TASK_SWITCH = 7,
    OMPT_TASKWAIT_COMPLETE = 8,
};

enum {
    OMPT_TASK_IS_INITIAL = 1,
    OMPT_TASK_IS_TASKWAIT = 0x10,
    OMPT_PARALLEL_IS_LEAGUE = 0x40000000,
};
