#include "machine/calibration/roofs.h"

// Only memory's bandwidth was measured on all cores. For the rest, as many times one core's rate is
// a limit that they cannot exceed.
static void add_roof(const struct calibration *calibration, struct roof roof, roof_list *roofs)
{
    if (roof.one_core < 1)
        return;
    roof.kernel = ROOF_OF_CALIBRATION;
    roof.cores = (unsigned)calibration->cores;
    roof.cpus = (unsigned)calibration->cpus;
    roof.busy = calibration->disturbed > 0;
    roof.all_cores = roof.all_cores > 0 ? roof.all_cores : roof.one_core * roof.cores;
    *array_push(roofs) = roof;
}

static void add_arithmetic(const struct calibration *calibration, bool single, roof_list *roofs)
{
    for (enum timed_width width = TIMED_SCALAR; width < TIMED_WIDTHS; width++) {
        struct roof roof = {
            .name = single ? "sp" : "dp",
            .vector_bits = width == TIMED_SCALAR && single ? 32 : 64U << width,
        };
        for (int fma = 0; fma < 2; fma++) {
            roof.fma = fma;
            roof.one_core = calibration->flops[single][width][fma];
            add_roof(calibration, roof, roofs);
        }
    }
}

void calibration_roofs(const struct calibration *calibration, roof_list *roofs)
{
    static const char *const names[] = {"L1", "L2", "L3", [MEMORY_DRAM] = ROOF_OF_MEMORY};
    // Without memory's roof, whatever waits for memory would seem far below every roof.
    if (!calibration_is_whole(calibration) || calibration->levels[MEMORY_DRAM].best_bandwidth == 0)
        return;
    add_arithmetic(calibration, false, roofs);
    add_arithmetic(calibration, true, roofs);
    for (enum memory_level level = MEMORY_L1; level < MEMORY_LEVELS; level++) {
        const struct level_figures *figures = &calibration->levels[level];
        struct roof roof = {
            .name = names[level],
            .cache_bytes = (uint64_t)figures->cache_bytes,
            .data_bytes = (uint64_t)figures->data_bytes,
            .one_core = figures->best_bandwidth,
            .all_cores = level == MEMORY_DRAM ? calibration->all_cores_best_bandwidth : 0,
        };
        add_roof(calibration, roof, roofs);
    }
}
