// The program that stands behind an older tool's library, libexec/fathom-TOOL. It is the collector
// of a program that has no launcher, and answers the library's requests (collect/requests.h).
#pragma once

#include "analysis/analysis.h"
#include "catalog/tool_events.h"

struct report_request {
    int pid;
    const char *profile;
    const struct analysis *analysis;
    profile_id process;
    struct tool_events events;
    char *const *words; // NAME=VALUE
};

struct older_tool {
    const char *variables; // a pattern for those of the environment that it reads
    void (*choose)(struct tool_events *events, const struct catalog *catalog);
    // In the program's current folder, with its variables.
    struct error *(*report)(struct report_request *request);
};

int helper_main(const struct older_tool *tool, int argc, char **argv);

// Empty, or 0, if the request has no such word.
const char *request_text(const struct report_request *request, const char *name);
long long request_number(const struct report_request *request, const char *name);
