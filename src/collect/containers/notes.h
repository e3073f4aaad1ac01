// Says where a program could not be followed into its container, and what works instead.
#pragma once

#include "collect/process_rows.h"

// Returns false if a program is missing from the profile for such a reason.
bool container_notes_add(const struct process_rows *rows, profile_id id,
                         const struct process *process);

// Whether the ledger is of a process in a container that has loaded MPI, but no adapter for it.
bool container_lacks_mpi_adapter(const struct ledger_reader *reader);
