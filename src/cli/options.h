// What all commands share: option parsing, and the way they fail.
#pragma once

#include <getopt.h>
#include <stddef.h>

#include "base/error.h"

enum {
    EXIT_USAGE = 2
};

struct command_line {
    const char *name;                  // as typed: "fathom report"
    const char *help;                  // printed for -h and --help, which every command has
    const char *short_options;         // getopt's; a leading '+' stops at the first operand
    const struct option *long_options; // ends with a zeroed entry; may be NULL
    int usage_status;                  // the exit status after a mistake: 125 for `run`
};

// The next option as getopt_long gives it, with `optarg`, or -1 with `optind` at the operands.
// It exits after printing the help, and after naming an unknown option or a missing value.
int options_next(const struct command_line *line, int argc, char **argv);

// Prints the mistake and where to find help, and exits with the command's usage status.
_Noreturn void options_reject(const struct command_line *line, const char *format, ...)
    PRINTF_LIKE(2);

// Rejects the command line if there is an error.
void options_check(const struct command_line *line, struct error *error);

// The value of an option that takes a length of time. It exits after a mistake.
double options_seconds(const struct command_line *line, const char *option, const char *text);

// The value of -n, for the most rows of a table. It exits after naming a bad one.
size_t options_rows(const struct command_line *line, const char *text);

// Prints "fathom: MESSAGE" on stderr, with control characters made visible, destroys the error and
// returns `status`.
int command_fail(struct error *error, int status);
