// The child keeps the collector safe from the memory that is needed, and can be killed when its
// time is up. It writes to shared memory as it goes. Rounds over all figures spread the trials of
// each over the whole time, and so past a short disturbance; a busy machine gets fewer rounds.
#include "machine/calibration/measure.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/raw_syscall.h"
#include "machine/calibration/all_cores.h"
#include "machine/calibration/cycle_clock.h"
#include "machine/calibration/events.h"
#include "machine/calibration/instructions.h"
#include "machine/calibration/levels.h"
#include "machine/calibration/statistics.h"
#include "machine/surroundings.h"

#define LEAST_ON_CPU 0.85 // of the time

enum {
    ROUNDS = 6,
    PASSES = 4, // over the instructions, in a round
    // From the start, in milliseconds.
    FILLED_MS = 700,
    LAST_ROUND_MS = 950,
    ALL_CORES_MS = 1650,
    KILLED_MS = 1800,
};

struct shared {
    struct calibration calibration;
    bool finished;
};

static uint64_t after(uint64_t start_ns, uint64_t ms)
{
    return start_ns + ms * 1000000;
}

// Returns whether the trials agree.
static bool measure_core(struct instruction_trials *instructions, struct calibration *calibration)
{
    double hz[PASSES];
    for (int pass = 0; pass < PASSES; pass++) {
        hz[pass] = cycle_clock_hz();
        instruction_trials_extend(instructions);
    }
    keep_most(&calibration->clock_hz, quantile(hz, PASSES, 0.5));
    events_measure(calibration);
    return instruction_trials_conclude(instructions, calibration);
}

// Returns whether it had a core to itself.
static bool measure_one_core(const struct calibration_topology *topology, uint64_t start_ns,
                             struct calibration *calibration)
{
    struct instruction_trials *instructions = instruction_trials_create();
    bool agrees = measure_core(instructions, calibration);
    struct level_trials levels;
    level_trials_init(&levels, topology, after(start_ns, FILLED_MS), calibration);
    for (int round = 0; round < ROUNDS; round++) {
        level_trials_extend(&levels, calibration);
        if (clock_monotonic_ns() > after(start_ns, LAST_ROUND_MS))
            break;
        agrees = measure_core(instructions, calibration);
    }
    level_trials_deinit(&levels);
    return agrees && calibration->levels[MEMORY_DRAM].data_bytes > 0 &&
           (double)raw_clock_ns(CLOCK_PROCESS_CPUTIME_ID) >
               LEAST_ON_CPU * (double)(clock_monotonic_ns() - start_ns);
}

static void measure(bool whole_job, uint64_t start_ns, struct calibration *calibration)
{
    struct calibration_topology topology;
    calibration_topology_init(&topology, whole_job);
    calibration->cores = (double)MAX_OF(topology.cores.count, 1U);
    calibration->cpus = MAX_OF(topology.cpus, 1U);
    struct load_watch load = load_watch_start();
    bool was_alone = measure_one_core(&topology, start_ns, calibration);
    was_alone &= all_cores_measure(&topology, after(start_ns, ALL_CORES_MS), calibration);
    calibration->disturbed = !was_alone || load_watch_saw_others(&load);
}

// Using all cores includes leaving all but one idle.
static void raise_to_one_core(struct calibration *calibration)
{
    const struct level_figures *memory = &calibration->levels[MEMORY_DRAM];
    if (calibration->cores > 1 && calibration->all_cores_best_bandwidth == 0)
        return;
    keep_most(&calibration->all_cores_read_bandwidth, memory->read_bandwidth);
    keep_most(&calibration->all_cores_update_bandwidth, memory->update_bandwidth);
    keep_most(&calibration->all_cores_best_bandwidth, memory->best_bandwidth);
}

// The child holds the pipe's other end, so its death ends the wait.
static void await(pid_t child, int pipe_end, uint64_t deadline_ns)
{
    struct pollfd end = {.fd = pipe_end, .events = POLLIN};
    while (poll(&end, 1, (int)(excess_ns(deadline_ns, clock_monotonic_ns()) / 1000000)) < 0 &&
           clock_monotonic_ns() < deadline_ns)
        continue;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

bool calibration_measure(bool whole_job, struct calibration *calibration)
{
    uint64_t start_ns = clock_monotonic_ns();
    *calibration = (struct calibration){.disturbed = 1};
    struct shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return false;
    shared->calibration = *calibration;
    int ends[2] = {-1, -1};
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "fathom-measure");
        measure(whole_job, start_ns, &shared->calibration);
        shared->finished = true;
        _exit(0);
    }
    close(ends[1]);
    if (child > 0)
        await(child, ends[0], after(start_ns, KILLED_MS));
    close(ends[0]);
    *calibration = shared->calibration;
    raise_to_one_core(calibration);
    bool finished = shared->finished;
    munmap(shared, sizeof *shared);
    return finished;
}
