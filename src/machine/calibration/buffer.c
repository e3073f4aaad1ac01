#include "machine/calibration/buffer.h"

#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "machine/calibration/statistics.h"

enum {
    HUGE_PAGE = 2 << 20,
    GRAIN = 12 * KERNEL_BLOCK * sizeof(double), // divides into one to four arrays
    PIECE_BYTES = 171 * GRAIN,
};

struct buffer buffer_create(uint64_t bytes, uint64_t deadline_ns)
{
    bytes = ALIGN_UP(bytes, HUGE_PAGE);
    char *mapped =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return (struct buffer){0};
    struct buffer buffer = {.data = mapped + -(uintptr_t)mapped % HUGE_PAGE};
    madvise(buffer.data, bytes, MADV_HUGEPAGE);
    do {
        double *page = (double *)(buffer.data + buffer.bytes);
        for (size_t i = 0; i < HUGE_PAGE / sizeof *page; i++)
            page[i] = 1;
        buffer.bytes += HUGE_PAGE;
    } while (buffer.bytes < bytes && clock_monotonic_ns() < deadline_ns);
    return buffer;
}

// What was mapped and never touched goes with the process.
void buffer_destroy(struct buffer *buffer)
{
    if (buffer->data)
        munmap(buffer->data, buffer->bytes);
    *buffer = (struct buffer){0};
}

double buffer_walk(struct buffer *buffer, uint64_t bytes, const struct array_kernel *kernel)
{
    uint64_t piece = MIN_OF(bytes - bytes % GRAIN, PIECE_BYTES);
    if (!piece)
        return 0;
    if (buffer->place + piece > bytes)
        buffer->place = 0;
    size_t length = piece / kernel->arrays / sizeof(double), passes = PIECE_BYTES / piece;
    double *arrays[MOST_ARRAYS];
    for (size_t i = 0; i < kernel->arrays; i++)
        arrays[i] = (double *)(buffer->data + buffer->place) + i * length;
    kernel->run(arrays, length, passes);
    buffer->place += piece;
    return (double)(passes * length * sizeof(double) * (kernel->loads + kernel->stores));
}

// Those that compute would change the ones, which the chase of pointers relies on.
struct bandwidth_kernels bandwidth_kernels_for(enum memory_level level)
{
    struct bandwidth_kernels chosen = {0};
    for (size_t i = 0; i < ARRAY_KERNELS; i++) {
        const struct array_kernel *kernel = &(*kernel_sets())->array_kernels[i];
        if (!kernel->flops && (level == MEMORY_DRAM || !kernel->streams))
            chosen.kernels[chosen.count++] = kernel;
    }
    return chosen;
}

void bandwidths_raise(const struct array_kernel *kernel, double rate, double *read, double *update,
                      double *best)
{
    if (!kernel->stores)
        keep_most(read, rate);
    else if (kernel->loads && kernel->arrays == 1)
        keep_most(update, rate);
    keep_most(best, rate);
}
