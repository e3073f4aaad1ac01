// Each kernel spends its time in a library or in the kernel, at the line that bears its name. It
// runs for a fixed CPU time, and the program prints how many rounds that was. With a second
// argument, it does that many rounds, and `copy` follows the advice of its finding.
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <thread>
#include <vector>

#include "cpu_spell.h"

#define KERNEL extern "C" __attribute__((noipa))

enum {
    CALLS = 1000, // in each round
    SIZE = 8192,
    LARGE = 40 << 20, // malloc never keeps a block of this size
};

static bool is_fixed;
static double from[SIZE], to[SIZE];

KERNEL void use(const void *)
{
}

KERNEL void power()
{
    for (int i = 0; i < CALLS; i++)
        to[i] = std::pow(from[i], 2.5); // power
}

KERNEL void allocate()
{
    for (int i = 0; i < CALLS; i++) {
        void *block = malloc(2000); // allocate
        use(block);
        free(block);
    }
}

KERNEL void copy()
{
    for (int i = 0; i < CALLS; i++) {
        memcpy(to, from, is_fixed ? 64 : sizeof to); // copy
        use(to);
    }
}

KERNEL void by_value()
{
    static const std::vector<double> values(SIZE);
    for (int i = 0; i < CALLS; i++)
        use(std::vector<double>(values).data()); // by_value
}

KERNEL void small_writes()
{
    static int fd = open("output", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < CALLS; i++)
        if (write(fd, from + i, sizeof *from) < 0) // small_writes
            abort();
}

KERNEL void large_writes()
{
    static int fd = open("output", O_WRONLY | O_CREAT, 0600);
    static std::vector<char> data(4 << 20);
    if (pwrite(fd, data.data(), data.size(), 0) < 0)
        abort();
}

KERNEL void flushes()
{
    static std::ofstream out("output");
    for (int i = 0; i < CALLS; i++)
        out << std::endl; // flushes
}

KERNEL void format()
{
    char text[40];
    for (int i = 0; i < CALLS; i++)
        snprintf(text, sizeof text, "%.17g", from[i] / 7); // format
    use(text);
}

static void count_under_lock()
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 500 * CALLS; i++) {
        pthread_mutex_lock(&mutex); // locks
        to[0]++;
        pthread_mutex_unlock(&mutex);
    }
}

KERNEL void locks()
{
    std::thread other(count_under_lock);
    count_under_lock();
    other.join();
}

KERNEL void fresh_pages()
{
    char *block = static_cast<char *>(malloc(LARGE)); // fresh_pages
    for (int i = 0; i < LARGE; i += 4096)
        block[i] = 1;
    use(block);
    free(block);
}

// The copying inside qsort is the library's own affair.
KERNEL void sort()
{
    static char records[50 * CALLS][32];
    qsort(records, 50 * CALLS, sizeof *records, [](const void *, const void *) { return 1; });
}

int main(int argc, char **argv)
{
#define ROW(name)   \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)();
    } kernels[] = {
        ROW(power),        ROW(allocate),     ROW(copy),    ROW(by_value),
        ROW(small_writes), ROW(large_writes), ROW(flushes), ROW(format),
        ROW(locks),        ROW(fresh_pages),  ROW(sort),
    };
    for (int i = 0; i < SIZE; i++)
        from[i] = 300 + i;
    is_fixed = argc > 2;
    long rounds = 0;
    cpu_spell spell = cpu_spell_of_ms(300);
    for (const auto &kernel : kernels)
        if (strcmp(kernel.name, argv[1]) == 0)
            for (; is_fixed ? rounds < atol(argv[2]) : cpu_spell_lasts(&spell); rounds++)
                kernel.run();
    printf("%ld\n", rounds);
}
