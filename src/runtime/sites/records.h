// Makes a thread's records in the ledger. Each function gives NULL if there is no room.
#pragma once

#include "runtime/sites/paths.h"

struct site_thread {
    bool ready; // false again in the child of a fork
    bool ledger_full;
    uint32_t number;
    // The call that was entered and not left. Its frame may be gone, after longjmp or an exception.
    const struct site_call *open_call;
    const struct path *open_path;
    struct ledger_site *open_site;
    struct paths paths;
    struct table sites;
    struct table lines;
    struct table transfers;
};

struct site_thread *site_thread_create(void);

// These find the record if it exists.
struct ledger_site *site_record_of_path(struct site_thread *thread, const struct path *path,
                                        const struct ledger_group *group);
struct ledger_site *site_record_of_line(struct site_thread *thread,
                                        const struct operation *operation, const char *file,
                                        uint32_t line);
struct ledger_transfer *site_record_of_transfer(struct site_thread *thread,
                                                const struct ledger_site *site, int32_t peer);
