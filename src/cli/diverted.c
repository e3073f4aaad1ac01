#include "cli/diverted.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>

#include "base/cleanup.h"
#include "cli/options.h"
#include "cli/run.h"
#include "launch/parallel/diverted.h"
#include "launch/program.h"
#include "loader/diversion.h"
#include "loader/native_exec.h"

// Of any version or installation, and not another program of that name.
static bool is_fathom(const char *program)
{
    CLEANUP_FREE char *path = realpath(program, NULL);
    CLEANUP_FREE char *agent = text_format("%s/../" NATIVE_AGENT_PATH, path ? dirname(path) : "");
    return fnmatch("?(*/)fathom", program, FNM_EXTMATCH) == 0 && access(agent, F_OK) == 0;
}

int diverted_main(char *entry, int argc, char **argv)
{
    struct handoff handoff;
    if (!handoff_read(&handoff, entry))
        return command_fail(error_create(DIVERSION_OPTION " is for fathom's own use"), EXIT_USAGE);
    struct error *error = is_fathom(handoff.program)
                              ? diverted_join(&handoff, run_nested_command(argc - 1, argv + 1))
                              : diverted_launch(&handoff, argv);
    return command_fail(error, error->number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}
