// Nothing is wrong but the flags, which leave every small function a call.
// build: clang++ -O0
// fix: -O2
// kinds: unoptimized
#include <vector>

#include "../innocent.h"

constexpr int BEADS = 500;
constexpr int STEPS = 63000;

struct Point {
    double x, y;
};

static Point operator+(Point a, Point b) // HERE
{                                        // HERE
    return {a.x + b.x, a.y + b.y};       // HERE
}

static Point operator*(double factor, Point a) // HERE
{                                              // HERE
    return {factor * a.x, factor * a.y};       // HERE
}

using Points = std::vector<Point>;

static void shake(Points &place, Points &speed, double dt)        // HERE
{                                                                 // HERE
    for (int i = 1; i < BEADS - 1; i++) {                         // HERE
        Point pull = place[i - 1] + place[i + 1] + -2 * place[i]; // HERE
        speed[i] = speed[i] + dt * pull;                          // HERE
    }                                                             // HERE
    for (int i = 1; i < BEADS - 1; i++)                           // HERE
        place[i] = place[i] + dt * speed[i];                      // HERE
}

int main()
{
    Points place(BEADS), speed(BEADS);
    for (int i = 0; i < BEADS; i++)
        place[i] = {double(i), 1 + noise(i)};
    for (int step = 0; step < STEPS; step++)
        shake(place, speed, 0.01);
    printf("%.6g %.6g\n", place[99].y, oscillate(79));
}
