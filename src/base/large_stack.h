// Users lower `ulimit -s` for their programs, and ours inherit it, hard limit and all. But libdw
// alone needs more than 128 KB of stack, and call trees are walked by recursion.
#pragma once

// Calls `function` on a stack of the usual size, whatever the limit, and returns its result. The
// limit stays as it is, for the programs that this one starts.
int large_stack_run(int (*function)(int argc, char **argv), int argc, char **argv);
