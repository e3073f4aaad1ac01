#include "cli/profile_operand.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file_time.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "collect/unfinished.h"

static void tell(struct error *message)
{
    command_fail(message, 0);
}

static void resolve(char **path)
{
    CLEANUP(unfinished_deinit) struct unfinished run = unfinished_find(*path);
    if (!run.path)
        return;
    struct stat status;
    bool exists = stat(*path, &status) == 0;
    if (exists && !S_ISDIR(status.st_mode)) {
        if (S_ISREG(status.st_mode) && run.time_ns > file_time_ns(*path))
            tell(error_create("a later run for %s has not finished; %s has what it saved", *path,
                              run.path));
        return;
    }
    CLEANUP_FREE char *checkpoint = NULL;
    progress_begin("joining the nodes' checkpoints");
    struct error *error = unfinished_profile(&run, &checkpoint);
    progress_end();
    tell(error ?: error_create("the run for %s has not finished; reading %s", *path, checkpoint));
    if (!error)
        *path = TAKE(checkpoint); // it lasts as long as the other arguments
}

void profile_operands_resolve(char **paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        resolve(&paths[i]);
}
