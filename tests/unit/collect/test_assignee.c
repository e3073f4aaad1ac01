#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/macros.h"
#include "collect/objects/assignee.h"

static const struct example {
    const char *path;
    uint32_t line;
    const char *text;
    const char *names;
} examples[] = {
    {"a.c", 1, "double *restrict a = malloc(n * sizeof *a);", "a"},
    {"a.c", 2, "x = 1; // y = malloc(1);\nm->rows[i + k[2]] = (double *)calloc(n, 8);",
     "m->rows[]"},
    {"a.c", 2, "double *a =\n    (double *)xmalloc(n);", "a"},
    {"a.c", 1, "double (*a)[N] = malloc(sizeof(double[N][N]));", "a"},
    {"a.c", 1, "double *a = malloc(n), *b = malloc(n);", "a, b"},
    {"a.c", 1, "if (!(g.u = aligned_alloc(64, n)))", "g.u"},
    {"a.c", 1, "for (int i = 0; i < n; i++) rows[i] = malloc(n);", "rows[]"},
    {"a.c", 1, "int error = posix_memalign((void **)&s->a, 64, n);", "s->a"},
    {"a.c", 1, "p = mmap(NULL, n, PROT_READ, MAP_PRIVATE, fd, 0);", "p"},
    {"a.c", 1, "int status = MPI_Init(&count, &words);", ""},
    {"a.c", 1, "total = sum(malloc(n), n);", ""},
    {"a.c", 1, "if (p == malloc(n) || q != malloc(n))", ""},
    {"a.c", 1, "void f(int n) { p = malloc(n); }", "p"},
    {"a.c", 1, "puts(\"a = malloc(1)\");", ""},
    {"a.cpp", 1, "std::vector<double> x(n), y(n, 0.0);", "x, y"},
    {"a.cpp", 1, "std::vector<std::vector<int>> g(n, std::vector<int>(n));", "g"},
    {"a.cpp", 1, "auto v = std::vector<double>(n);", "v"},
    {"a.cpp", 1, "std::vector<double> old = now;", "old"},
    {"a.cpp", 1, "Eigen::MatrixXd A(n, n);", "A"},
    {"a.cpp", 1, "this->cells[i].faces.push_back(face);", "cells[].faces"},
    {"a.cpp", 1, "auto *p = static_cast<T *>(std::malloc(n));", "p"},
    {"a.cpp", 1, "std::unique_ptr<T[]> p(new T[n]);", "p"},
    {"a.cpp", 1, "p.reset(new T[n]);", "p"},
    {"a.cpp", 1, "node->left = new Node(key);", "node->left"},
    {"a.cpp", 1, "Grid(int n) : n(n), data(new double[n]) {}", "data"},
    {"a.cpp", 1, "Grid(int n) : data(n) {}", "data"},
    {"a.cpp", 1, "Grid(int n) : n(n), data(n) {}", ""},
    {"a.cpp", 1, "else solve(n);", ""},
    {"a.f90", 1, "ALLOCATE (U(0:n, m), v(size(w, 1)), STAT=error) ! allocate(x(1))", "u, v"},
    {"a.f90", 1, "if (.not. allocated(a)) allocate(real(8) :: a(n), source=0)", "a"},
    {"a.f90", 3, "allocate(z(1))\nallocate(a(n), &\n  & g(i)%u(n))\nallocate(y(1))", "a, g()%u"},
    {"a.f90", 1, "allocate(a(n), &\n  ! the second\n  b(n))", "a, b"},
    {"a.f90", 1, "deallocate(a); call my_allocate(b); call g%allocate(n)", ""},
    {"a.f", 3, "   10 ALLOCATE(A(N),\nC     ALLOCATE(C(N))\n     1  B(N))\n      X = 1", "a, b"},
};

static void assert_names(struct assignee assignee, const char *names, bool is_returned)
{
    assert_string_equal(assignee.names ?: "", names);
    assert_int_equal(assignee.is_returned, is_returned);
    free(assignee.names);
}

static void the_usual_forms_give_their_variables(void **state)
{
    (void)state;
    for (const struct example *at = examples; at < examples + COUNT_OF(examples); at++)
        assert_names(assignee_find(at->path, at->text, at->line, NULL), at->names, false);
}

static void memory_that_is_returned_is_followed_to_the_caller(void **state)
{
    (void)state;
    assert_names(assignee_find("a.c", "return (T *)malloc(n);", 1, NULL), "", true);
    assert_names(assignee_find("a.c", "p = malloc(n);\nreturn (T *)p;", 1, NULL), "p", true);
    assert_names(assignee_find("a.c", "p = malloc(n);\n}\n{ return p; }", 1, NULL), "p", false);
    assert_names(assignee_find("a.c", "p = malloc(1), u = make(n);", 1, "make"), "u", false);
}

static void a_scripts_line_gives_its_targets_and_not_their_types(void **state)
{
    (void)state;
    static const struct example scripts[] = {
        {.line = 1, .text = "a, self.b = np.zeros(n), np.ones(n)", .names = "a, self.b"},
        {.line = 2, .text = "def f():\n    u: np.ndarray = np.zeros(n)", .names = "u"},
        {.line = 1, .text = "self.u: NDArray[np.float64] = np.zeros(n)", .names = "self.u"},
        {.line = 2, .text = "if n: pass\nelse: u = np.zeros(n); v = u + 1", .names = "u, v"},
        {.line = 2, .text = "if a and \\\n  b: u = np.zeros(n)", .names = "u"},
        {.line = 1, .text = "case = np.zeros(n)", .names = "case"},
        {.line = 2, .text = "f(1,\n  out=np.zeros(n))", .names = ""},
    };
    for (const struct example *at = scripts; at < scripts + COUNT_OF(scripts); at++) {
        struct assignee assignee = {0};
        assignee_read_python(&assignee, at->text, at->line);
        assert_names(assignee, at->names, false);
    }
}

// Each example is cut at every place, and has each character changed for each bracket.
static void damaged_text_gives_a_plain_name_or_none(void **state)
{
    (void)state;
    for (const struct example *at = examples; at < examples + COUNT_OF(examples); at++) {
        for (size_t place = 0; at->text[place]; place++) {
            static const char changes[] = "()[]{}<>\"\033";
            for (size_t i = 0; i < sizeof changes; i++) {
                char *text = strdup(at->text);
                text[place] = changes[i];
                char *names = assignee_find(at->path, text, at->line, NULL).names;
                assert_null(strpbrk(names ?: "", "\"\033{}<"));
                free(names);
                free(text);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_usual_forms_give_their_variables),
        cmocka_unit_test(memory_that_is_returned_is_followed_to_the_caller),
        cmocka_unit_test(a_scripts_line_gives_its_targets_and_not_their_types),
        cmocka_unit_test(damaged_text_gives_a_plain_name_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
