// What fathom does when a measured process is about to become a launcher or another `fathom run`.
#pragma once

#include "catalog/launchers.h"
#include "collect/job_folder.h"
#include "loader/handoff.h"

// Tells the job's processes which programs to hand to fathom.
void diverted_announce(const struct job_folder *folder, const struct launchers *launchers);

// These replace the process, and return only if they cannot.

// Runs a launcher as it is, but with `fathom run` before each of its programs.
MUST_USE struct error *diverted_launch(const struct handoff *handoff, char *const *argv);
// Runs `command` as a part of the run that `handoff` is of.
MUST_USE struct error *diverted_join(const struct handoff *handoff, char *const *command);
