// The ranks behind communicators, and behind the windows and files that were made from them.
#pragma once

#include "adapters/mpi/library.h"
#include "runtime/sites/sites.h"

enum scope_kind {
    SCOPE_COMM,
    SCOPE_WINDOW,
    SCOPE_FILE,
    SCOPE_KIND_COUNT
};

// All zeros if it is unknown.
struct communicator {
    const struct ledger_group *members; // of both sides; NULL if they are the world's
    const struct ledger_group *peers;   // whom its ranks name; may be NULL
    int rank;
    int size;
    int peer_count;
    int context; // the same in all members, and no other's there; only in a traced run
    bool inter;
};

extern struct communicator world;

// After MPI has started.
void world_start(void);
#if MPI_VERSION >= 4
void world_open_session(MPI_Session session);
// Whether it was the last, and MPI_Init was never called.
bool world_close_session(void);
#endif

// Never calls MPI, so the handle may be invalid.
struct communicator scope_find(enum scope_kind kind, uint64_t handle);
// For a copy of `parent`, or a window or file on it.
void scope_derive(enum scope_kind kind, uint64_t handle, const struct communicator *parent);
// Gives what was known.
struct communicator scope_forget(enum scope_kind kind, uint64_t handle);

// Labels for communicators whose makers have nothing in common that could tell them apart.
enum {
    LABEL_NONE,
    LABEL_UNSEEN, // no wrapper saw it being made
};

// These ask MPI, and keep the answer. The handle is valid or MPI_COMM_NULL. The first is for a
// communicator that all of `parent` took part in making. In the second, all members give one
// `label`, which differs from that of any other that they might be making at the same time.
void communicator_learn_child(MPI_Comm handle, const struct communicator *parent);
struct communicator communicator_learn(MPI_Comm handle, uint64_t label);
uint64_t label_of_text(const char *text);
uint64_t label_of_tag(const struct communicator *parent, int tag);

// The job's rank of the communicator's, or a negative number.
static inline int32_t communicator_peer(const struct communicator *comm, int rank)
{
    if (!comm->peers || rank < 0 || rank >= comm->peer_count)
        return -1;
    const struct rank_range *range = comm->peers->ranges;
    for (uint32_t left = comm->peers->range_count; left > 1; left -= left / 2) {
        if (range[left / 2].position <= rank)
            range += left / 2;
    }
    return range->first + (rank - range->position) * range->stride;
}
