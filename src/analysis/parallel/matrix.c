#include "analysis/parallel/matrix.h"

#include "analysis/parallel/sites.h"
#include "base/cleanup.h"

static int compare_pairs(const void *first, const void *second)
{
    const struct traffic *a = first, *b = second;
    return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

traffic_list traffic_between_ranks(const struct profile *profile)
{
    CLEANUP_FREE bool *pulls = memory_zeroed(profile->sites.count, sizeof *pulls);
    for (size_t id = 1; id < profile->sites.count; id++)
        pulls[id] = class_traits(profile->sites.items[id].class) & CLASS_PULLS_BYTES;

    traffic_list traffic = {0};
    array_for_each (transfer, &profile->transfers) {
        const struct profile_process *process = &profile->processes.items[transfer->process];
        if (!rank_is_plausible(profile, transfer->peer_rank))
            continue;
        unsigned own = process->has_rank ? (unsigned)process->rank : 0;
        unsigned peer = (unsigned)transfer->peer_rank;
        *array_push(&traffic) = (struct traffic){
            .from = pulls[transfer->site] ? peer : own,
            .to = pulls[transfer->site] ? own : peer,
            .operations = transfer->operations,
            .bytes = transfer->bytes,
        };
    }
    array_sort(&traffic, compare_pairs);
    size_t kept = 0;
    array_for_each (pair, &traffic) {
        if (!kept || compare_pairs(&traffic.items[kept - 1], pair)) {
            traffic.items[kept++] = *pair;
            continue;
        }
        traffic.items[kept - 1].operations += pair->operations;
        traffic.items[kept - 1].bytes += pair->bytes;
    }
    traffic.count = kept;
    return traffic;
}

static int compare_bytes(const void *first, const void *second)
{
    const struct traffic *a = first, *b = second;
    return COMPARE(b->bytes, a->bytes) ?: compare_pairs(a, b);
}

traffic_list traffic_largest(const traffic_list *traffic, size_t most)
{
    traffic_list largest = {0};
    array_for_each (pair, traffic)
        *array_push(&largest) = *pair;
    array_sort(&largest, compare_bytes);
    largest.count = MIN_OF(largest.count, most);
    return largest;
}

struct matrix matrix_of(const traffic_list *traffic, size_t rank_count, size_t most_blocks)
{
    // A peer may have left no record of its own.
    array_for_each (pair, traffic)
        rank_count = MAX_OF(rank_count, (size_t)MAX_OF(pair->from, pair->to) + 1);
    struct matrix matrix = {.ranks_per_block = (rank_count - 1) / most_blocks + 1};
    matrix.blocks = (rank_count - 1) / matrix.ranks_per_block + 1;
    matrix.bytes = memory_zeroed(matrix.blocks * matrix.blocks, sizeof *matrix.bytes);
    for (size_t i = 0; i < matrix.blocks * matrix.blocks; i++)
        matrix.bytes[i] = NAN;
    array_for_each (pair, traffic) {
        double *cell = &matrix.bytes[pair->from / matrix.ranks_per_block * matrix.blocks +
                                     pair->to / matrix.ranks_per_block];
        *cell = fmax(*cell, 0) + (double)pair->bytes;
        matrix.most_bytes = fmax(matrix.most_bytes, *cell);
    }
    return matrix;
}
