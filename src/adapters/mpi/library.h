// The MPI library that was loaded: what the adapter calls in it, and its predefined handles.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef STANDARD_ABI
#include "adapters/mpi/standard_abi.h"
#else
#include <mpi.h>
#endif

// These are looked up before anything is wrapped, so they are MPI's own.
#define MPI_HELPERS(X)            \
    X(Cart_shift)                 \
    X(Cartdim_get)                \
    X(Comm_get_parent)            \
    X(Comm_group)                 \
    X(Comm_rank)                  \
    X(Comm_remote_group)          \
    X(Comm_size)                  \
    X(Comm_test_inter)            \
    X(Dist_graph_neighbors)       \
    X(Dist_graph_neighbors_count) \
    X(Error_class)                \
    X(Get_count)                  \
    X(Get_elements_x)             \
    X(Graph_neighbors)            \
    X(Graph_neighbors_count)      \
    X(Group_free)                 \
    X(Group_rank)                 \
    X(Group_size)                 \
    X(Group_translate_ranks)      \
    X(Initialized)                \
    X(Query_thread)               \
    X(Request_get_status)         \
    X(Test_cancelled)             \
    X(Topo_test)                  \
    X(Type_size_x)

// The adapter is not linked to MPI, so it must use these, and not the macros of mpi.h.
struct mpi_library {
#define X(name) __typeof__(PMPI_##name) *(name);
    MPI_HELPERS(X)
#undef X
#if MPI_VERSION >= 4
    __typeof__(PMPI_Group_from_session_pset) *Group_from_session_pset; // may be NULL
#endif
    MPI_Comm comm_world;
    MPI_Comm comm_self;
    MPI_Comm comm_null;
    MPI_Datatype byte;
    MPI_Request request_null;
    MPI_Op no_op;
    bool has_cancelled;
    bool serial; // it is known that no two threads are in MPI at once
};

extern struct mpi_library mpi;

// A handle, which may be an integer or a pointer, as a number.
#define HANDLE(handle) ((uint64_t)(uintptr_t)(handle))
