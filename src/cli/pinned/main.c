// fathom-machine, which `fathom` starts as cli/machine_program.h describes.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/machine_program.h"
#include "cli/options.h"
#include "cli/pinned/tasks.h"

int main(int argc, char **argv)
{
    if (argc != MACHINE_ARGUMENTS)
        return command_fail(error_create("use 'fathom peak' or 'fathom mem --check'"), EXIT_USAGE);
    bool json = strcmp(argv[MACHINE_FORM], "json") == 0;
    int status = strcmp(argv[MACHINE_TASK], "peak") == 0
                     ? task_peak(json, strtod(argv[MACHINE_DETAIL], NULL))
                     : task_check(json, argv[MACHINE_DETAIL]);
    if (fflush(stdout) != 0 || ferror(stdout))
        return command_fail(error_from_errno(errno, "cannot write the output"), EXIT_FAILURE);
    return status;
}
