// A Gaussian is evaluated at every point of a grid. The fix makes it a product of two short tables.
// build: g++ -O2
// kinds: math_calls
#include <array>
#include <cmath>
#include <vector>

#include "../innocent.h"

constexpr int SIDE = 48;
constexpr int STEPS = 120000;

class Density
{
  public:
    void add(double x, double y)
    {
#ifdef FIXED
        std::array<double, SIDE> along;
        for (int j = 0; j < SIDE; j++)
            along[j] = std::exp(-sharpness * (j - x) * (j - x));
#endif
        for (int i = 0; i < SIDE; i++) {
            double *row = &grid[i * SIDE], dy = i - y;
#ifdef FIXED
            double across = std::exp(-sharpness * dy * dy);
            for (int j = 0; j < SIDE; j++)
                row[j] += across * along[j];
#else
            for (int j = 0; j < SIDE; j++)
                row[j] += std::exp(-sharpness * ((j - x) * (j - x) + dy * dy)); // HERE
#endif
        }
    }

    double at(int i, int j) const
    {
        return grid[i * SIDE + j];
    }

  private:
    double sharpness = 0.01;
    std::vector<double> grid = std::vector<double>(SIDE * SIDE);
};

int main()
{
    Density density;
    for (int step = 0; step < STEPS; step++)
        density.add(SIDE * noise(2 * step), SIDE * noise(2 * step + 1));
    printf("%.6g %u\n", density.at(20, 30), sort_batches(320));
}
