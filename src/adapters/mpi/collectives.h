// The payload that each collective moves, as one rank sees it. A buffer that is used in place
// counts as sent and received.
#pragma once

#include "adapters/mpi/call.h"

// The pieces of a buffer, one for each peer. Nothing in it is read until a piece is wanted.
struct pieces {
    MPI_Count count;
    const int *counts;
    const MPI_Count *large_counts;
    MPI_Datatype type;
    const MPI_Datatype *types;
};

void moved_by_broadcast(struct mpi_call *call, const struct pieces *data, int root);
void moved_by_reduce(struct mpi_call *call, const struct pieces *data, int root);
void moved_by_allreduce(struct mpi_call *call, const struct pieces *data);
void moved_by_exscan(struct mpi_call *call, const struct pieces *data);
void moved_by_reduce_scatter(struct mpi_call *call, const struct pieces *data);

// `out` is NULL for a send buffer in place, and `in` for a receive buffer in place.
void moved_by_gather(struct mpi_call *call, const struct pieces *out, const struct pieces *in,
                     int root);
void moved_by_scatter(struct mpi_call *call, const struct pieces *out, const struct pieces *in,
                      int root);
void moved_by_allgather(struct mpi_call *call, const struct pieces *out, const struct pieces *in);
void moved_by_alltoall(struct mpi_call *call, const struct pieces *out, const struct pieces *in);
void moved_among_neighbors(struct mpi_call *call, const struct pieces *out,
                           const struct pieces *in);
