#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/macros.h"
#include "collect/code/loop_statements.h"

// `expected` has the first and last line of each statement, after that of its directive.
static void assert_loops(const char *path, const char *text, const char *expected)
{
    struct loop_statements statements;
    loop_statements_init(&statements, path, text);
    char found[200] = "";
    array_for_each (loop, &statements.all) {
        if (loop->directive_line != loop->line)
            sprintf(strchr(found, '\0'), "%u:", loop->directive_line);
        sprintf(strchr(found, '\0'), "%u-%u ", loop->line, loop->last_line);
    }
    assert_string_equal(found, expected);
    loop_statements_deinit(&statements);
}

static void c_statements_end_where_the_compiler_ends_them(void **state)
{
    (void)state;
    assert_loops("a.c", "for (;;)\n if (a)\n b();\n else\n c();\nd();", "1-5 ");
    assert_loops("a.c", "for (;;)\n while (a) {\n b;\n }\nc;", "1-4 2-4 ");
    assert_loops("a.c", "do {\n do a; while (b);\n} while (c &&\n d);\ne;", "1-4 2-2 ");
    assert_loops("a.c", "while (a);\nb;", "1-1 ");
    assert_loops("a.cpp", "for (auto a : {1, 2})\n if constexpr (b)\n c([] {\n d;\n });", "1-5 ");
    assert_loops("a.c", "# pragma omp for \\\n nowait\nfor (;;) {}\nfor (;;) {}", "1:3-3 4-4 ");
}

static void c_text_that_is_not_code_holds_no_loops(void **state)
{
    (void)state;
    assert_loops("a.c", "// for (;;) \\\nfor (;;);\n/* for (;;)\n; */ before(); for (;;);", "4-4 ");
    assert_loops("a.c", "#define F \\\r\n for (;;);\nfor (;;) {\n\"\\\"}\"; '}';\n}", "3-5 ");
    assert_loops("a.cpp", "for (;;) {\n R\"x(})\"\n})x\"; 1'000;\n}", "1-4 ");
    assert_loops("a.c", "for (;;) {\n{", "");
}

static void fortran_has_both_forms(void **state)
{
    (void)state;
    assert_loops("a.f90",
                 "outer: DO i = 1, &\n n\n do while (a) ! end do\n print *, 'x; end do'\n"
                 " enddo\nend do outer\ndo = 1\ndone = 2\ndo; a = 1; end do",
                 "1-6 3-5 9-9 ");
    assert_loops("a.F90", "!$OMP PARALLEL DO\ndo i = 1, n\nend do\n!$omp end do\ndo\nend do",
                 "1:2-3 5-6 ");
    assert_loops("a.f",
                 "      DO 10 I = 1, N\nC     DO 20 I = 1, N\n      DO 10 J = 1,\n     &  N\n"
                 "   10 CONTINUE\n      DOUBLE PRECISION X",
                 "1-5 3-5 ");
}

static void any_text_gives_lines_in_order(void **state)
{
    (void)state;
    static const char *const words[] = {"for", "while", "do", "if",     "else", "(", ")",     "{",
                                        "}",   ";",     "\n", "\n",     "\"",   "'", "\\",    "/*",
                                        "*/",  "R\"",   "#",  "end do", "10",   "&", "!$omp", " "};
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[400], *end = text;
        for (int i = 0; i < 40; i++)
            end += sprintf(end, "%s%s", words[rand_r(&seed) % COUNT_OF(words)], i % 3 ? " " : "");
        struct loop_statements statements;
        loop_statements_init(&statements, (const char *[]){"a.c", "a.f", "a.f90"}[round % 3], text);
        array_for_each (loop, &statements.all) {
            assert_in_range(loop->line, loop->directive_line, loop->last_line);
            assert_true(loop->control_last_line <= loop->last_line);
        }
        loop_statements_deinit(&statements);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_statements_end_where_the_compiler_ends_them),
        cmocka_unit_test(c_text_that_is_not_code_holds_no_loops),
        cmocka_unit_test(fortran_has_both_forms),
        cmocka_unit_test(any_text_gives_lines_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
