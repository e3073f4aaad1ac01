// Four quantities are each divided by the same density. The fix divides once.
// build: clang -O2
// kinds: division
#include "../innocent.h"

enum {
    CELLS = 500,
    STEPS = 960000
};

struct conserved {
    double density[CELLS], x[CELLS], y[CELLS], z[CELLS], energy[CELLS];
};

struct primitive {
    double u[CELLS], v[CELLS], w[CELLS], e[CELLS];
};

KERNEL void convert(struct primitive *restrict to, const struct conserved *restrict from)
{
    for (int i = 0; i < CELLS; i++) {
#ifdef FIXED
        double volume = 1 / from->density[i];
        to->u[i] = from->x[i] * volume;
        to->v[i] = from->y[i] * volume;
        to->w[i] = from->z[i] * volume;
        to->e[i] = from->energy[i] * volume;
#else
        to->u[i] = from->x[i] / from->density[i];      // HERE
        to->v[i] = from->y[i] / from->density[i];      // HERE
        to->w[i] = from->z[i] / from->density[i];      // HERE
        to->e[i] = from->energy[i] / from->density[i]; // HERE
#endif
    }
}

int main(void)
{
    static struct conserved state;
    static struct primitive flow;
    for (int i = 0; i < CELLS; i++) {
        state.density[i] = 1 + noise(i);
        state.x[i] = state.y[i] = state.z[i] = noise(i + CELLS);
        state.energy[i] = 2.5;
    }
    for (int step = 0; step < STEPS; step++) {
        convert(&flow, &state);
        state.energy[step % CELLS] += 1e-6 * flow.u[step % CELLS];
    }
    printf("%.6g %u\n", flow.e[9], checksum(290));
}
