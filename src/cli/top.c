// fathom top: starts the program that does it, in src/top.
#include <errno.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "cli/commands.h"
#include "cli/options.h"

int command_top(int argc, char **argv)
{
    (void)argc;
    CLEANUP_FREE char *path = install_path("libexec/fathom-top");
    argv[0] = "fathom";
    execv(path, argv);
    return command_fail(error_from_errno(errno, "cannot start %s", path), EXIT_FAILURE);
}
