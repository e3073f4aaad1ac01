// Tuned: a filter in L1 keeps twelve of the widest vectors of sums, near the arithmetic peak.
// build: clang++ -O3 -march=native -mprefer-vector-width=512 -ffp-contract=fast
// kinds: none
#include "../innocent.h"

using Lanes = float __attribute__((vector_size(64)));

constexpr int TAPS = 96;
constexpr int FILTERS = 4;
constexpr int GROUPS = 3;
constexpr int STEPS = 6800000;

struct Bank {
    Lanes samples[TAPS][GROUPS], outputs[FILTERS][GROUPS];
    float weights[TAPS][FILTERS];
};

KERNEL void filter(Bank &bank)
{
    Lanes sums[FILTERS][GROUPS] = {};
    for (int tap = 0; tap < TAPS; tap++)
        for (int f = 0; f < FILTERS; f++)
            for (int g = 0; g < GROUPS; g++)
                sums[f][g] += bank.weights[tap][f] * bank.samples[tap][g];
    for (int f = 0; f < FILTERS; f++)
        for (int g = 0; g < GROUPS; g++)
            bank.outputs[f][g] = sums[f][g];
}

int main()
{
    static Bank bank;
    for (int tap = 0; tap < TAPS; tap++) {
        for (int f = 0; f < FILTERS; f++)
            bank.weights[tap][f] = float(noise(tap * FILTERS + f));
        for (int g = 0; g < GROUPS; g++)
            bank.samples[tap][g] += float(noise(tap + g));
    }
    for (int step = 0; step < STEPS; step++)
        filter(bank);
    printf("%.6g %.6g\n", bank.outputs[1][1][1], diffuse(2000));
}
