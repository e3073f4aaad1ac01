// A courier is the file that a launcher copies to the nodes in place of a rank's program, where
// fathom would otherwise be copied and the program left behind. It is the small executable
// libexec/fathom/courier, followed by the program's file and a label.
//
// It is started as: COURIER --fathom-courier FATHOM run OPTION... -- ARGUMENT...
// Without that first option it is just the program, since a later job step may run the copy again.
#pragma once

#include <limits.h>
#include <stdint.h>

#define COURIER_PATH "libexec/fathom/courier"
#define COURIER_OPTION "--fathom-courier"
// The option of `fathom run` that names the program's file, where its first word does not.
#define COURIER_PROGRAM_OPTION "--ticket=program="

struct courier_label {
    char original[PATH_MAX]; // the program's absolute path where the job was started
    int64_t size;
    int64_t modified_seconds;
    int64_t modified_ns;
    int64_t mode;
};
