#include "machine/calibration/calibrate.h"

#include <errno.h>
#include <math.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "machine/calibration/measure.h"
#include "machine/calibration/topology.h"
#include "sources/machine_cache.h"

// A disturbed calibration is measured again after this long, and then ever more seldom, so that a
// machine which is always busy does not pay for it often.
#define FIRST_RETRY_SECONDS 3600.0
#define RETRY_GROWTH 4
#define LONGEST_RETRY_SECONDS (30 * 24 * 3600.0)

enum {
    PROMPT_ATTEMPTS = 3, // while none has got through
    LONGEST_WAIT_NS = 1900000000,
    POLL_US = 20000,
};

static bool is_due(const struct cached_calibration *cached, bool whole_job)
{
    if (!cached->attempts || (!cached->finished && cached->attempts < PROMPT_ATTEMPTS))
        return true;
    // What a few cores get from memory says little about what many do.
    if (cached->finished && calibration_cpu_count(whole_job) >= 2 * cached->figures.cpus)
        return true;
    double age = fabs((double)(time(NULL) - cached->measured_unix));
    return cached->figures.disturbed > 0 &&
           age >= fmin(FIRST_RETRY_SECONDS * pow(RETRY_GROWTH, cached->attempts - 1),
                       LONGEST_RETRY_SECONDS);
}

// Two that measured at once would disturb each other. Returns whether another was measuring; a file
// system without locks says that none was.
static bool wait_for_other(int folder)
{
    uint64_t deadline_ns = clock_monotonic_ns() + LONGEST_WAIT_NS;
    bool waited = false;
    while (flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           clock_monotonic_ns() < deadline_ns) {
        waited = true;
        usleep(POLL_US);
    }
    return waited;
}

// With little time or room, memory is measured on less data, of which the caches hold more. Those
// figures are too fast, and must not outlast better ones.
static void forget_memory_if_smaller(struct calibration *one, const struct calibration *other)
{
    if (one->levels[MEMORY_DRAM].data_bytes < other->levels[MEMORY_DRAM].data_bytes)
        one->levels[MEMORY_DRAM] = (struct level_figures){0};
}

static void measure_again(bool whole_job, struct cached_calibration *cached)
{
    struct calibration earlier = cached->figures;
    bool got_through = calibration_measure(whole_job, &cached->figures);
    cached->finished |= got_through && cached->figures.levels[MEMORY_DRAM].data_bytes > 0;
    if (cached->attempts) {
        // An undisturbed measurement on fewer cores does not vouch for this one.
        if (cached->figures.cpus > earlier.cpus)
            earlier.disturbed = 1;
        forget_memory_if_smaller(&earlier, &cached->figures);
        forget_memory_if_smaller(&cached->figures, &earlier);
        calibration_keep_best(&cached->figures, &earlier);
    }
    cached->attempts++;
    cached->measured_unix = time(NULL);
    error_destroy(machine_cache_write_calibration(cached));
}

void calibration_obtain(struct calibration_request request, struct calibration *calibration)
{
    struct cached_calibration cached;
    machine_cache_read_calibration(&cached);
    if (request.may_measure && is_due(&cached, request.whole_job)) {
        CLEANUP_CLOSE int folder = machine_cache_open_for_calibration();
        bool waited = wait_for_other(folder);
        machine_cache_read_calibration(&cached);
        if (!waited && is_due(&cached, request.whole_job))
            measure_again(request.whole_job, &cached);
    }
    *calibration = cached.figures;
}
