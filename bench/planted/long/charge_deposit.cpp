// Particles add their charge to a grid in no order. The fix keeps them in the order of their cells.
// build: clang++ -O2
// kinds: irregular_access
#include <numeric>
#include <vector>

#include "../innocent.h"

constexpr int BITS = 21;
constexpr int PARTICLES = 1 << BITS;
constexpr int CELLS_PER_PARTICLE = 4;
constexpr int STEPS = 58;

struct Particle {
    int cell;
    float offset;
};

static std::vector<Particle> load_particles()
{
    std::vector<Particle> particles(PARTICLES);
    for (unsigned i = 0; i < PARTICLES; i++) {
#ifdef FIXED
        unsigned number = i;
#else
        unsigned number = scramble(i, BITS);
#endif
        particles[i] = {int(number * CELLS_PER_PARTICLE + number % 3), float(noise(number))};
    }
    return particles;
}

KERNEL void deposit(double *density, const std::vector<Particle> &particles, double charge)
{
    for (const Particle &particle : particles) {
        double right = charge * particle.offset;
        density[particle.cell] += charge - right; // HERE
        density[particle.cell + 1] += right;      // HERE
    }
}

int main()
{
    std::vector<Particle> particles = load_particles();
    std::vector<double> density(PARTICLES * CELLS_PER_PARTICLE + 1);
    for (int step = 0; step < STEPS; step++)
        deposit(density.data(), particles, 1 + 0.01 * step);
    double near_wall = std::accumulate(density.begin(), density.begin() + 1001, 0.0);
    printf("%.6g %u\n", near_wall, sort_batches(320));
}
