// Loops in which each iteration waits for the one before.
#include "cpu_spell.h"

enum {
    STEPS = 1000000
};

static void *ring[64];
static void *volatile place = ring;
static volatile double quotient = 3.3, divisor = 1.0000001;

static __attribute__((noinline)) void divide(void)
{
    double value = quotient, by = divisor;
    for (int i = 0; i < STEPS; i++) // divides
        value /= by;
    quotient = value;
}

static __attribute__((noinline)) void chase(void)
{
    void **next = place;
    for (int i = 0; i < 3 * STEPS; i++) // chases
        next = *next;
    place = next;
}

static double row[1001] = {1};
static double *volatile from = row, *volatile to = row + 1;

// Only the addresses at run time show that each load reads the last store.
static __attribute__((noinline)) void shift(void)
{
    double *source = from, *target = to, by = divisor;
    for (int i = 0; i < 1000; i++) // shifts
        target[i] = source[i] * by;
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        for (struct cpu_spell spell = cpu_spell_of_ms(300); cpu_spell_lasts(&spell);)
            for (int i = 0; i < 100; i++)
                shift();
        return 0;
    }
    for (int i = 0; i < 64; i++)
        ring[i] = &ring[(i + 9) % 64];
    // If they took turns, they could keep step with the samples, which would all go to one of them.
    for (struct cpu_spell spell = cpu_spell_of_ms(200); cpu_spell_lasts(&spell);)
        divide();
    for (struct cpu_spell spell = cpu_spell_of_ms(200); cpu_spell_lasts(&spell);)
        chase();
}
