// The measured program's own process, from the search for its file to its exec.
#pragma once

#include <signal.h>

#include "collect/job.h"
#include "launch/helper.h"
#include "loader/handoff.h"

#define TRANSLATOR_PATH "libexec/fathom/fathom-exact"

enum {
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

// What the launcher changes in itself, and the program must inherit unchanged.
struct inheritance {
    sigset_t signal_mask;
    struct sigaction on_child;
};

struct program {
    struct helper process;
    int *start_error; // shared with the process until its exec
};

// Searches the PATH as execvp does. The error's number tells 126 from 127.
MUST_USE struct error *program_find(const char *name, char **path);
// Launchers also look in the current folder, and srun looks for "folder/name" along the PATH.
MUST_USE struct error *program_find_as_launcher(const char *name, char **path);
// Says why `path` cannot be started, given exec's error number.
MUST_USE struct error *program_explain(const char *path, int number);

// The paths of the translator and its decoder, or else only the agent's, as `*library`. The caller
// frees them after a failure too.
MUST_USE struct error *program_find_monitor(enum counters_choice counters, char **translator,
                                            char **library);
MUST_USE struct error *program_find_translator(char **translator, char **decoder);

// Makes the process, which waits to be released. It ends with status 125 if it never can be.
MUST_USE struct error *program_create(struct program *program, const struct job *job,
                                      char *const *command, const char *folder,
                                      const struct inheritance *inheritance);
// The CPU time that it has used so far. Wall time must include it, as resource usage will.
uint64_t program_head_start_ns(const struct program *program);
void program_release(struct program *program, pid_t collector);
// Leaves the release to another process.
void program_let_go(struct program *program);

// The error number with which its exec failed, or 0.
int program_start_error(const struct program *program);

// Goes on, in this process, with the measurement that `handoff` is of. Returns exec's error number.
int program_resume(const struct handoff *handoff, char *const *command, size_t argument_count);
