// Usage: mpi_ring TURNS
// Each turn makes a communicator and a datatype, exchanges with the two neighbours, and frees both.
// Then rank 0 prints the kilobytes that fathom has resident in it: its ledger and its tables.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The tables are the only memory that a fork wipes.
static long own_kilobytes(void)
{
    char line[4096];
    long total = 0, resident = 0;
    int is_ledger = 0;
    const char *ledgers = getenv("FATHOM_LEDGER_DIR") ?: "/fathom";
    FILE *maps = fopen("/proc/self/smaps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        is_ledger |= strstr(line, ledgers) != NULL;
        if (strncmp(line, "Rss:", 4) == 0)
            resident = strtol(line + 4, NULL, 10);
        if (strncmp(line, "VmFlags:", 8) == 0) {
            total += is_ledger || strstr(line, " wf") ? resident : 0;
            is_ledger = 0;
        }
    }
    if (maps)
        fclose(maps);
    return total;
}

int main(int argc, char **argv)
{
    int rank, size, sent[2] = {0}, received[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (long turn = strtol(argv[1], NULL, 10); turn > 0; turn--) {
        MPI_Comm ring;
        MPI_Datatype pair;
        MPI_Request requests[2];
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &ring);
        MPI_Type_contiguous(2, MPI_INT, &pair);
        MPI_Type_commit(&pair);
        MPI_Irecv(received, 1, pair, MPI_ANY_SOURCE, 0, ring, &requests[0]);
        MPI_Isend(sent, 1, pair, (size - rank) % size, 0, ring, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Type_free(&pair);
        MPI_Comm_free(&ring);
    }
    if (rank == 0)
        printf("result %ld\n", own_kilobytes());
    return MPI_Finalize();
}
