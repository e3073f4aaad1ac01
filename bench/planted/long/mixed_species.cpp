// Ions and electrons are treated differently, and come in no order. The fix keeps each kind
// together.
// build: clang++ -O2
// kinds: branch_misprediction
#include <algorithm>
#include <vector>

#include "../innocent.h"

constexpr int PARTICLES = 120000;
constexpr int STEPS = 2100;

struct Particle {
    float speed;
    bool is_ion;
};

struct Totals {
    long ions = 0;
    double electron_energy = 0;
};

KERNEL void collide(std::vector<Particle> &particles, Totals &totals, float field)
{
    for (Particle &particle : particles) {
        if (particle.is_ion) { // HERE
            particle.speed = 0.99F * particle.speed + field;
            totals.ions++;
        } else {
            totals.electron_energy += particle.speed * particle.speed;
        }
    }
}

int main()
{
    std::vector<Particle> particles(PARTICLES);
    for (int i = 0; i < PARTICLES; i++)
        particles[i] = {float(noise(i)), noise(i + PARTICLES) < 0.5};
#ifdef FIXED
    std::partition(particles.begin(), particles.end(), [](Particle p) { return p.is_ion; });
#endif
    Totals totals;
    for (int step = 0; step < STEPS; step++)
        collide(particles, totals, 0.01F);
    printf("%ld %.6g %.6g\n", totals.ions, totals.electron_energy, diffuse(510));
}
