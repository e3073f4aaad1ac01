// The program that does what needs hwloc: `fathom peak` and `fathom mem --check`.
#pragma once

#include <stdbool.h>

#define PEAK_SECONDS 10.0

// Its arguments, which `fathom` has checked, are one of
//   peak FORM SECONDS     where 0 seconds accept what is cached
//   check FORM COUNTERS
// and FORM is text or json.
enum machine_argument {
    MACHINE_TASK = 1,
    MACHINE_FORM,
    MACHINE_DETAIL,
    MACHINE_ARGUMENTS,
};

// Returns, with an exit status, only if it cannot be started.
int machine_program_exec(const char *task, bool json, const char *detail);
