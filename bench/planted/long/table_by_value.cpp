// A table is passed by value to a function that reads two entries. The fix passes a reference.
// build: clang++ -O2
// kinds: copying
#include <vector>

#include "../innocent.h"

constexpr int ENTRIES = 9000;
constexpr int ZONES = 100;
constexpr int STEPS = 16000;

struct Table {
    double spacing;
    std::vector<double> values;
};

#ifdef FIXED
using TableArgument = const Table &;
#else
using TableArgument = Table;
#endif

KERNEL double interpolate(TableArgument table, double x)
{
    double place = x / table.spacing;
    int below = int(place);
    return table.values[below] + (place - below) * (table.values[below + 1] - table.values[below]);
}

static Table opacities()
{
    Table table{1.0 / (ENTRIES - 2), std::vector<double>(ENTRIES)};
    for (int i = 0; i < ENTRIES; i++)
        table.values[i] = 0.2 + 0.6 * i / ENTRIES;
    return table;
}

int main()
{
    const Table table = opacities();
    std::vector<double> temperatures(ZONES);
    for (int zone = 0; zone < ZONES; zone++)
        temperatures[zone] = noise(zone);
    for (int step = 0; step < STEPS; step++)
        for (double &temperature : temperatures)
            temperature += 1e-4 * (interpolate(table, temperature) - temperature); // HERE
    printf("%.6g %.6g\n", temperatures[9], oscillate(180));
}
