// Tuned: a wave equation's update on aligned data in L1, with the widest vectors.
// build: gcc -O3 -march=native -mprefer-vector-width=512
// kinds: none
#include "../innocent.h"

enum {
    MODES = 1024,
    STEPS = 19000000
};

struct string {
    float amplitude[MODES], speed[MODES], stiffness[MODES];
};

KERNEL void advance(struct string *string, float dt, float force)
{
    for (int i = 0; i < MODES; i++) {
        string->speed[i] += dt * (force - string->stiffness[i] * string->amplitude[i]);
        string->amplitude[i] += dt * string->speed[i];
    }
}

int main(void)
{
    static _Alignas(64) struct string string;
    for (int i = 0; i < MODES; i++) {
        string.amplitude[i] = noise(i);
        string.stiffness[i] = 1 + i;
    }
    // The bow's force depends on how the string moves, so steps cannot be taken together.
    float force = 0;
    for (int step = 0; step < STEPS; step++) {
        advance(&string, 0.01F, force);
        force = 0.1F - 1e-6F * string.speed[0];
    }
    printf("%d %u\n", fabsf(force) < 1, checksum(310));
}
