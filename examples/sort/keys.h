// What the two bucket sorts share: the keys, their buckets, and the check of the result.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEYS = 60000, // that each rank makes in each round
    ROUNDS = 10,
    RANGE = 1 << 24, // the buckets divide 0 to RANGE evenly
};

static inline bool wants_balance(int argc, char **argv)
{
    return argc > 1 && strcmp(argv[1], "--balanced") == 0;
}

// The flaw: half of the keys lie outside the range, and so in the first and last buckets.
static inline void make_keys(int *keys, unsigned seed, bool balanced)
{
    for (int i = 0; i < KEYS; i++)
        keys[i] = balanced ? rand_r(&seed) % RANGE : rand_r(&seed) % (2 * RANGE) - RANGE / 2;
}

static inline int bucket_of(int key, int buckets)
{
    long bucket = (long)key * buckets / RANGE;
    return bucket < 0 ? 0 : bucket < buckets ? (int)bucket : buckets - 1;
}

// Bucket b becomes grouped[starts[b]] up to grouped[starts[b + 1]].
static inline void group_keys(const int *keys, int *grouped, int *starts, int buckets)
{
    memset(starts, 0, (buckets + 1) * sizeof *starts);
    for (int i = 0; i < KEYS; i++)
        starts[bucket_of(keys[i], buckets)]++;
    for (int bucket = 1; bucket <= buckets; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (int i = 0; i < KEYS; i++)
        grouped[--starts[bucket_of(keys[i], buckets)]] = keys[i];
}

static inline int compare_keys(const void *first, const void *second)
{
    return (*(const int *)first > *(const int *)second) -
           (*(const int *)first < *(const int *)second);
}

// Sorts a bucket, and counts the keys that are then in their right place.
static inline long sort_bucket(int *keys, int count, int bucket, int buckets)
{
    qsort(keys, count, sizeof *keys, compare_keys);
    long placed = 0;
    for (int i = 0; i < count; i++)
        placed += bucket_of(keys[i], buckets) == bucket && (i == 0 || keys[i - 1] <= keys[i]);
    return placed;
}

static inline int conclude(long placed, int rank, int ranks)
{
    bool verified = placed == (long)ROUNDS * KEYS * ranks;
    if (rank == 0)
        printf("%ld keys on %d ranks: %s\n", placed, ranks, verified ? "sorted" : "NOT SORTED");
    return verified ? EXIT_SUCCESS : EXIT_FAILURE;
}
