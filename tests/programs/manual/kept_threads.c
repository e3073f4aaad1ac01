// The program of the kept profiles that have no ranks. With OpenMP its threads share the rows, and
// with REGIONS it marks them and then does all again after an exec.
// lint: -DREGIONS
#include <unistd.h>

#ifdef REGIONS
#include <fathom.h>
#else
#define fathom_begin(label)
#define fathom_end(label)
#endif

enum {
    ROWS = 8,
    CELLS = 1000,
    SWEEPS = 2000,
};

double cells[ROWS][CELLS];

// Two FLOPs for each cell and sweep.
static __attribute__((noinline)) void relax(double *row, int sweeps)
{
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int i = 1; i < CELLS; i++)
            row[i] = 0.5 * row[i - 1] + 1;
}

int main(int argc, char **argv)
{
    fathom_begin("all");
#pragma omp parallel for schedule(static)
    for (int row = 0; row < ROWS; row++) {
        fathom_begin("row");
        relax(cells[row], (row + 1) * SWEEPS);
        fathom_end("row");
    }
    fathom_end("all");
    usleep(50000);
    if (argc > 1)
        execv(argv[0], (char *[]){argv[0], NULL});
}
