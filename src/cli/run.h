// `fathom run` inside another.
#pragma once

// Checks the arguments as command_run does, and gives the command among them.
char *const *run_nested_command(int argc, char **argv);
