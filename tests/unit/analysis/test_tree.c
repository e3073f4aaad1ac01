// The call tree of random and of very deep stacks.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/tree.h"

enum {
    FUNCTIONS = 6
};

// Location N is in function N, and each context takes one nanosecond.
static struct profile *profile_of(size_t contexts, bool chain)
{
    struct profile *profile = memory_zeroed(1, sizeof *profile);
    array_push(&profile->modules);
    for (profile_id id = 0; id <= FUNCTIONS; id++) {
        array_push(&profile->locations)->function = id;
        array_push(&profile->functions);
    }
    array_push(&profile->contexts);
    unsigned seed = 1;
    for (profile_id id = 1; id <= (profile_id)contexts; id++) {
        *array_push(&profile->contexts) = (struct profile_context){
            .parent = chain ? id - 1 : rand_r(&seed) % id,
            .location = 1 + rand_r(&seed) % FUNCTIONS,
        };
        if (!chain || id == (profile_id)contexts)
            *array_push(&profile->times) =
                (struct profile_context_time){.thread = 1 + id / 1000, .context = id, .cpu_ns = 1};
    }
    return profile;
}

static uint64_t check_subtree(const call_tree *tree, size_t *next)
{
    size_t index = (*next)++;
    const struct call_node *node = &tree->items[index];
    uint64_t total_ns = node->self.cpu_ns, previous_ns = UINT64_MAX;
    unsigned seen = 0;
    while (*next < tree->count && tree->items[*next].depth > node->depth) {
        const struct call_node *child = &tree->items[*next];
        assert_int_equal(child->parent, index);
        assert_int_equal(child->depth, node->depth + 1);
        assert_true(child->total.cpu_ns <= previous_ns);
        assert_false(seen & 1U << child->function);
        seen |= 1U << child->function;
        total_ns += previous_ns = check_subtree(tree, next);
    }
    assert_int_equal(node->total.cpu_ns, total_ns);
    return total_ns;
}

static void test_calls_are_merged_ordered_and_add_up(void **state)
{
    (void)state;
    struct profile *profile = profile_of(2500, false);
    const uint64_t expected_ns[] = {2500, 999, 1000, 501, 0};
    for (size_t thread = 0; thread < COUNT_OF(expected_ns); thread++) {
        call_tree tree = call_tree_build(profile, (profile_id)thread);
        uint64_t total_ns = 0;
        for (size_t next = 0; next < tree.count;)
            total_ns += check_subtree(&tree, &next);
        assert_int_equal(total_ns, expected_ns[thread]);
        array_deinit(&tree);
    }
    profile_destroy(profile);
}

static void test_depth_has_no_limit(void **state)
{
    (void)state;
    struct profile *profile = profile_of(200000, true);
    call_tree tree = call_tree_build(profile, 0);
    assert_int_equal(tree.items[tree.count - 1].depth, 200000 - 1);
    array_deinit(&tree);
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_calls_are_merged_ordered_and_add_up),
        cmocka_unit_test(test_depth_has_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
