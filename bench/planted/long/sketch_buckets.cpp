// A bucket is found by a remainder, though the table's size is a power of two. The fix masks.
// build: g++ -O2
// kinds: division
#include <cstdint>
#include <vector>

#include "../innocent.h"

constexpr int KEYS = 2000;
constexpr int STEPS = 190000;

// Counts how often keys occur, in little room and with some error.
class Sketch
{
  public:
    explicit Sketch(size_t buckets) : counts(buckets)
    {
    }

    void add(const std::vector<uint64_t> &keys, uint64_t salt)
    {
        const uint64_t size = counts.size();
        for (uint64_t key : keys) {
            uint64_t hash = (key ^ salt) * 0x9e3779b97f4a7c15;
#ifdef FIXED
            counts[hash & (size - 1)]++;
#else
            counts[hash % size]++; // HERE
#endif
        }
    }

    unsigned in_bucket(size_t bucket) const
    {
        return counts[bucket];
    }

  private:
    std::vector<unsigned> counts;
};

KERNEL size_t configured_buckets()
{
    return 4096;
}

int main()
{
    std::vector<uint64_t> keys(KEYS);
    for (int i = 0; i < KEYS; i++)
        keys[i] = uint64_t(scramble(i, 30)) << 20 | scramble(i, 20);
    Sketch sketch(configured_buckets());
    for (int step = 0; step < STEPS; step++)
        sketch.add(keys, step);
    printf("%u %u\n", sketch.in_bucket(99), sort_batches(320));
}
