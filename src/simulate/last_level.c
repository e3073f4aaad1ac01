#include "simulate/last_level.h"

#include "simulate/cold_start.h"
#include "simulate/sightings.h"

// Detailed bursts use the sets only to find conflicts, which is not worth more memory than this.
enum {
    MOST_SAMPLED_LINES = 1 << 20
};

enum {
    REQUESTS_AHEAD = 8
};

void last_level_init(struct last_level *level, const struct simulation_setup *setup,
                     struct carver *carver)
{
    struct cache_shape shape = setup->caches[CACHE_LAST];
    shape.sets = MAX_OF(shape.sets / setup->sharers, 1);
    level->lines = cache_shape_lines(shape);
    level->is_exact = setup->mode == SIMULATION_FULL;
    if (level->is_exact || level->lines <= MOST_SAMPLED_LINES)
        cache_init(&level->cache, shape, carver);
    reuse_stack_init(&level->stack, shape, REUSE_SEGMENTS, carver);
}

void last_level_enter_burst(struct last_level *level, uint64_t start_ns, bool is_detailed)
{
    if (level->burst_ns >= start_ns)
        return;
    level->burst_ns = start_ns;
    level->odds = (struct reuse_odds){0};
    level->unknown = level->stale = level->late_unknown = 0;
    level->accesses = level->late_accesses = 0;
    level->is_late = false;
    reuse_stack_begin_burst(&level->stack);
    if (is_detailed && level->cache.entries && !level->is_exact)
        cache_clear(&level->cache);
}

// A dirty line is written back to memory once, when it is evicted. That write is counted earlier,
// when the line gets dirty, since the store that is to blame is known only then.
static uint8_t serve_detailed(struct last_level *level, struct request request,
                              struct observed_thread *thread)
{
    struct detailed_counts *counts = &request.counts->detailed;
    unsigned outcome = cache_access(&level->cache, request.line, request.kind != REQUEST_READ);
    bool is_certain = level->is_exact || (request.is_certain && !(outcome & CACHE_HAD_ROOM));
    bool missed = !(outcome & CACHE_HIT) && request.kind != REQUEST_WRITE && is_certain;
    unsigned written = (outcome & CACHE_DIRTIED) && (level->is_exact || missed) ? LINE_BYTES : 0;
    counts->last_misses += missed;
    counts->written_bytes += written;
    thread->last_misses += missed;
    thread->written_bytes += written;
    if (!level->is_exact)
        return 0;
    return (missed && sighting_is_due(counts->last_misses)) << SIGHTING_LAST_MISS |
           (written && sighting_is_due(counts->written_bytes / LINE_BYTES)) << SIGHTING_WRITE_BACK;
}

static void add_odds(struct reuse_odds *odds, struct reuse reuse)
{
    for (unsigned segment = 0; segment < reuse.known_segments; segment++) {
        odds->reached[segment]++;
        if (reuse.outcome == REUSE_HIT && reuse.segment == segment) {
            odds->found[segment]++;
            return;
        }
    }
}

static void count_fetch(struct last_level *level, struct filtered_counts *counts,
                        struct reuse reuse)
{
    add_odds(&level->odds, reuse);
    add_odds(&counts->odds, reuse);
    counts->last_misses += reuse.outcome == REUSE_MISS;
    counts->half_cache_misses += reuse.outcome == REUSE_HIT && reuse.segment >= REUSE_SEGMENTS / 2;
    if (reuse.outcome != REUSE_UNKNOWN)
        return;
    counts->unknown[reuse.segment]++;
    level->unknown++;
    level->stale += reuse.was_stale;
    level->late_unknown += level->is_late;
}

static uint8_t serve_filtered(struct last_level *level, struct request request,
                              struct observed_thread *thread, uint32_t cold_share)
{
    struct filtered_counts *counts = &request.counts->filtered;
    struct reuse reuse =
        reuse_stack_access(&level->stack, request.line, request.kind != REQUEST_READ);
    uint64_t guessed = (uint64_t)FILTER_RATIO * cold_share / ODDS_UNIT;
    if (request.kind != REQUEST_WRITE) {
        count_fetch(level, counts, reuse);
        if (reuse.outcome != REUSE_HIT)
            thread->filtered_last_misses += reuse.outcome == REUSE_MISS ? FILTER_RATIO : guessed;
    } else if (reuse.outcome != REUSE_HIT && !reuse.unknown_in) {
        // The line has left this level, but stays in a nearer one, where it is hot.
        return 0;
    }
    uint8_t sightings = (request.kind != REQUEST_WRITE && reuse.outcome != REUSE_HIT)
                        << SIGHTING_LAST_MISS;
    if (!reuse.dirtied)
        return sightings;
    if (reuse.unknown_in)
        counts->unknown_written[reuse.unknown_in - 1]++;
    else
        counts->written++;
    thread->filtered_written_bytes += LINE_BYTES * (reuse.unknown_in ? guessed : FILTER_RATIO);
    return sightings | 1 << SIGHTING_WRITE_BACK;
}

void last_level_serve(struct last_level *level, const struct request *requests, size_t count,
                      struct observed_thread *thread, uint32_t cold_share, uint8_t *sightings)
{
    for (const struct request *request = requests; request < requests + count;
         request++, sightings++) {
        if (level->cache.entries && requests + count - request > REQUESTS_AHEAD)
            cache_prepare(&level->cache, request[REQUESTS_AHEAD].line);
        *sightings = 0;
        if (request->is_filtered && request->kind == REQUEST_INVALIDATE)
            reuse_stack_invalidate(&level->stack, request->line);
        else if (request->is_filtered)
            *sightings = serve_filtered(level, *request, thread, cold_share);
        else if (level->cache.entries && request->kind == REQUEST_INVALIDATE)
            cache_invalidate(&level->cache, request->line);
        else if (level->cache.entries)
            *sightings = serve_detailed(level, *request, thread);
    }
}
