// A function returns a few neighbours in a vector that it grows. The fix uses one vector again.
// build: g++ -O2
// kinds: allocation
#include <vector>

#include "../innocent.h"

constexpr int SIDE = 100;
constexpr int STEPS = 3200;

static void list_neighbours(int site, std::vector<int> &found)
{
    for (int offset : {-SIDE, -1, 1, SIDE})
        if (site + offset >= 0 && site + offset < SIDE * SIDE)
            found.push_back(site + offset); // HERE
}

class Lattice
{
  public:
    Lattice() : values(SIDE * SIDE), next(SIDE * SIDE)
    {
        for (int site = 0; site < SIDE * SIDE; site++)
            values[site] = noise(site);
    }

    void relax()
    {
#ifdef FIXED
        std::vector<int> neighbours;
#endif
        for (int site = 0; site < SIDE * SIDE; site++) {
#ifdef FIXED
            neighbours.clear();
#else
            std::vector<int> neighbours; // HERE
#endif
            list_neighbours(site, neighbours); // HERE
            double sum = 0;
            for (int other : neighbours)
                sum += values[other];
            next[site] = 0.25 * sum;
        } // HERE
        values.swap(next);
    }

    double middle() const
    {
        return values[SIDE * SIDE / 2];
    }

  private:
    std::vector<double> values, next;
};

int main()
{
    Lattice lattice;
    for (int step = 0; step < STEPS; step++)
        lattice.relax();
    printf("%.6g %.6g\n", lattice.middle(), diffuse(450));
}
