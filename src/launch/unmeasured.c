#include "launch/unmeasured.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/printable.h"
#include "launch/parallel/rank.h"
#include "launch/program.h"

static void tell(int rank, const char *consequence, const struct error *error)
{
    CLEANUP_FREE char *cause = printable_copy(error->message);
    CLEANUP_FREE char *who = rank < 0 ? text_copy("this rank") : text_format("rank %d", rank);
    (void)fprintf(stderr, "fathom: %s %s: %s\n", who, consequence, cause);
}

void unmeasured_run_if_rank(const struct ticket *ticket, char *const *command,
                            const struct error *cause)
{
    int rank = rank_own_number();
    if (rank < 0 && !ticket->job)
        return;
    tell(rank, "is not measured", cause);
    char *program = NULL;
    struct error *error = program_find_as_launcher(ticket->program ?: command[0], &program);
    if (!error) {
        execvp(program, command);
        error = program_explain(program, errno);
    }
    tell(rank, "did not start", error);
    _exit(error->number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}
