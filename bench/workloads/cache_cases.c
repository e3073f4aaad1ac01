// Usage: cache_cases CASE STEPS. Ways of using memory that are hard to estimate from short bursts.
// The functions whose names begin with `hot_` are those that are compared.
#include <stdint.h>
#include <string.h>

#include "common.h"

#define HOT __attribute__((noipa)) static void

enum {
    FIELD = 2 << 20, // three of these are 48 MB
    ORDER = 2048,
    BODIES = 1 << 18,
    ROWS = 1 << 19,
    PER_ROW = 12,
    BAND = 1 << 17,
    TOSSES = 1 << 20,
};

struct body {
    double mass;
    char rest[248];
};

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(state >> 33);
}

HOT hot_flux(double *flux, const double *u)
{
    for (long i = 1; i < FIELD - 1; i++)
        flux[i] = 0.25 * (u[i + 1] - u[i - 1]);
}

HOT hot_update(double *next, const double *u, const double *flux)
{
    for (long i = 0; i < FIELD; i++)
        next[i] = u[i] + 1e-3 * flux[i];
}

HOT hot_damp(double *u, const double *next)
{
    for (long i = 0; i < FIELD; i++)
        u[i] = next[i] / (1 + 1e-6 * next[i] * next[i]);
}

static double time_step(long steps)
{
    double *u = filled_array(FIELD), *flux = filled_array(FIELD), *next = filled_array(FIELD);
    while (steps--) {
        hot_flux(flux, u);
        hot_update(next, u, flux);
        hot_damp(u, next);
    }
    double result = u[1];
    free(u), free(flux), free(next);
    return result;
}

HOT hot_transpose(double *to, const double *from)
{
    for (long i = 0; i < ORDER; i++) {
        for (long j = 0; j < ORDER; j++)
            to[j * ORDER + i] = from[i * ORDER + j];
    }
}

static double transpose(long steps)
{
    double *from = filled_array((size_t)ORDER * ORDER), *to = filled_array((size_t)ORDER * ORDER);
    while (steps--)
        hot_transpose(to, from);
    double result = to[1];
    free(from), free(to);
    return result;
}

HOT hot_masses(struct body *bodies)
{
    for (long i = 0; i < BODIES; i++)
        bodies[i].mass += 1;
}

static double structs(long steps)
{
    struct body *bodies = (void *)filled_array(BODIES * sizeof *bodies / sizeof(double));
    while (steps--)
        hot_masses(bodies);
    double result = bodies[1].mass;
    free(bodies);
    return result;
}

HOT hot_product(double *y, const double *values, const uint32_t *columns, const double *x)
{
    for (long row = 0; row < ROWS; row++) {
        double sum = 0;
        for (long i = row * PER_ROW; i < (row + 1) * PER_ROW; i++)
            sum += values[i] * x[columns[i]];
        y[row] = sum;
    }
}

static double sparse(long steps)
{
    static uint32_t columns[ROWS * PER_ROW];
    double *values = filled_array((size_t)ROWS * PER_ROW);
    double *x = filled_array(ROWS), *y = filled_array(ROWS);
    for (uint32_t i = 0; i < ROWS * PER_ROW; i++)
        columns[i] = (i / PER_ROW + next_random() % BAND) % ROWS;
    while (steps--)
        hot_product(y, values, columns, x);
    double result = y[1];
    free(values), free(x), free(y);
    return result;
}

HOT hot_tosses(const uint8_t *coins, volatile long *heads)
{
    for (long i = 0; i < TOSSES; i++) {
        if (coins[i])
            ++*heads;
    }
}

static double tosses(long steps)
{
    static uint8_t coins[TOSSES];
    long heads = 0;
    for (long i = 0; i < TOSSES; i++)
        coins[i] = next_random() % 4 == 0;
    while (steps--)
        hot_tosses(coins, &heads);
    return (double)heads;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        double (*run)(long steps);
    } cases[] = {{"time-step", time_step},
                 {"transpose", transpose},
                 {"structs", structs},
                 {"sparse", sparse},
                 {"tosses", tosses}};
    long steps = number_argument(argc, argv, 2);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0)
            return printf("%g\n", cases[i].run(steps)) < 0;
    }
    fprintf(stderr, "%s: there is no case %s\n", argv[0], argv[1]);
    return 2;
}
