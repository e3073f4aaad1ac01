// What data/launchers says about the programs that start parallel jobs.
#pragma once

#include "catalog/catalog.h"

// Options are named without their dashes.
struct launcher {
    name_list commands;
    name_list no_value;
    name_list one_value;
    name_list two_values;
    name_list command_file;  // its value is a file whose lines are like the command line
    name_list rank_file;     // the program is a file whose lines are "RANKS PROGRAM..."
    name_list ships_program; // the launcher copies the program's file to the nodes
};

// The variables by which a launcher tells a rank what it is. Of several, the first that is set
// holds.
struct rank_variables {
    name_list rank;
    name_list size;
    name_list local_size;
    name_list needs;       // one of them must be set
    name_list unless;      // none of them may be
    name_list job;         // all that are set name the job together
    name_list job_options; // as do the values of these options of the rank's nearest ancestor
};

// The user's entries come before fathom's own.
struct launchers {
    struct arena arena;
    ARRAY(struct launcher) launchers;
    ARRAY(struct rank_variables) ranks;
    name_list batch_variables; // hold a batch system's job id
};

// The caller deinits `launchers` after a failure too.
MUST_USE struct error *launchers_init(struct launchers *launchers, const struct catalog *catalog);
void launchers_deinit(struct launchers *launchers);

// The launcher that the file at `path` is by its name, or NULL.
const struct launcher *launchers_find(const struct launchers *launchers, const char *path);
