// The collector of a program that links a library of ours and runs with no launcher.
#pragma once

#include <sys/resource.h>

#include "loader/handoff.h"
#include "runtime/export.h"

struct own_collector {
    struct handoff handoff; // `library` is Zydis if `translator` is set
    const char *translator; // the path of fathom-exact; NULL unless exact counting was chosen
};

// Starts `fathom` as the collector, unseen by the program's wait and SIGCHLD, and returns when it
// is ready. Call it once, with signals blocked; it makes raw system calls only. NULL if measuring
// is turned off or cannot start, which it has then explained on standard error.
//
// When this process calls exit, after all destructors, it calls `before_end` (which may be NULL)
// and waits for the profile. A forked child does neither, and keeps its ledger in the same folder.
const struct own_collector *own_collector_start(void (*before_end)(int exit_status));

// The installation's folder, with its last slash. NULL if measuring is turned off.
const char *own_collector_prefix(void);

// The use of this process and its children, less what came before own_collector_start.
struct rusage own_collector_usage(void);

// For an adapter, before the first call of monitor_attach: the events are chosen as the older tool
// ("libhpm" or "perfsuite") chose them, and that tool's reports take the place of the profile.
void own_collector_choose_tool(const char *tool) FOR_ADAPTERS(own_collector_choose_tool);
