// Each cell's atoms are a linked list that leads all over memory. The fix numbers them by cell.
// build: gcc -O2
// kinds: irregular_access
#include "../innocent.h"

enum {
    BITS = 20,
    ATOMS = 1 << BITS,
    PER_CELL = 256,
    CELLS = ATOMS / PER_CELL,
    END = -1,
    STEPS = 5
};

struct atom {
    double position[3], velocity[3], mass;
    int next;
};

static int first[CELLS];
static double temperature[CELLS];

static struct atom *create_atoms(void)
{
    struct atom *atoms = malloc(ATOMS * sizeof *atoms);
    for (int cell = 0; cell < CELLS; cell++)
        first[cell] = END;
    for (int number = ATOMS - 1; number >= 0; number--) {
#ifdef FIXED
        int place = number;
#else
        int place = scramble(number, BITS);
#endif
        int *head = &first[number / PER_CELL];
        atoms[place] = (struct atom){{0}, {number % 5, 1, number % 3}, 12, *head};
        *head = place;
    }
    return atoms;
}

KERNEL void measure_cells(const struct atom *atoms)
{
    for (int cell = 0; cell < CELLS; cell++) {
        double energy = 0;
        for (int i = first[cell]; i != END; i = atoms[i].next) { // HERE
            const double *v = atoms[i].velocity;
            energy += atoms[i].mass * (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]); // HERE
        }
        temperature[cell] = 0.5 * (temperature[cell] + energy / PER_CELL);
    }
}

int main(void)
{
    struct atom *atoms = create_atoms();
    for (int step = 0; step < STEPS; step++)
        measure_cells(atoms);
    printf("%.6g %.6g\n", temperature[17], diffuse(450));
}
