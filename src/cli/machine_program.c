#include "cli/machine_program.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "base/memory.h"
#include "cli/options.h"

#define MACHINE_PROGRAM_PATH "libexec/fathom-machine"

int machine_program_exec(const char *task, bool json, const char *detail)
{
    CLEANUP_FREE char *path = install_path(MACHINE_PROGRAM_PATH);
    if (access(path, F_OK) != 0)
        return command_fail(
            error_create("this build lacks hwloc; install libhwloc-dev, and build fathom again"),
            EXIT_FAILURE);
    execl(path, "fathom", task, json ? "json" : "text", detail, NULL);
    return command_fail(error_from_errno(errno, "cannot start %s", path), EXIT_FAILURE);
}
