// The time step is found from two fields of cells that are 192 bytes each.
// build: g++ -O2
// kinds: strided_access
#include <algorithm>
#include <vector>

#include "../innocent.h"

constexpr int CELLS = 400000;
constexpr int STEPS = 300;

struct Limits {
    float width, speed;
};

struct Cell {
    double conserved[5], flux[15], volume, pressure, temperature;
    Limits limits;
};

class Mesh
{
  public:
    explicit Mesh(int count) : cells(count), limits(count)
    {
        for (int i = 0; i < count; i++)
            set_limits(i, {1 + float(noise(i)), 1 + float(noise(i + count))});
    }

    void set_limits(int i, Limits value)
    {
        cells[i].limits = limits[i] = value;
    }

    // How many cells a wave would cross in that time.
    long too_fast(float dt) const
    {
        long count = 0;
#ifdef FIXED
        for (const Limits &cell : limits)
            count += cell.speed * dt > cell.width;
#else
        for (const Cell &cell : cells)
            count += cell.limits.speed * dt > cell.limits.width; // HERE
#endif
        return count;
    }

  private:
    std::vector<Cell> cells;
    std::vector<Limits> limits;
};

int main()
{
    Mesh mesh(CELLS);
    float dt = 1;
    for (int step = 0; step < STEPS; step++) {
        dt *= mesh.too_fast(dt) > CELLS / 100 ? 0.98F : 1.01F;
        mesh.set_limits(step, {1, std::min(2.0F, 1 + dt)});
    }
    printf("%.6g %.6g\n", dt, oscillate(190));
}
