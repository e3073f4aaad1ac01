// Two threads keep their own statistics side by side in one cache line. It needs two free cores.
// build: clang++ -O2 -pthread
// kinds: false_sharing
#include <thread>
#include <vector>

#include "../innocent.h"

constexpr int WORKERS = 2;
constexpr int READINGS = 4096;
constexpr int STEPS = 150000;

#ifdef FIXED
constexpr int APART = 128;
#else
constexpr int APART = 4;
#endif

struct alignas(APART) Statistics {
    unsigned by_range[8];
};

alignas(128) static Statistics statistics[WORKERS];

KERNEL void classify(Statistics &own, const std::vector<unsigned short> &readings)
{
    for (unsigned short reading : readings)
        own.by_range[reading >> 13]++; // HERE
}

static void work(int worker)
{
    std::vector<unsigned short> readings(READINGS);
    for (int i = 0; i < READINGS; i++)
        readings[i] = scramble(worker * READINGS + i, 16);
    for (int step = 0; step < STEPS; step++)
        classify(statistics[worker], readings);
}

int main()
{
    std::vector<std::thread> threads;
    for (int worker = 0; worker < WORKERS; worker++)
        threads.emplace_back(work, worker);
    for (std::thread &thread : threads)
        thread.join();
    printf("%u %.6g\n", statistics[0].by_range[3] + statistics[1].by_range[3], oscillate(200));
}
