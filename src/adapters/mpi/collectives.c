#include "adapters/mpi/collectives.h"

#include "adapters/mpi/thread.h"

struct neighbors {
    int *sources;
    int *destinations;
    int source_count;
    int destination_count;
};

static uint64_t piece(const struct pieces *pieces, int index)
{
    MPI_Count count = pieces->counts         ? pieces->counts[index]
                      : pieces->large_counts ? pieces->large_counts[index]
                                             : pieces->count;
    return count > 0 ? mpi_bytes(count, pieces->types ? pieces->types[index] : pieces->type) : 0;
}

static uint64_t total(const struct pieces *pieces, int count)
{
    if (!pieces->counts && !pieces->large_counts)
        return (uint64_t)count * piece(pieces, 0);
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += piece(pieces, i);
    return bytes;
}

// Ranks that exchange nothing get no record.
static void send_piece(struct mpi_call *call, int peer, uint64_t bytes)
{
    if (bytes)
        mpi_sent_to(call, peer, bytes);
}

static void send_to_each(struct mpi_call *call, const struct pieces *pieces)
{
    for (int peer = 0; peer < call->comm.peer_count; peer++)
        send_piece(call, peer, piece(pieces, peer));
}

static bool is_root(struct mpi_call *call, int root)
{
    const struct communicator *comm = &call->comm;
    return comm->inter ? root == MPI_ROOT : root == comm->rank;
}

// In an intercommunicator, the root's side has no pieces of its own.
static bool has_piece(int root)
{
    return root != MPI_ROOT && root != MPI_PROC_NULL;
}

void moved_by_broadcast(struct mpi_call *call, const struct pieces *data, int root)
{
    if (is_root(call, root))
        mpi_moved(call, piece(data, 0), 0);
    else if (has_piece(root))
        mpi_moved(call, 0, piece(data, 0));
}

void moved_by_reduce(struct mpi_call *call, const struct pieces *data, int root)
{
    mpi_moved(call, has_piece(root) ? piece(data, 0) : 0, is_root(call, root) ? piece(data, 0) : 0);
}

void moved_by_allreduce(struct mpi_call *call, const struct pieces *data)
{
    uint64_t bytes = piece(data, 0);
    mpi_moved(call, bytes, bytes);
}

void moved_by_exscan(struct mpi_call *call, const struct pieces *data)
{
    uint64_t bytes = piece(data, 0);
    mpi_moved(call, bytes, call->comm.rank ? bytes : 0);
}

void moved_by_reduce_scatter(struct mpi_call *call, const struct pieces *data)
{
    const struct communicator *comm = &call->comm;
    mpi_moved(call, total(data, comm->size), piece(data, comm->rank));
}

void moved_by_gather(struct mpi_call *call, const struct pieces *out, const struct pieces *in,
                     int root)
{
    if (is_root(call, root))
        mpi_moved(call, 0, total(in, call->comm.peer_count));
    if (has_piece(root) && (out || is_root(call, root)))
        send_piece(call, root, out ? piece(out, 0) : piece(in, root));
}

void moved_by_scatter(struct mpi_call *call, const struct pieces *out, const struct pieces *in,
                      int root)
{
    if (is_root(call, root))
        send_to_each(call, out);
    if (has_piece(root) && (in || is_root(call, root)))
        mpi_moved(call, 0, in ? piece(in, 0) : piece(out, root));
}

void moved_by_allgather(struct mpi_call *call, const struct pieces *out, const struct pieces *in)
{
    const struct communicator *comm = &call->comm;
    mpi_moved(call, out ? piece(out, 0) : piece(in, comm->rank), total(in, comm->peer_count));
}

void moved_by_alltoall(struct mpi_call *call, const struct pieces *out, const struct pieces *in)
{
    send_to_each(call, out ?: in);
    mpi_moved(call, 0, total(in, call->comm.peer_count));
}

// Each list is followed by room for its weights.
static bool make_room(struct neighbors *found, int source_count, int destination_count)
{
    int *room =
        mpi_scratch((2 * ((size_t)source_count + (size_t)destination_count) + 1) * sizeof *room);
    if (room)
        *found = (struct neighbors){room, room + 2 * (size_t)source_count, source_count,
                                    destination_count};
    return room;
}

static struct neighbors neighbors_of(MPI_Comm handle, int rank)
{
    struct neighbors found = {0};
    int topology = MPI_UNDEFINED, in = 0, out = 0, weighted;
    mpi.Topo_test(handle, &topology);
    if (topology == MPI_CART) {
        int dimensions = 0;
        mpi.Cartdim_get(handle, &dimensions);
        if (!make_room(&found, 2 * dimensions, 2 * dimensions))
            return found;
        int *pair = found.destinations = found.sources;
        for (int i = 0; i < dimensions; i++, pair += 2)
            mpi.Cart_shift(handle, i, 1, &pair[0], &pair[1]);
    } else if (topology == MPI_GRAPH) {
        mpi.Graph_neighbors_count(handle, rank, &in);
        if (make_room(&found, in, in))
            mpi.Graph_neighbors(handle, rank, in, found.destinations = found.sources);
    } else if (topology == MPI_DIST_GRAPH) {
        mpi.Dist_graph_neighbors_count(handle, &in, &out, &weighted);
        if (make_room(&found, in, out))
            mpi.Dist_graph_neighbors(handle, in, found.sources, found.sources + in, out,
                                     found.destinations, found.destinations + out);
    }
    return found;
}

void moved_among_neighbors(struct mpi_call *call, const struct pieces *out, const struct pieces *in)
{
    struct neighbors neighbors = neighbors_of(call->handle, call->comm.rank);
    for (int i = 0; i < neighbors.destination_count; i++) {
        if (neighbors.destinations[i] != MPI_PROC_NULL)
            send_piece(call, neighbors.destinations[i], piece(out, i));
    }
    for (int i = 0; i < neighbors.source_count; i++) {
        if (neighbors.sources[i] != MPI_PROC_NULL)
            mpi_moved(call, 0, piece(in, i));
    }
}
