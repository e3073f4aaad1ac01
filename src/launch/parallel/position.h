// Where one `fathom run` stands: alone, around a launcher, or before one rank of a job.
#pragma once

#include "launch/launch.h"
#include "launch/parallel/rank.h"

struct position {
    struct launchers launchers;
    struct rank rank;
    char *output;     // as named, with its expansions made; NULL for the default
    char *namesake;   // the program after which the default is named
    bool is_per_host; // the name is this host's own, so nothing is merged
};

// Looks where a launcher would if this process is a rank, and otherwise where a shell would.
MUST_USE struct error *position_find_program(const char *name, char **path);

// Also sets the job's role, id, address and ranks; its command and options must be there. The
// caller deinits `position` after a failure too.
MUST_USE struct error *position_init(struct position *position, struct job *job,
                                     const struct launch_options *options);
// The same for a linked program, which has started a collector of its own. Under a launcher it is
// the job's one local rank, and its output is named so that no other rank replaces it.
MUST_USE struct error *position_init_linked(struct position *position, struct job *job,
                                            const struct launch_options *options);
void position_deinit(struct position *position);

// Sets where the job's parts would go, once its output is known.
void position_place_parts(const struct position *position, struct job *job);
