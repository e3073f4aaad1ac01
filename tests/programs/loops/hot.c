// Two loops that take about a third and two thirds of the time, one with no FLOPs, inside a third
// that only calls them. The argument is how often.
#include <stdlib.h>

#define APART __attribute__((noinline))

enum {
    STEPS = 1000000
};

static volatile unsigned sink;

static inline __attribute__((always_inline)) unsigned scramble(unsigned state)
{
    return (state ^ state >> 7) * 2654435761U;
}

APART static void mix(unsigned steps)
{
    unsigned state = sink;
    for (unsigned i = 0; i < steps; i++) // mix
        state = scramble(state + i);
    sink = state;
}

APART static void choose(unsigned steps)
{
    unsigned state = sink;
    for (unsigned i = 0; i < steps; i++) { // choose
        switch (i % 8) {
        case 0:
            sink = 3;
            break;
        case 1:
            sink += 5;
            break;
        case 2:
            sink ^= 7;
            break;
        case 3:
            sink |= 9;
            break;
        case 4:
            sink &= 11;
            break;
        default:
            break;
        }
        state = scramble(scramble(state + i)); // after the switch
        if (i % 4 == 1)                        // a quarter
            sink = state;
    }
}

int main(int argc, char **argv)
{
    long rounds = strtol(argv[argc - 1], NULL, 10);
    for (long round = 0; round < rounds; round++) { // rounds
        mix(STEPS + argc);
        choose(STEPS + argc);
    }
    return 0;
}
