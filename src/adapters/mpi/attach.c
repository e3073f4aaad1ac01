#include <string.h>

#include "adapters/mpi/call.h"
#include "runtime/binding/binding.h"

// Open MPI's predefined handles are addresses in the library.
#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)binding_find(library, #global))
#endif

struct mpi_library mpi;

static bool find_helpers(const struct library *library, struct mpi_library *found)
{
    *found = (struct mpi_library){
        .comm_world = MPI_COMM_WORLD,
        .comm_self = MPI_COMM_SELF,
        .comm_null = MPI_COMM_NULL,
        .byte = MPI_BYTE,
        .request_null = MPI_REQUEST_NULL,
        .no_op = MPI_NO_OP,
    };
    bool all = true;
#define X(name) all &= (found->name = binding_find(library, "PMPI_" #name)) != NULL;
    MPI_HELPERS(X)
#undef X
#if MPI_VERSION >= 4
    found->Group_from_session_pset = binding_find(library, "PMPI_Group_from_session_pset");
#endif
    return all;
}

// An adapter that was built for one installation knows it by the name of its library.
static bool is_own_library(const char *path)
{
#ifdef ONLY_LIBRARY
    const char *slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, ONLY_LIBRARY, strlen(ONLY_LIBRARY)) == 0;
#else
    (void)path;
    return true;
#endif
}

bool adapter_attach(const struct library *library)
{
    struct mpi_library found;
    if (!is_own_library(library->path) || !find_helpers(library, &found) ||
        !mpi_wrap_calls(library))
        return false;
    mpi = found;
    mpi_wrap_large_calls(library);
    return true;
}
