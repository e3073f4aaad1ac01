// On a busy machine the threads seldom all run at once, and only such moments say anything. So they
// never wait for each other to start: they follow the clock, and the moments are picked afterwards.
#include "machine/calibration/all_cores.h"

#include <stdatomic.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "machine/calibration/buffer.h"
#include "machine/calibration/statistics.h"
#include "machine/surroundings.h"
#include "machine/team.h"

#define WELL_ATTENDED 0.8 // of the slots, for each thread

enum {
    BEYOND_CACHE = 4,
    LEAST_BUFFER_BYTES = 8 << 20,
    SLOT_NS = 1000000,
    KERNEL_SLOTS = 12, // in a row
    FILLING_SLOTS = 2, // of those, while the caches still hold another kernel's lines
    SLOTS = 2 * 7 * KERNEL_SLOTS,
    BATCH = 256,
    BATCHES = 200,
    LEAST_BATCHES = 10,
};

struct streams {
    const struct calibration_topology *topology;
    struct bandwidth_kernels kernels;
    uint64_t bytes; // for each thread
    uint64_t start_ns;
    uint64_t end_ns;
    struct buffer *buffers;
    double (*moved)[SLOTS]; // bytes, by thread and slot
};

// Each touches its own memory first, which puts that near its core.
static void prepare_stream(void *context, unsigned member)
{
    struct streams *streams = context;
    calibration_pin(streams->topology->cores.items[member]);
    streams->buffers[member] = buffer_create(streams->bytes, streams->end_ns);
}

static const struct array_kernel *kernel_of_slot(const struct streams *streams, uint64_t slot)
{
    return streams->kernels.kernels[slot / KERNEL_SLOTS % streams->kernels.count];
}

// A piece that spans the end of a slot is shared out by time.
static void stream(void *context, unsigned member)
{
    struct streams *streams = context;
    struct buffer *buffer = &streams->buffers[member];
    uint64_t length =
        MIN_OF(excess_ns(streams->end_ns, streams->start_ns), (uint64_t)SLOTS * SLOT_NS);
    for (uint64_t from = clock_monotonic_ns() - streams->start_ns, to; from < length; from = to) {
        double bytes = buffer_walk(buffer, buffer->bytes, kernel_of_slot(streams, from / SLOT_NS));
        to = MAX_OF(clock_monotonic_ns() - streams->start_ns, from + 1);
        for (uint64_t slot = from / SLOT_NS; slot <= to / SLOT_NS && slot < SLOTS; slot++) {
            uint64_t overlap = MIN_OF(to, (slot + 1) * SLOT_NS) - MAX_OF(from, slot * SLOT_NS);
            streams->moved[member][slot] += bytes * (double)overlap / (double)(to - from);
        }
    }
}

// Returns whether most slots saw every thread at work.
static bool add_up_slots(const struct streams *streams, struct calibration *calibration)
{
    size_t threads = streams->topology->cores.count;
    unsigned attended = 0;
    for (uint64_t slot = 0; slot < SLOTS; slot++) {
        double sum = 0, least = streams->moved[0][slot];
        for (size_t i = 0; i < threads; i++) {
            sum += streams->moved[i][slot];
            least = MIN_OF(least, streams->moved[i][slot]);
        }
        bool all_ran = least > sum / (double)threads / 4;
        attended += all_ran;
        if (all_ran && slot % KERNEL_SLOTS >= FILLING_SLOTS)
            bandwidths_raise(kernel_of_slot(streams, slot), sum / seconds_from_ns(SLOT_NS),
                             &calibration->all_cores_read_bandwidth,
                             &calibration->all_cores_update_bandwidth,
                             &calibration->all_cores_best_bandwidth);
    }
    return attended >= WELL_ATTENDED * SLOTS;
}

static bool measure_bandwidth(struct team *team, const struct calibration_topology *topology,
                              uint64_t deadline_ns, struct calibration *calibration)
{
    unsigned threads = (unsigned)topology->cores.count;
    uint64_t cached = topology->last_cache_bytes * topology->last_caches / threads;
    CLEANUP_FREE struct buffer *buffers = memory_zeroed(threads, sizeof *buffers);
    CLEANUP_FREE double(*moved)[SLOTS] = memory_zeroed(threads, sizeof *moved);
    uint64_t now = clock_monotonic_ns();
    struct streams streams = {
        .topology = topology,
        .kernels = bandwidth_kernels_for(MEMORY_DRAM),
        .bytes =
            MIN_OF(MAX_OF(BEYOND_CACHE * cached, LEAST_BUFFER_BYTES), memory_room() / 3 / threads),
        .end_ns = now + excess_ns(deadline_ns, now) / 2,
        .buffers = buffers,
        .moved = moved,
    };
    team_run(team, threads, prepare_stream, &streams);
    for (unsigned i = 0; i < threads; i++)
        if (buffers[i].bytes < 2 * cached)
            return false;
    streams.start_ns = clock_monotonic_ns();
    streams.end_ns = deadline_ns;
    team_run(team, threads, stream, &streams);
    return add_up_slots(&streams, calibration);
}

enum sharing {
    SHARING_TURNS, // each waits for the other's write
    SHARING_ATOMIC,
    SHARING_WRITE,
};

struct pair {
    _Alignas(128) atomic_uint_fast64_t words[2];
    _Alignas(128) atomic_bool done;
    enum sharing sharing;
    int cpus[2];
    uint64_t end_ns;
    double ns;
};

#define LOAD(word) atomic_load_explicit(word, memory_order_relaxed)
#define STORE(word, value) atomic_store_explicit(word, value, memory_order_relaxed)

// False if the partner is not running.
static bool take_turn(struct pair *pair, unsigned member)
{
    for (int looks = 0; looks < 100000; looks++) {
        uint64_t turn = LOAD(&pair->words[0]);
        if (turn % 2 == member) {
            STORE(&pair->words[0], turn + 1);
            return true;
        }
    }
    return false;
}

// Returns whether the partner was at work meanwhile.
static bool share_for_a_batch(struct pair *pair, unsigned member)
{
    atomic_uint_fast64_t *own = &pair->words[member], *others = &pair->words[!member];
    switch (pair->sharing) {
    case SHARING_TURNS:
        for (int i = 0; i < BATCH / 2; i++)
            if (!take_turn(pair, member))
                return false;
        return true;
    case SHARING_ATOMIC: {
        uint64_t before = LOAD(pair->words);
        for (int i = 0; i < BATCH; i++)
            atomic_fetch_add(pair->words, 1);
        return LOAD(pair->words) - before > BATCH + BATCH / 4;
    }
    default: {
        uint64_t before = LOAD(others);
        for (int i = 0; i < 64 * BATCH; i++)
            STORE(own, LOAD(own) + 1);
        return LOAD(others) - before > 16 * BATCH;
    }
    }
}

static void share_line(void *context, unsigned member)
{
    struct pair *pair = context;
    calibration_pin(pair->cpus[member]);
    double ns[BATCHES];
    size_t count = 0;
    for (uint64_t start = clock_monotonic_ns(), end; start < pair->end_ns && !LOAD(&pair->done);
         start = end) {
        bool counts = share_for_a_batch(pair, member);
        end = clock_monotonic_ns();
        if (member == 0 && counts)
            ns[count++] = (double)(end - start) / BATCH;
        if (count == BATCHES)
            STORE(&pair->done, true);
    }
    if (count >= LEAST_BATCHES)
        pair->ns = quantile(ns, count, 0.5) / (pair->sharing == SHARING_WRITE ? 64 : 1);
}

// The two cores are neighbours, as those of a program's threads usually are.
static double sharing_ns(struct team *team, const struct calibration_topology *topology,
                         enum sharing sharing, uint64_t ns)
{
    const int *cpus = &topology->cores.items[topology->cores.count - 2];
    struct pair pair = {
        .sharing = sharing, .cpus = {cpus[0], cpus[1]}, .end_ns = clock_monotonic_ns() + ns};
    team_run(team, 2, share_line, &pair);
    return pair.ns;
}

bool all_cores_measure(const struct calibration_topology *topology, uint64_t deadline_ns,
                       struct calibration *calibration)
{
    if (topology->cores.count < 2)
        return true;
    struct team *team = NULL;
    struct error *error = team_create((unsigned)topology->cores.count, &team);
    error_destroy(error);
    if (error)
        return false;
    uint64_t ns = excess_ns(deadline_ns, clock_monotonic_ns()) / 6;
    calibration->line_transfer_ns = sharing_ns(team, topology, SHARING_TURNS, ns);
    calibration->contended_atomic_ns = sharing_ns(team, topology, SHARING_ATOMIC, ns);
    calibration->contended_write_ns = sharing_ns(team, topology, SHARING_WRITE, ns);
    bool was_alone = calibration->levels[MEMORY_DRAM].data_bytes > 0 &&
                     measure_bandwidth(team, topology, deadline_ns, calibration);
    team_destroy(team);
    return was_alone && calibration->line_transfer_ns > 0;
}
