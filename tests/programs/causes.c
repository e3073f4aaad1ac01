// Loops with one planted cause each, and some with none. The one that is named runs for 0.3 s of
// CPU time, or for 0.7 s if only bursts of simulation can show its cause: it then meets some 17 of
// them. A comment with its name marks the line to blame.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu_spell.h"

#define KERNEL __attribute__((noipa)) static void

enum {
    SMALL = 1024,
    COIN_TOSSES = 1 << 17,
    SIDE = 2000,
    PADLESS_ROW = 512,
    NODES = 1 << 19,
    LARGE = 1 << 23,
};

struct node {
    struct node *next;
    double mass, spare[6];
};

double a[SMALL], b[SMALL], c[SMALL], result = 0.3;
double grid[SIDE][SIDE], rows[PADLESS_ROW / 2][PADLESS_ROW], x[LARGE], y[LARGE];
unsigned tosses[COIN_TOSSES], kept[COIN_TOSSES], places[NODES];
struct node nodes[NODES];

KERNEL column(void)
{
    for (int j = 0; j < SIDE; j++)
        for (int i = 0; i < SIDE; i++)
            grid[i][j] = 0.5 * grid[i][j] + 1; // column
}

KERNEL field(void)
{
    for (int i = 0; i < NODES; i++)
        nodes[i].mass += 1; // field
}

KERNEL conflict(void)
{
    for (int i = 0; i < PADLESS_ROW / 2; i++)
        for (int j = 0; j < PADLESS_ROW / 2; j++)
            a[j] += rows[j][i]; // conflict
}

KERNEL chase(void)
{
    int length = 0;
    for (struct node *node = &nodes[places[0]]; node; node = node->next) // chase
        length++;
    result = length;
}

KERNEL gather(void)
{
    for (int i = 0; i < NODES; i++)
        y[i] += nodes[places[i]].mass; // gather
}

KERNEL branch(void)
{
    for (int i = 0, count = 0; i < COIN_TOSSES; i++)
        if (tosses[i] & 1) // branch
            kept[count++] = tosses[i];
}

KERNEL sum(void)
{
    double total = 0;
    for (int i = 0; i < SMALL; i++)
        total += b[i]; // sum
    result = total;
}

KERNEL scale(void)
{
    double norm = result;
    for (int i = 0; i < SMALL; i++)
        a[i] = b[i] / norm; // scale
}

KERNEL polynomial(void)
{
    for (int i = 0; i < SMALL; i++)
        a[i] = 1 + b[i] * (2 + b[i] * (3 + b[i] * (4 + b[i] * (5 + b[i] * 6)))); // polynomial
}

KERNEL orbit(void)
{
    double point = result;
    for (int i = 0; i < 1000 * SMALL; i++) // orbit
        point = 1 - 1.9 * point * point;
    result = point;
}

KERNEL fraction(void)
{
    double value = result;
    for (int i = 0; i < 1000 * SMALL; i++)
        value = 1 / (value + 1); // fraction
    result = value;
}

KERNEL newton(void)
{
    double root = result;
    for (int i = 0; i < 1000 * SMALL; i++) // newton
        root = 0.5 * (root + 2 / root);
    result = root;
}

KERNEL stream(void)
{
    for (int i = 0; i < LARGE; i++) // stream
        x[i] = 0.5 * x[i] + y[i];
}

KERNEL unrolled(void)
{
#pragma GCC unroll 32
    for (int i = 0; i < LARGE; i++)
        x[i] = 0.5 * x[i] + y[i]; // unrolled
}

// Each row has a recurrence of its own.
KERNEL horner(void)
{
    for (int i = 0; i < SMALL; i++) {
        double value = 0;
        for (int j = 0; j < SMALL; j++)
            value = value * a[i] + b[j]; // horner
        c[i] = value;
    }
}

// One recurrence runs through all rows.
KERNEL hash(void)
{
    unsigned long value = 0;
    for (int i = 0; i < SMALL; i++) {
        tosses[i] = (unsigned)value;
        for (int j = 0; j < SMALL; j++) // hash
            value = (value ^ tosses[j]) * 1099511628211UL;
    }
    result = (double)value;
}

// Each step needs all of the one before, so they cannot be done block by block.
KERNEL steps(void)
{
    for (int step = 0; step < 50; step++)
        for (int i = 0; i < SIDE / 4; i++)
            for (int j = 0; j < SIDE; j++)
                grid[i][j] = 0.5 * (grid[i][j] + grid[i + 1][j]) + x[i * SIDE + j];
}

// The compiler's helper for this is linked into the program.
KERNEL quotient(void)
{
    static double _Complex z[SMALL];
    for (int i = 0; i < SMALL; i++)
        z[i] = 1 + z[i] / __builtin_complex(b[i], c[i]); // quotient
}

static void link_nodes(void)
{
    // An odd multiplier permutes the numbers below a power of two, and so does the shift.
    for (unsigned i = 0; i < NODES; i++) {
        unsigned place = i * 2654435761U % NODES;
        places[i] = (place ^ place >> 9) * 40503U % NODES;
    }
    for (int i = 0; i + 1 < NODES; i++)
        nodes[places[i]].next = &nodes[places[i + 1]];
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
        int repeats;
        bool needs_bursts;
    } kernels[] = {
        {"column", column, 1, true}, {"field", field, 1, true},   {"conflict", conflict, 20, true},
        {"chase", chase, 1, true},   {"gather", gather, 1, true}, {"branch", branch, 5, true},
        {"sum", sum, 2000},          {"scale", scale, 2000},      {"polynomial", polynomial, 2000},
        {"orbit", orbit, 1},         {"stream", stream, 1, true}, {"unrolled", unrolled, 1, true},
        {"horner", horner, 1},       {"hash", hash, 1},           {"steps", steps, 1},
        {"quotient", quotient, 200}, {"fraction", fraction, 1},   {"newton", newton, 1},
    };
    for (size_t k = 0; argc > 1 && k < sizeof kernels / sizeof *kernels; k++) {
        if (strcmp(argv[1], kernels[k].name) != 0)
            continue;
        for (int i = 0; i < COIN_TOSSES; i++)
            tosses[i] = (unsigned)random() >> 8;
        for (int i = 0; i < SMALL; i++)
            b[i] = c[i] = i + 1;
        if (kernels[k].run == chase || kernels[k].run == gather)
            link_nodes();
        if (kernels[k].run == stream || kernels[k].run == unrolled)
            memset(y, 0, sizeof y);
        kernels[k].run();
        long ms = kernels[k].needs_bursts ? 700 : 300;
        for (struct cpu_spell spell = cpu_spell_of_ms(ms); cpu_spell_lasts(&spell);)
            for (int i = 0; i < kernels[k].repeats; i++)
                kernels[k].run();
        return 0;
    }
    return 1;
}
