#include "machine/pinned/trial.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/raw_syscall.h"

enum {
    // Trials are shorter than a time slice, so that some go undisturbed even on a busy machine.
    WARM_UP_NS = 700000,
    TRIAL_NS = 2000000,
    MEMORY_TRIAL_NS = 5000000,
    FLOP_ROUNDS = 20000, // these two take some 50 us
    PIECE_BYTES = 3 << 20,
    GRAIN = 12 * KERNEL_BLOCK * sizeof(double), // divides into one to four arrays
};

struct heat {
    const struct testbed *testbed;
    const struct trial *trial;
    uint64_t *places;
    uint64_t start_ns;
    uint64_t end_ns;
    struct trial_result *results;
};

static uint64_t cache_data_bytes(const struct testbed_core *core, unsigned level, bool alone)
{
    uint64_t share = testbed_cache_share(core, level, alone);
    if (level == 0)
        return share / 4 * 3;
    // A last level that is hardly larger than the one before holds only what that one evicts.
    uint64_t nearer = testbed_cache_share(core, level - 1, alone);
    return share >= 4 * nearer ? MIN_OF(share / 2, 8 * nearer) : nearer + share / 2;
}

uint64_t trial_data_bytes(const struct testbed *testbed, const struct testbed_core *core,
                          unsigned level, bool alone)
{
    uint64_t room = alone ? core->bytes_alone : core->bytes_together, bytes = room;
    if (level == LEVEL_OF_MEMORY ? testbed->is_cramped : level >= core->cache_levels)
        return 0;
    if (level != LEVEL_OF_MEMORY)
        bytes = cache_data_bytes(core, level, alone);
    bytes -= bytes % (bytes >= 2 * PIECE_BYTES ? PIECE_BYTES : GRAIN);
    return bytes <= room ? bytes : 0;
}

// Large data is taken piece by piece, always going on where the last trial stopped, so that what
// comes next is what has been out of the caches longest.
struct walk {
    const struct array_kernel *kernel;
    char *data;
    uint64_t data_bytes;
    uint64_t piece_bytes;
    uint64_t place;
};

static double walk_on(struct walk *walk)
{
    const struct array_kernel *kernel = walk->kernel;
    if (walk->place + walk->piece_bytes > walk->data_bytes)
        walk->place = 0;
    size_t length = walk->piece_bytes / kernel->arrays / sizeof(double);
    size_t passes = MAX_OF(PIECE_BYTES / walk->piece_bytes, 1);
    double *arrays[MOST_ARRAYS];
    for (size_t i = 0; i < kernel->arrays; i++)
        arrays[i] = (double *)(walk->data + walk->place) + i * length;
    kernel->run(arrays, length, passes);
    walk->place += walk->piece_bytes;
    return (double)(passes * length * sizeof(double) * (kernel->loads + kernel->stores));
}

static struct walk walk_start(const struct heat *heat, unsigned member)
{
    const struct trial *trial = heat->trial;
    const struct testbed_core *core = &heat->testbed->cores.items[member];
    uint64_t bytes = trial_data_bytes(heat->testbed, core, trial->level, trial->alone);
    return (struct walk){
        .kernel = trial->array_kernel,
        .data = (char *)core->memory,
        .data_bytes = bytes,
        .piece_bytes = bytes >= 2 * PIECE_BYTES ? PIECE_BYTES : bytes,
        .place = trial->level == LEVEL_OF_MEMORY ? heat->places[member] : 0,
    };
}

static void walk_end(const struct heat *heat, unsigned member, const struct walk *walk)
{
    if (heat->trial->level == LEVEL_OF_MEMORY)
        heat->places[member] = walk->place;
}

// Until the caches are full of this kernel's lines, its stores cost no writing back.
static void fill_caches(void *context, unsigned member)
{
    const struct heat *heat = context;
    struct walk walk = walk_start(heat, member);
    uint64_t cached =
        testbed_last_cache_share(&heat->testbed->cores.items[member], heat->trial->alone);
    for (uint64_t bytes = 0; walk.piece_bytes && bytes < MIN_OF(cached, 2 * walk.data_bytes);
         bytes += walk.piece_bytes)
        walk_on(&walk);
    walk_end(heat, member, &walk);
}

static double step(const struct trial *trial, struct walk *walk)
{
    if (trial->array_kernel)
        return walk_on(walk);
    trial->flop_kernel->run(FLOP_ROUNDS);
    return (double)FLOP_ROUNDS * trial->flop_kernel->flops;
}

// Each thread's time covers the whole of the common window, so their rates add up.
static void race(void *context, unsigned member)
{
    const struct heat *heat = context;
    struct walk walk = heat->trial->array_kernel ? walk_start(heat, member) : (struct walk){0};
    if (heat->trial->array_kernel && !walk.piece_bytes)
        return;
    uint64_t cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID), now_ns = clock_monotonic_ns();
    uint64_t begin_ns = MIN_OF(now_ns, heat->start_ns);
    double work = 0, all_work = 0;
    do {
        if (now_ns < heat->start_ns) {
            begin_ns = now_ns;
            work = 0;
        }
        double more = step(heat->trial, &walk);
        work += more;
        all_work += more;
    } while ((now_ns = clock_monotonic_ns()) < heat->end_ns);
    cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    heat->results[member] = (struct trial_result){work / seconds_from_ns(now_ns - begin_ns),
                                                  all_work / seconds_from_ns(MAX_OF(cpu_ns, 1))};
    walk_end(heat, member, &walk);
}

struct trial_result trial_run_kernel(const struct testbed *testbed, const struct trial *trial,
                                     uint64_t *places)
{
    unsigned members = trial->alone ? 1 : (unsigned)testbed->cores.count;
    CLEANUP_FREE struct trial_result *results = memory_zeroed(members, sizeof *results);
    struct heat heat = {.testbed = testbed, .trial = trial, .results = results};
    heat.places = places;
    if (trial->array_kernel)
        team_run(testbed->team, members, fill_caches, &heat);
    // Waking each thread takes a few microseconds.
    heat.start_ns = clock_monotonic_ns() + WARM_UP_NS + 10000 * (uint64_t)members;
    heat.end_ns = heat.start_ns + (trial->level == LEVEL_OF_MEMORY ? MEMORY_TRIAL_NS : TRIAL_NS);
    team_run(testbed->team, members, race, &heat);
    struct trial_result sum = {0};
    for (unsigned i = 0; i < members; i++) {
        sum.rate += results[i].rate;
        sum.rate_on_cpu += results[i].rate_on_cpu;
    }
    return sum;
}
