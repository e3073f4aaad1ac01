#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collect/sampling/context_tree.h"

enum {
    PC_COUNT = 5
};

static void make_random_stack(pc_list *pcs, long kinds)
{
    pcs->count = 0;
    for (long depth = 1 + random() % 60; depth > 0; depth--)
        *array_push(pcs) = (uint32_t)(random() % kinds);
}

static void folding_keeps_every_pc_and_invents_no_call(void **state)
{
    (void)state;
    struct context_tree tree;
    pc_list pcs = {0};
    context_tree_init(&tree);
    srandom(1);
    for (int round = 0; round < 2000; round++) {
        bool calls[PC_COUNT][PC_COUNT] = {0};
        unsigned on_stack = 0, in_tree = 0;
        make_random_stack(&pcs, PC_COUNT);
        for (size_t i = 0; i < pcs.count; i++) {
            on_stack |= 1U << pcs.items[i];
            if (i)
                calls[pcs.items[i]][pcs.items[i - 1]] = true;
        }
        const struct context *context = NULL;
        for (uint32_t at = context_tree_intern(&tree, &pcs); at; at = context->parent) {
            const struct context *caller = &tree.all.items[at];
            assert_true(context ? calls[caller->pc][context->pc] : caller->pc == pcs.items[0]);
            context = caller;
            in_tree |= 1U << context->pc;
        }
        assert_int_equal(in_tree, on_stack);
    }
    array_deinit(&pcs);
    context_tree_deinit(&tree);
}

static void recursion_from_two_pcs_has_few_contexts(void **state)
{
    (void)state;
    struct context_tree tree;
    pc_list pcs = {0};
    context_tree_init(&tree);
    srandom(2);
    for (int round = 0; round < 20000; round++) {
        make_random_stack(&pcs, 2);
        context_tree_intern(&tree, &pcs);
    }
    assert_in_range(tree.all.count, 5, 10);
    array_deinit(&pcs);
    context_tree_deinit(&tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folding_keeps_every_pc_and_invents_no_call),
        cmocka_unit_test(recursion_from_two_pcs_has_few_contexts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
