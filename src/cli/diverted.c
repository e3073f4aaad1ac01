#include "cli/diverted.h"

#include <errno.h>

#include "cli/options.h"
#include "cli/run.h"
#include "collect/parallel/diverted.h"
#include "collect/program.h"
#include "ledger/diversion.h"

int diverted_main(char *entry, int argc, char **argv)
{
    struct handoff handoff;
    if (!handoff_read(&handoff, entry))
        return command_fail(error_create(DIVERSION_OPTION " is for fathom's own use"), EXIT_USAGE);
    struct error *error = strcmp(basename(handoff.program), "fathom") == 0
                              ? diverted_join(&handoff, run_nested_command(argc - 1, argv + 1))
                              : diverted_launch(&handoff, argv);
    return command_fail(error, error->number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}
