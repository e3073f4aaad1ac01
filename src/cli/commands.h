// The commands of `fathom`. Each takes its own name as argv[0] and returns the exit status.
#pragma once

// X(name, one line for `fathom --help`); the function is command_NAME, in NAME.c.
#define COMMANDS(X)                                                            \
    X(run, "measure a program")                                                \
    X(report, "show a profile as text, JSON or CSV")                           \
    X(view, "write an HTML page that shows a profile")                         \
    X(mem, "show memory traffic by socket and channel")                        \
    X(peak, "measure this machine's highest FLOP rate and bandwidth")          \
    X(diff, "compare two runs, and fail on a rule")                            \
    X(scaling, "show speed-up over runs with more ranks or threads")           \
    X(export, "write a trace or stacks for Vampir, Perfetto or flame graphs")  \
    X(top, "show live rates and vector use of running tasks")                  \
    X(list, "list event sets, events and metrics, and which work here")        \
    X(doctor, "say what this machine can measure, and how to enable the rest") \
    X(merge, "join the parts that the nodes of a parallel job have left")      \
    X(recover, "write the profile of a run that could not")

#define X(name, summary) int command_##name(int argc, char **argv);
COMMANDS(X)
#undef X
