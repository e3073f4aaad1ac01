// Makes the rows of a process on the CPUs from the sources that its threads have.
#pragma once

#include "top/watch/pmu.h"
#include "top/watch/tasks.h"
#include "top/watch/watch.h"

struct row_maker {
    const struct pmu *pmu;
    struct code_files *files;
    struct interval *interval;
    struct arena *texts; // that last as long as the interval
};

// A process_visitor, whose context is a row_maker.
void cpu_rows_add(void *context, struct watched_process *process);
