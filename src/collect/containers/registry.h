// Which container each ledger comes from, and the ids that its process and threads have outside.
// The collector's main thread and that of server.h may both call these.
#pragma once

#include "base/container.h"
#include "ledger/reader/reader.h"

struct registry;

struct registry *registry_create(void);
void registry_destroy(struct registry *registry);
// Call it before a second thread starts, so that copies of the collector find the lock free.
void registry_prepare_for_threads(void);

// What the kernel says of a process.
struct outer_process {
    int32_t pid;
    int32_t parent_pid; // its nearest ancestor that has a ledger, or is in our PID namespace
    bool is_nested;     // it is in a PID namespace below ours
};

// Call it at each request, while the process waits.
struct outer_process registry_meet(struct registry *registry, int32_t pid);
// The process is about to have a ledger of this name. `root` is its root folder.
void registry_admit(struct registry *registry, const char *ledger, struct outer_process process,
                    int root);
// The container of the process's latest ledger, unless its parent is in there too. Otherwise NULL.
struct container *registry_container_led_by(struct registry *registry,
                                            struct outer_process process);

// Tells a new reader what is known of its ledger. A proxy keeps one for a process that it watches
// from outside, which may be in a container too.
void registry_enter(struct registry *registry, const char *ledger, bool is_proxys,
                    struct ledger_reader *reader);
// The reader is done. Returns whether it was the last of its container, which the caller releases.
bool registry_leave(struct registry *registry, const struct ledger_reader *reader);
