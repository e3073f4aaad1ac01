// The loop statements of a source file in C, C++ or Fortran, found without compiling it.
//
// Line tables say little about where a loop begins and ends: a closing brace has no instructions,
// and gcc gives the `for` of an OpenMP loop none either.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct loop_statement {
    uint32_t directive_line; // of the OpenMP directive before it, or else `line`
    uint32_t line;
    uint32_t control_last_line; // of the text that says how long it runs; 0 for a `do ... while`
    uint32_t last_line;
};

struct loop_statements {
    ARRAY(struct loop_statement) all; // in the order of their beginnings
    bool is_fortran;
};

// `text` ends with a NUL. Whatever it holds, the statements' lines are in order.
void loop_statements_init(struct loop_statements *statements, const char *path, const char *text);
void loop_statements_deinit(struct loop_statements *statements);

// The innermost statement that holds the line, or that holds `inner`. NULL if there is none.
const struct loop_statement *loop_statements_at(const struct loop_statements *statements,
                                                uint32_t line);
const struct loop_statement *loop_statements_around(const struct loop_statements *statements,
                                                    const struct loop_statement *inner);

static inline bool loop_statement_holds(const struct loop_statement *statement, uint32_t line)
{
    return line >= statement->directive_line && line <= statement->last_line;
}

// loop_statements_c.c and loop_statements_fortran.c
void loop_statements_read_c(struct loop_statements *statements, const char *text);
void loop_statements_read_fortran(struct loop_statements *statements, const char *text,
                                  bool is_fixed_form);
