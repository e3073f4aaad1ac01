// What a `fathom run` around a launcher tells the one that it puts before each rank. It travels in
// the command line, the one thing that every launcher takes to other nodes.
#pragma once

#include "collect/job.h"

#define TICKET_OPTION "ticket"
#define TICKET_COMMANDS "commands="

// `{0}` is none. It borrows its texts.
struct ticket {
    const char *job;
    const char *place;    // where the outer run is
    const char *cgroup;   // and in which control groups
    const char *address;  // of its collector, for the ranks that are there too
    const char *ancestor; // its program, if that counts all that descends from it
    const char *parts;    // the folder in which the other nodes leave their parts
    const char *commands; // the folder of its executable, for a copy that a launcher has made
    const char *program;  // the file to run, if a courier has brought it
};

// Adds the options that carry the ticket, and fathom's variables, to `words`.
void ticket_write(const struct ticket *ticket, text_list *words);
// Takes the value of one such option. Variables are set where they are not.
void ticket_read(struct ticket *ticket, const char *entry);

// Equal in processes that can share a collector: they agree on the host and on pids.
char *ticket_place(void);
// Equal in processes that are in the same control groups, and so are killed together.
char *ticket_cgroup(void);
