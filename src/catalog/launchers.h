// What data/launchers says about the programs that start parallel jobs.
#pragma once

#include "catalog/catalog.h"

// Options are named without their dashes. Several launchers may have the same command.
struct launcher {
    const char *name;
    name_list commands;
    name_list syntax; // any of "getopt", "abbreviations" and "bundles"
    name_list no_value;
    name_list one_value;
    name_list two_values;
    name_list optional_value;
    name_list command_file;    // its value is a file whose lines are like the command line
    name_list rank_file;       // the program is a file whose lines are "RANKS PROGRAM..."
    name_list ships_program;   // the launcher copies the program's file to the nodes
    name_list ships_libraries; // and the libraries that the program needs
    name_list directory;       // its value is the ranks' working directory
    name_list search_path;     // its value has folders in which the launcher looks for the program
    name_list container;       // its value is a container in which the ranks run
    name_list job_name; // variables that name the job, which is otherwise named after its program
};

// The variables by which a launcher tells a rank what it is. Of several, the first that is set
// holds.
struct rank_variables {
    name_list rank;
    name_list size;
    name_list local_size;
    name_list local_ranks; // a list of the ranks on the node, where `local_size` is not told
    name_list needs;       // one of them must be set
    name_list unless;      // none of them may be, or have the value in NAME=VALUE
    name_list shell;       // if one is set, a command that is typed at a terminal is no rank
    name_list job;         // all that are set name the job together
    name_list job_options; // as do the values of these options of the rank's nearest ancestor
};

// The variables of all batch systems together.
struct batch_variables {
    name_list job;
    name_list unique_id;
    name_list array_job;
    name_list array_index;
    name_list step;
    name_list node;
    name_list name;
    name_list user;
};

// The user's entries come before fathom's own.
struct launchers {
    struct arena arena;
    ARRAY(struct launcher) launchers;
    ARRAY(struct rank_variables) ranks;
    struct batch_variables batch;
};

// The caller deinits `launchers` after a failure too.
MUST_USE struct error *launchers_init(struct launchers *launchers, const struct catalog *catalog);
void launchers_deinit(struct launchers *launchers);

// Whether the file at `path` is a launcher, by its name.
bool launchers_include(const struct launchers *launchers, const char *path);

// OPTION_SHIPS_PROGRAM and OPTION_SHIPS_LIBRARIES, where they hold for the launcher at `path` with
// no option: their lists may also have variables, as $NAME, and patterns for its file.
unsigned launchers_shipping(const struct launchers *launchers, const char *path);

// The value of the first of these variables that is set, or NULL.
const char *variables_first_set(const name_list *variables);
