#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collect/code/module_counts.h"

enum {
    OFFSETS = 3000,
    CLASSES = 2,
    LEDGERS = 20,
};

// Stretches come in any order and overlap, as those of rewritten code do.
static void ledgers_add_up_to_one_entry_for_each_instruction(void **state)
{
    (void)state;
    static const struct instruction_class classes[CLASSES];
    static uint64_t truth[OFFSETS][CLASSES];
    unsigned seed = 1;
    struct module_counts counts = {0};
    for (int ledger = 0; ledger < LEDGERS; ledger++) {
        module_counts_settle(&counts);
        for (int stretch = 0; stretch < 10; stretch++) {
            size_t class = (size_t)rand_r(&seed) % CLASSES;
            for (uint64_t offset = (uint64_t)rand_r(&seed) % OFFSETS;
                 offset < OFFSETS && rand_r(&seed) % 40; offset++) {
                uint64_t executions = 1 + (uint64_t)rand_r(&seed);
                truth[offset][class] += executions;
                const struct counted_instruction entry = {.offset = offset,
                                                          .executions = executions,
                                                          .units = 2 * executions,
                                                          .class = &classes[class]};
                module_counts_add(&counts, &entry, 1);
            }
        }
    }
    module_counts_settle(&counts);
    size_t next = 0;
    for (size_t offset = 0; offset < OFFSETS; offset++) {
        for (size_t class = 0; class < CLASSES; class ++) {
            if (!truth[offset][class])
                continue;
            assert_true(next < counts.entries.count);
            const struct counted_instruction *entry = &counts.entries.items[next++];
            assert_true(entry->offset == offset && entry->class == &classes[class]);
            assert_int_equal(entry->executions, truth[offset][class]);
            assert_int_equal(entry->units, 2 * truth[offset][class]);
        }
    }
    assert_int_equal(next, counts.entries.count);
    array_deinit(&counts.entries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ledgers_add_up_to_one_entry_for_each_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
