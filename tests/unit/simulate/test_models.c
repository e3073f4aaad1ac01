// The models alone, against answers that follow from their definitions.
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "simulate/model.h"

#define MS UINT64_C(1000000)

static uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 33;
}

// The plainest cache there can be: the time of each line's last use, and a search of them all.
struct reference {
    struct cache_shape shape;
    uint64_t now;
    uint64_t last_use[4096];
};

static bool reference_hits(struct reference *cache, uint64_t line)
{
    uint32_t newer = 0;
    for (uint64_t other = line % cache->shape.sets; other < 4096; other += cache->shape.sets)
        newer += cache->last_use[other] > cache->last_use[line];
    bool hits = cache->last_use[line] && newer < cache->shape.ways;
    cache->last_use[line] = ++cache->now;
    return hits;
}

static void caches_agree_with_the_definition_of_lru(void **state)
{
    (void)state;
    static const struct cache_shape shapes[] = {{64, 12}, {16, 8}, {12, 5}, {1, 32}, {128, 1}};
    static uint8_t memory[1 << 20] __attribute__((aligned(64)));
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        static struct reference reference;
        static struct first_level first;
        struct cache cache;
        struct carver carver = {memset(memory, 0, sizeof memory), 0};
        reference = (struct reference){.shape = shapes[i]};
        memset(&first, 0, sizeof first);
        cache_init(&cache, shapes[i], &carver);
        first_level_init(&first, shapes[i], &carver);
        uint64_t seed = i, span = 2 * cache_shape_lines(shapes[i]);
        for (int step = 0; step < 20000; step++) {
            uint64_t line = next_random(&seed) % span;
            bool hits = reference_hits(&reference, line);
            assert_int_equal(cache_access(&cache, line, step % 3 == 0) & CACHE_HIT, hits);
            struct first_level_line *way =
                first_level_guess(&first, line) ?: first_level_search(&first, line);
            assert_int_equal(way->line == line + 1, hits);
            if (!hits)
                first_level_fill(&first, way, line, 0);
            way->last_use = ++first.now;
        }
    }
}

static void the_reuse_stack_is_a_cache_of_one_set(void **state)
{
    (void)state;
    static uint8_t memory[1 << 16] __attribute__((aligned(64)));
    static struct reference reference = {.shape = {1, 64}};
    struct reuse_stack stack = {0};
    reuse_stack_init(&stack, (struct cache_shape){4 * FILTER_RATIO, 16}, REUSE_SEGMENTS,
                     &(struct carver){memory, 0});
    reuse_stack_begin_burst(&stack);
    uint64_t seed = 7, unknown = 0;
    for (int step = 0; step < 5000; step++) {
        uint64_t line = next_random(&seed) % 150;
        struct reuse reuse = reuse_stack_access(&stack, line, false);
        assert_int_equal(reuse.outcome == REUSE_HIT, reference_hits(&reference, line));
        unknown += reuse.outcome == REUSE_UNKNOWN;
    }
    assert_int_equal(unknown, 64);
}

// Of the second pass over so many lines, in a cache of 32 MB.
static uint64_t percent_missed(uint64_t lines, uint64_t stride)
{
    static uint8_t memory[1 << 20] __attribute__((aligned(64)));
    struct reuse_stack stack = {0};
    memset(memory, 0, sizeof memory);
    reuse_stack_init(&stack, (struct cache_shape){32768, 16}, REUSE_SEGMENTS,
                     &(struct carver){memory, 0});
    reuse_stack_begin_burst(&stack);
    uint64_t followed = 0, missed = 0;
    for (uint64_t i = 0; i < 2 * lines; i++) {
        uint64_t line = i % lines * stride;
        if (!filter_keeps(line))
            continue;
        bool hit = reuse_stack_access(&stack, line, false).outcome == REUSE_HIT;
        followed += i >= lines;
        missed += i >= lines && !hit;
    }
    return followed ? 100 * missed / followed : 0;
}

static void a_stride_finds_only_its_share_of_the_sets(void **state)
{
    (void)state;
    for (uint64_t stride = 1; stride <= 64; stride *= 2) {
        uint64_t room = UINT64_C(32768) * 16 / stride;
        assert_int_equal(percent_missed(room * 9 / 10, stride), 0);
        assert_int_equal(percent_missed(room * 5 / 4, stride), 100);
    }
    assert_int_equal(percent_missed(400000, 5), 0);
}

static void the_filter_keeps_its_share_at_any_stride(void **state)
{
    (void)state;
    for (uint64_t stride = 1; stride <= 1 << 14; stride *= 2) {
        uint64_t kept = 0;
        for (uint64_t i = 0; i < 64000; i++)
            kept += filter_keeps(0x1234567 + i * stride);
        assert_in_range(kept, 970, 1030);
    }
}

// In 1,000 branches, after as many to learn from.
static uint64_t mispredictions(bool (*outcome)(uint64_t number, uint64_t *seed))
{
    enum {
        BRANCHES = 100000
    };
    static struct predictor predictor;
    uint64_t seed = 3, missed = 0;
    memset(&predictor, 0, sizeof predictor);
    for (uint64_t i = 0; i < UINT64_C(2) * BRANCHES; i++)
        missed += predictor_conditional(&predictor, 0x401000, outcome(i, &seed)) && i >= BRANCHES;
    return missed * 1000 / BRANCHES;
}

static bool coin_toss(uint64_t number, uint64_t *seed)
{
    (void)number;
    return next_random(seed) % 2;
}

static bool one_in_ten_at_random(uint64_t number, uint64_t *seed)
{
    (void)number;
    return next_random(seed) % 10 == 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): all outcomes have one type
static bool end_of_100_iterations(uint64_t number, uint64_t *seed)
{
    (void)seed;
    return number % 100 != 99;
}

static bool pattern_of_37(uint64_t number, uint64_t *seed)
{
    *seed = number % 37 ? *seed : 11;
    return next_random(seed) % 2;
}

static void the_predictor_learns_patterns_and_not_chance(void **state)
{
    (void)state;
    assert_in_range(mispredictions(coin_toss), 480, 520);
    assert_in_range(mispredictions(one_in_ten_at_random), 95, 130);
    assert_int_equal(mispredictions(end_of_100_iterations), 0);
    assert_int_equal(mispredictions(pattern_of_37), 0);
}

static void the_predictor_learns_the_targets_of_an_interpreter(void **state)
{
    (void)state;
    static struct predictor predictor;
    uint64_t seed = 5, in_a_cycle = 0, at_random = 0;
    for (uint64_t i = 0; i < 20000; i++)
        in_a_cycle += predictor_indirect(&predictor, 0x401000, 0x402000 + i % 23 * 7 % 11 * 64);
    for (uint64_t i = 0; i < 20000; i++)
        at_random +=
            predictor_indirect(&predictor, 0x403000, 0x404000 + next_random(&seed) % 4 * 64);
    assert_in_range(in_a_cycle, 1, 200);
    assert_in_range(at_random, 14500, 15500);
}

static uint64_t burst_ns(const struct simulation_setup *setup, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t sum = 0;
    for (struct burst burst = schedule_next_burst(setup, from_ns); burst.start_ns < to_ns;
         burst = schedule_next_burst(setup, burst.end_ns))
        sum += burst.end_ns - burst.start_ns;
    return sum;
}

static void bursts_take_a_tenth_at_first_and_then_less(void **state)
{
    (void)state;
    const uint64_t start = 5000 * MS;
    static struct simulation_setup setup = {.speed = 1};
    setup.start_ns = start;
    for (int64_t earlier = 0; earlier < 40; earlier++) {
        setup.origin_ns = (int64_t)start - earlier * 987654321;
        assert_in_range(burst_ns(&setup, start, start + 10000 * MS), 700 * MS, 1100 * MS);
        assert_in_range(burst_ns(&setup, start, start + 60000 * MS), 1500 * MS, 2100 * MS);
    }
}

static void a_node_that_started_earlier_takes_no_burst_alone(void **state)
{
    (void)state;
    static struct simulation_setup young = {.speed = 1, .start_ns = 9000 * MS};
    static struct simulation_setup old = {.speed = 1, .start_ns = 0};
    for (struct burst burst = schedule_next_burst(&old, 10500 * MS); burst.start_ns < 60000 * MS;
         burst = schedule_next_burst(&old, burst.end_ns)) {
        // A short burst that would run into a long one is left out, so the two may differ by that.
        uint64_t late_ns = burst.end_ns - 1;
        assert_true(schedule_next_burst(&young, late_ns).start_ns <= late_ns);
    }
}

static void report_writes(struct shared_lines *shared, uint32_t thread, uint64_t bytes,
                          struct access_counts *counts)
{
    static struct written_lines written;
    for (int i = 0; i < 100; i++)
        written_lines_add(&written, 77, bytes, counts);
    sharing_report(shared, &written, thread, MS);
}

static void a_line_is_shared_once_it_has_gone_back_and_forth(void **state)
{
    (void)state;
    static struct shared_lines shared;
    static struct access_counts counts;
    const struct observed_pattern *seen = &counts.detailed.pattern;
    report_writes(&shared, 1, 0xff, &counts);
    report_writes(&shared, 2, 0xff00, &counts);
    assert_int_equal(seen->falsely_shared + seen->truly_shared, 0);
    report_writes(&shared, 1, 0xff, &counts);
    assert_int_equal(seen->falsely_shared, 99);
    report_writes(&shared, 2, 0xff, &counts);
    assert_int_equal(seen->truly_shared, 99);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(caches_agree_with_the_definition_of_lru),
        cmocka_unit_test(the_reuse_stack_is_a_cache_of_one_set),
        cmocka_unit_test(a_stride_finds_only_its_share_of_the_sets),
        cmocka_unit_test(the_filter_keeps_its_share_at_any_stride),
        cmocka_unit_test(the_predictor_learns_patterns_and_not_chance),
        cmocka_unit_test(the_predictor_learns_the_targets_of_an_interpreter),
        cmocka_unit_test(bursts_take_a_tenth_at_first_and_then_less),
        cmocka_unit_test(a_node_that_started_earlier_takes_no_burst_alone),
        cmocka_unit_test(a_line_is_shared_once_it_has_gone_back_and_forth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
