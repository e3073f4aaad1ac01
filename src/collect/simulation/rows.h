// Writes the simulated counts of threads, processes and the host into a profile.
#pragma once

#include "collect/process.h"
#include "profile/writer.h"

void simulation_rows_add_thread(struct profile_writer *writer, struct profile_scope scope,
                                const struct image_thread *thread, uint64_t restored_ns,
                                bool is_partial);
// Adds the process's counts to `host_sum` too.
void simulation_rows_add_process(struct profile_writer *writer, struct profile_scope scope,
                                 const struct job *job, const struct process *process,
                                 struct simulated_sum *host_sum);
// Also says what was simulated, or why nothing was.
void simulation_rows_add_host(struct profile_writer *writer, profile_id host, const struct job *job,
                              const struct simulated_sum *sum, bool is_partial);
