// Makes a thread's records in the ledger. Each function gives NULL if there is no room.
#pragma once

#include "cpython/stack.h"
#include "runtime/sites/paths.h"

struct site_thread {
    bool ready; // false again in the child of a fork
    bool ledger_full;
    uint32_t number;
    // The call that was entered and not left. Its frame may be gone, after longjmp or an exception.
    const struct site_call *open_call;
    const struct path *open_path;
    struct ledger_site *open_site;
    uint64_t quick_ticks;   // of a poll that is quick; 0 before the first poll
    uint64_t reading_ticks; // what reading the clock adds to a call's time
    struct paths paths;
    struct table sites;
    struct table lines;
    struct table transfers;
    uint32_t script_stacks;            // that have records
    struct python_stack *script_stack; // room for the next
};

struct site_thread *site_thread_create(void);

// A record for the path and the group in `key`. If there are Python frames, they take the place of
// the path's outer ones. The caller holds the monitor's lock.
struct ledger_site *site_record_add(struct site_thread *thread, struct table_key key,
                                    const struct path *path, const struct python_stack *python);

// These find the record if it exists.
struct ledger_site *site_record_of_path(struct site_thread *thread, const struct path *path,
                                        const struct ledger_group *group);
struct ledger_site *site_record_of_line(struct site_thread *thread,
                                        const struct operation *operation, const char *file,
                                        uint32_t line);
struct ledger_transfer *site_record_of_transfer(struct site_thread *thread,
                                                const struct ledger_site *site, int32_t peer);
