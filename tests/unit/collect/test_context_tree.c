#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collect/sampling/context_tree.h"

enum {
    SITE_COUNT = 5
};

static void make_random_stack(site_list *sites, long kinds)
{
    sites->count = 0;
    for (long depth = 1 + random() % 60; depth > 0; depth--)
        *array_push(sites) = (uint32_t)(random() % kinds);
}

static void folding_keeps_every_site_and_invents_no_call(void **state)
{
    (void)state;
    struct context_tree tree;
    site_list sites = {0};
    context_tree_init(&tree);
    srandom(1);
    for (int round = 0; round < 2000; round++) {
        bool calls[SITE_COUNT][SITE_COUNT] = {0};
        unsigned on_stack = 0, in_tree = 0;
        make_random_stack(&sites, SITE_COUNT);
        for (size_t i = 0; i < sites.count; i++) {
            on_stack |= 1U << sites.items[i];
            if (i)
                calls[sites.items[i]][sites.items[i - 1]] = true;
        }
        const struct context *context = NULL;
        for (uint32_t at = context_tree_intern(&tree, &sites); at; at = context->parent) {
            const struct context *caller = &tree.all.items[at];
            assert_true(context ? calls[caller->site][context->site]
                                : caller->site == sites.items[0]);
            context = caller;
            in_tree |= 1U << context->site;
        }
        assert_int_equal(in_tree, on_stack);
    }
    array_deinit(&sites);
    context_tree_deinit(&tree);
}

static void recursion_from_two_sites_has_few_contexts(void **state)
{
    (void)state;
    struct context_tree tree;
    site_list sites = {0};
    context_tree_init(&tree);
    srandom(2);
    for (int round = 0; round < 20000; round++) {
        make_random_stack(&sites, 2);
        context_tree_intern(&tree, &sites);
    }
    assert_in_range(tree.all.count, 5, 10);
    array_deinit(&sites);
    context_tree_deinit(&tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folding_keeps_every_site_and_invents_no_call),
        cmocka_unit_test(recursion_from_two_sites_has_few_contexts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
