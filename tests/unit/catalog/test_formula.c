// The formula language: its values against C's, and its errors.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "catalog/formula.h"

static struct arena arena;

static struct reading input(void *context, const struct term *term)
{
    (void)context;
    if (strcmp(term->text, "gone") == 0)
        return reading_absent("it is gone", NULL);
    return reading_of(strlen(term->text), READING_EXACT);
}

static struct reading evaluate(const char *text)
{
    struct formula *formula;
    assert_null(formula_parse(text, "f.ini:1", &arena, &formula));
    return formula_evaluate(formula, input, NULL);
}

#define ASSERT_AS_IN_C(expression) assert_true(evaluate(#expression).value == (expression))

static void precedence_is_that_of_c(void **state)
{
    (void)state;
    const long double a = 1, bb = 2, elsewhere = 9, minimum = 7;
    ASSERT_AS_IN_C(a + bb * 3);
    ASSERT_AS_IN_C((a + bb) * 3);
    ASSERT_AS_IN_C(10 - bb - a);
    ASSERT_AS_IN_C(64 / bb / bb * 3);
    ASSERT_AS_IN_C(-bb * -3 - -a);
    ASSERT_AS_IN_C(-a + bb);
    ASSERT_AS_IN_C(bb * 1e3 + .5);
    ASSERT_AS_IN_C(elsewhere - minimum);
}

static void functions_events_and_else(void **state)
{
    (void)state;
    assert_true(evaluate("min(a, bb) + max(a, 10*bb)").value == 21);
    assert_true(evaluate("{page-faults} - {cpu/event=1,umask=2/}").value == 11 - 20);
    assert_true(evaluate("gone + 1 else bb * 3").value == 6);
    assert_true(evaluate("a else gone").value == 1);
    assert_true(evaluate("a / 0 else gone else 4").value == 4);
    assert_string_equal(evaluate("0 * gone").reason, "it is gone");
    assert_string_equal(evaluate("a / (a - 1) + 2").reason, "undefined, since (a - 1) is zero");
    assert_non_null(evaluate("1e300 * 1e300").reason);
}

static void assert_rejected(const char *text, const char *message)
{
    struct formula *formula;
    struct error *error = formula_parse(text, "f.ini:7", &arena, &formula);
    assert_non_null(error);
    if (strncmp(error->message, "f.ini:7: ", 9) != 0 || !strstr(error->message, message))
        fail_msg("%.40s gave: %s", text, error->message);
    error_destroy(error);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    assert_rejected("", "at the end");
    assert_rejected("a +", "at the end");
    assert_rejected("(a", "expected ')'");
    assert_rejected("a)", "expected an operator before ')'");
    assert_rejected("a bb", "expected an operator before 'bb'");
    assert_rejected("1,5", "expected an operator before ',5'");
    assert_rejected("a ** 2", "before '* 2'");
    assert_rejected("sqrt(a)", "unknown function 'sqrt'");
    assert_rejected("min(a)", "expected ','");
    assert_rejected("{cycles", "expected '}'");
    assert_rejected("1e999", "finite");
}

static const char *repeated(const char *unit, size_t count)
{
    char *text = arena_zeroed(&arena, count + 1, strlen(unit) + 1), *end = text;
    while (count--)
        end = stpcpy(end, unit);
    *end = '1';
    return text;
}

static void size_is_limited(void **state)
{
    (void)state;
    assert_rejected(repeated("(", 100000), "nests more than");
    assert_rejected(repeated("-", 100000), "nests more than");
    assert_rejected(repeated("1+", 100000), "terms and operators");
    assert_true(evaluate(repeated("1+", 200)).value == 201);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(precedence_is_that_of_c),
        cmocka_unit_test(functions_events_and_else),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(size_is_limited),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_deinit(&arena);
    return failures;
}
