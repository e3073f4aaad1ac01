// perf_event_open, and why it said no.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// A close-on-exec descriptor, or minus the error number.
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd);

// Both texts are constants. `remedy` may be NULL.
struct refusal {
    const char *reason;
    const char *remedy;
};

// Tells apart no PMU, perf_event_paranoid, seccomp, the descriptor limit, a busy counter and an
// event that this CPU lacks. `number` is the positive error number.
struct refusal perf_explain(int number, const struct perf_event_attr *attr);

extern const struct refusal refusal_no_pmu;
extern const struct refusal refusal_busy;
extern const struct refusal refusal_totals_first;
extern const struct refusal refusal_ended;

// False if the kernel has no such setting.
bool perf_paranoid_level(int *level);

// In samples a second. The kernel refuses more than a limit, which it lowers by itself when
// interrupts are slow, as in virtual machines.
uint64_t perf_allowed_rate(uint64_t wanted);
