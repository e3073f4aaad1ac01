// Which variable an allocating line of C, C++, Fortran or Python gives its memory to, by the
// source's text. Only the usual forms are known, since no name is better than a wrong one.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct assignee {
    char *names; // "u", "mesh->rows[]", "a, b"; NULL if it cannot be told. The caller frees it.
    bool is_returned; // the function hands the memory on to its caller
};

// `text` ends with a NUL, and may hold anything. If `callee` is not NULL, the memory is the result
// of a call of the function with that name.
struct assignee assignee_find(const char *path, const char *text, uint32_t line,
                              const char *callee);

// A script need not be named *.py, so its caller says what it is.
void assignee_read_python(struct assignee *assignee, const char *text, uint32_t line);

// For the file of each language. A name that is there already is not added again.
void assignee_add(struct assignee *assignee, const char *name);
void assignee_read_c(struct assignee *assignee, const char *text, uint32_t line,
                     const char *callee);
void assignee_read_fortran(struct assignee *assignee, const char *text, uint32_t line,
                           bool is_fixed_form);

enum {
    LONGEST_ASSIGNEE = 64
};
