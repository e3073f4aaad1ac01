// How the ranks on a node find their collector: by a socket with an abstract name. Only one process
// can bind a name, which elects the one that starts the collector, and none outlasts its holder.
#pragma once

#include <limits.h>
#include <stdint.h>

// These give a descriptor, or -1 with errno set. Both ends talk only to the same user.
int address_listen(const char *address);
int address_connect(const char *address);
int address_accept(int listener);

// The talk: welcome, hello, one byte; later the program's outcome, and the collector's reply.

struct welcome {
    int32_t collector_pid;
    char folder[PATH_MAX];
};

struct hello {
    int32_t pid; // of the program, which waits to be released
    int32_t rank;
    int32_t size;
    int32_t is_in_totals;
    uint64_t start_ns;
};
