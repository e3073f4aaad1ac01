// With LIBRARY, an MPI that fathom has no adapter for. Without, a program that uses it.
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);

#ifdef LIBRARY
int PMPI_Init(int *argc, char ***argv) __attribute__((alias("MPI_Init")));

int MPI_Init(int *argc, char ***argv)
{
    return argc && argv ? 42 : 0;
}
#else
int main(int argc, char **argv)
{
    printf("%d\n", MPI_Init(&argc, &argv));
}
#endif
