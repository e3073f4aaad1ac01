// Counts running threads with the core PMU.
#pragma once

#include "sources/bank.h"
#include "top/watch/row.h"

// It must not move.
struct pmu {
    struct catalog *catalog;
    struct cores cores;
    struct plan plan;
    struct refusal refusal; // why no thread can be counted; no reason if they can
};

// Fails only for a wrong data file. The caller deinits it after a failure too.
MUST_USE struct error *pmu_init(struct pmu *pmu);
void pmu_deinit(struct pmu *pmu);

// The kernel's answer: no reason if `bank` now counts the thread.
struct refusal pmu_attach(const struct pmu *pmu, struct bank *bank, pid_t tid);
// Sets the row's counts to what the thread has done since the last call, if it `ran`.
void pmu_read(const struct pmu *pmu, struct bank *bank, bool ran, struct task_row *row);
