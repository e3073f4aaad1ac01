// Tells a user who waits what fathom is doing. After two seconds, a line with the time so far
// appears on standard error's terminal; it is gone before anything else is written there.
#pragma once

#include <stdio.h>

// `step` is a short literal, such as "reading the profile". Further steps keep the clock running.
void progress_begin(const char *step);
// Call it before writing to `out`. Only a terminal ends the progress; a file makes it a step.
void progress_yield_to(FILE *out);
// It does nothing if none has begun. command_fail calls it, and so does the end of a command.
void progress_end(void);

// For launch_options.on_program_end. It looks at standard output now, since a launch closes that.
void (*progress_for_end_of_run(void))(void);
