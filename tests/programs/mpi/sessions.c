// An MPI 4 program that has no MPI_COMM_WORLD.
// no lint: it needs the mpi.h of MPI 4
#include "expect.h"

int main(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm all;
    int data = 0;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &all);
    open_expected(all);
    expect_call(__LINE__ - 2, "MPI_Comm_create_from_group", 0, 0);
    MOVES(4, 4, MPI_Sendrecv_replace, &data, 1, MPI_INT, !rank, 0, !rank, 0, all,
          MPI_STATUS_IGNORE);
    FLOWS(rank, !rank, 4);
    CALLS(MPI_Comm_free, &all);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}
