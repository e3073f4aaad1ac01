#include "base/calibration.h"

#include <string.h>

#include "base/macros.h"

enum better {
    LOWER,
    HIGHER,
};

struct figure {
    const char *name;
    size_t offset;
    enum better better;
};

#define NAMED(name, member, better) {name, offsetof(struct calibration, member), better},
#define FIGURE(member, better) NAMED(#member, member, better)
#define TIMING(name, constant, width)                                       \
    NAMED(name ".latency", timings[TIMED_##constant][width].latency, LOWER) \
    NAMED(name ".interval", timings[TIMED_##constant][width].interval, LOWER)
#define INTEGER_TIMING(constant, name) TIMING(#name, constant, TIMED_SCALAR)
#define VECTOR_TIMINGS(constant, name)              \
    TIMING(#name ".scalar", constant, TIMED_SCALAR) \
    TIMING(#name ".128", constant, TIMED_128)       \
    TIMING(#name ".256", constant, TIMED_256)       \
    TIMING(#name ".512", constant, TIMED_512)
#define FLOPS(name, width)                                     \
    NAMED("flops.dp." name, flops[0][width][0], HIGHER)        \
    NAMED("flops.dp." name ".fma", flops[0][width][1], HIGHER) \
    NAMED("flops.sp." name, flops[1][width][0], HIGHER)        \
    NAMED("flops.sp." name ".fma", flops[1][width][1], HIGHER)
#define OF_LEVEL(name, level, member, better) NAMED(name "." #member, levels[level].member, better)
#define LEVEL(name, level)                          \
    OF_LEVEL(name, level, cache_bytes, HIGHER)      \
    OF_LEVEL(name, level, data_bytes, HIGHER)       \
    OF_LEVEL(name, level, latency_ns, LOWER)        \
    OF_LEVEL(name, level, random_ns, LOWER)         \
    OF_LEVEL(name, level, read_bandwidth, HIGHER)   \
    OF_LEVEL(name, level, update_bandwidth, HIGHER) \
    OF_LEVEL(name, level, best_bandwidth, HIGHER)

// clang-format off
static const struct figure figures[] = {
    FIGURE(clock_hz, HIGHER)
    FIGURE(issue_width, HIGHER)
    FIGURE(window, HIGHER)
    FIGURE(integer_queue, HIGHER)
    FIGURE(vector_queue, HIGHER)
    FIGURE(misprediction_cycles, LOWER)
    TIMED_INTEGER_OPERATIONS(INTEGER_TIMING)
    TIMED_VECTOR_OPERATIONS(VECTOR_TIMINGS)
    FLOPS("scalar", TIMED_SCALAR)
    FLOPS("128", TIMED_128)
    FLOPS("256", TIMED_256)
    FLOPS("512", TIMED_512)
    LEVEL("L1", MEMORY_L1)
    LEVEL("L2", MEMORY_L2)
    LEVEL("L3", MEMORY_LAST_CACHE)
    LEVEL("memory", MEMORY_DRAM)
    FIGURE(tlb_miss_ns, LOWER)
    FIGURE(random_tlb_miss_ns, LOWER)
    FIGURE(page_fault_ns, LOWER)
    FIGURE(system_call_ns, LOWER)
    FIGURE(cores, HIGHER)
    FIGURE(cpus, HIGHER)
    FIGURE(all_cores_read_bandwidth, HIGHER)
    FIGURE(all_cores_update_bandwidth, HIGHER)
    FIGURE(all_cores_best_bandwidth, HIGHER)
    FIGURE(line_transfer_ns, LOWER)
    FIGURE(contended_atomic_ns, LOWER)
    FIGURE(contended_write_ns, LOWER)
    FIGURE(disturbed, LOWER)
};
// clang-format on

unsigned calibration_vector_bits(const struct calibration *calibration)
{
    for (enum timed_width width = TIMED_512; width > TIMED_SCALAR; width--)
        if (calibration->timings[TIMED_ADD][width].interval > 0)
            return 64U << width;
    return 0;
}

size_t calibration_figure_count(void)
{
    return COUNT_OF(figures);
}

const char *calibration_figure_name(size_t figure)
{
    return figures[figure].name;
}

double calibration_figure(const struct calibration *calibration, size_t figure)
{
    return *(const double *)((const char *)calibration + figures[figure].offset);
}

static double *place_of(struct calibration *calibration, size_t figure)
{
    return (double *)((char *)calibration + figures[figure].offset);
}

void calibration_set_figure(struct calibration *calibration, size_t figure, double value)
{
    *place_of(calibration, figure) = value;
}

double *calibration_find(struct calibration *calibration, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (strcmp(figures[i].name, name) == 0)
            return place_of(calibration, i);
    return NULL;
}

void calibration_keep_best(struct calibration *calibration, const struct calibration *other)
{
    double disturbed = MIN_OF(calibration->disturbed, other->disturbed);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double *own = place_of(calibration, i), value = calibration_figure(other, i);
        if (value > 0 && (*own == 0 || (figures[i].better == HIGHER) == (value > *own)))
            *own = value;
    }
    calibration->disturbed = disturbed;
}
