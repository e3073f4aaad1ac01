// Watches one native thread from outside: how long it is preempted, where it is blocked, where its
// PMU events fall and, if it cannot sample itself, where it runs.
#pragma once

#include "collect/sampling/state.h"

struct probe;

struct probe *probe_create(struct sampled_image *image, uint32_t thread);
// `probe` may be NULL.
void probe_destroy(struct probe *probe);

void probe_update(struct probe *probe, bool thread_runs);
