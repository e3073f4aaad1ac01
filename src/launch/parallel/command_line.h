// Puts fathom before each program in a launcher's command line.
#pragma once

#include "catalog/launchers.h"
#include "collect/job.h"

struct rewriting {
    const struct launchers *launchers;
    const char *launcher;    // its file
    const text_list *prefix; // the words that go before a program
    const char *folder;      // takes rewritten copies of the launcher's files; all nodes see it
    size_t programs;         // how many were found
    size_t files;
    char *search_path; // of the last option that gave one
};

// Adds the words of `argv`, changed, to `command`. It fails if the launcher would then run
// something else than it was asked to.
MUST_USE struct error *command_line_rewrite(struct rewriting *rewriting, char *const *argv,
                                            text_list *command);

// Sets the variables that keep the job from being named after fathom, unless they are set.
void command_line_keep_job_name(const struct launchers *launchers, char *const *argv);

// The first program that `argv` names, or NULL. `argv[0]` is the launcher.
const char *command_line_program(const struct launchers *launchers, char *const *argv);
