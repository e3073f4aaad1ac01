#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "symbols/range_index.h"

enum {
    ROUNDS = 200,
    MOST_RANGES = 40,
    SPAN = 700
};

// Of the ranges that hold the address, the one that starts last; of those, the one added last.
static const struct indexed_range *find_slowly(const struct indexed_range *ranges, size_t count,
                                               uint64_t address)
{
    const struct indexed_range *best = NULL;
    for (const struct indexed_range *range = ranges; range < ranges + count; range++)
        if (address >= range->start && address < range->end &&
            (!best || range->start >= best->start))
            best = range;
    return best;
}

static void agrees_with_a_linear_search(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        CLEANUP(range_index_deinit) struct range_index index = {0};
        struct indexed_range ranges[MOST_RANGES];
        uint64_t base = (UINT64_C(1) << (10 + round % 54)) - SPAN / 2;
        uint32_t count = round % MOST_RANGES;
        for (uint32_t i = 0; i < count; i++) {
            uint64_t start = base + rand_r(&seed) % SPAN / 8 * 8;
            ranges[i] = (struct indexed_range){
                .start = start, .end = start + rand_r(&seed) % 99, .value = i};
            range_index_add(&index, start, ranges[i].end, i);
        }
        range_index_sort(&index);
        for (uint64_t address = base - 1; address < base + SPAN + 100; address++) {
            const struct indexed_range *expected = find_slowly(ranges, count, address);
            const struct indexed_range *found = range_index_find(&index, address);
            assert_int_equal(found ? found->value : count, expected ? expected->value : count);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_a_linear_search)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
