// Numbers and names as the text reports show them.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "render/words.h"

static void test_numbers_round_into_the_next_size(void **state)
{
    (void)state;
    struct page page = {0};
    assert_string_equal(words_whole(&page, UINT64_MAX), "18,446,744,073,709,551,615");
    assert_string_equal(words_whole(&page, -123456), "-123,456");
    assert_string_equal(words_number(&page, 0.012345L), "0.0123");
    assert_string_equal(words_number(&page, 9.996L), "10.0");
    assert_string_equal(words_number(&page, 99.96L), "100");
    assert_string_equal(words_short(&page, 999), "999");
    assert_string_equal(words_short(&page, 999499), "999k");
    assert_string_equal(words_short(&page, 999500), "1.00M");
    assert_string_equal(words_short(&page, UINT64_MAX), "18.4E");
    page_deinit(&page);
}

static void test_names_are_brief_only_where_room_is_short(void **state)
{
    (void)state;
    const char *name = "ns::Grid<std::pair<int, int> >::step(double (*)(int))";
    struct page page = {0};
    assert_string_equal(words_function(&page, name), name);
    page.width = 80;
    assert_string_equal(words_function(&page, name), "ns::Grid::step");
    assert_string_equal(words_function(&page, "A::operator<(A)"), "A::operator<(A)");
    assert_string_equal(words_function(&page, "(anonymous namespace)::f(int)"), "f");
    assert_string_equal(words_function(&page, "libgomp.so.1.0.0+0x1f0"), "libgomp.so+0x1f0");
    assert_string_equal(words_function(&page, "Grid<float>::step(int)"), "Grid<float>::step");
    page_deinit(&page);
}

static void test_a_cut_never_splits_a_character(void **state)
{
    (void)state;
    struct page page = {0};
    assert_string_equal(page_cut_end(&page, "größenwahn", 7), "größ...");
    assert_string_equal(page_cut_end(&page, "計算計算計算", 8), "計算...");
    assert_string_equal(page_cut_start(&page, "計算計算計算", 8), "..算計算");
    assert_string_equal(page_cut_end(&page, "größe", 5), "größe");
    page_deinit(&page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_round_into_the_next_size),
        cmocka_unit_test(test_names_are_brief_only_where_room_is_short),
        cmocka_unit_test(test_a_cut_never_splits_a_character),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
