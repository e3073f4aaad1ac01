// How a measured process asks its collector for something, and waits.
//
// It connects to a stream socket in the job's folder, writes its request and shuts its side. The
// answer is text for its standard error and then, unless the request has failed, a NUL and data.
#pragma once

#include <stdint.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/raw_text.h"

// Takes a request_head and then words, each ending in a NUL. The first names a tool, and the
// program REQUEST_HELPER_PREFIX + tool answers the others.
#define REQUEST_SOCKET "requests"
#define REQUEST_HELPER_PREFIX "libexec/fathom-"

struct request_head {
    int32_t pid;
    int32_t needs_profile; // of the run so far
    struct rusage usage;   // as in request_end
};

// The number of the region that holds PerfSuite's counts. Those of libhpm fit an int.
#define REQUEST_PERFSUITE_REGION (INT64_C(1) << 32)

// A process with no launcher starts its collector as `PROGRAM OWN_COLLECTOR_OPTION PID`, with the
// answer's socket as standard output and error. The data is the translator's path, which may be
// empty, a NUL and the handoff.
#define OWN_COLLECTOR_OPTION "--collect-for"
// Takes a request_end when that process exits.
#define END_SOCKET "end"

struct request_end {
    int32_t exit_status;
    int32_t unused;      // padding would be sent unwritten, which Valgrind reports
    struct rusage usage; // of the process and its children, since it was first measured
};

// A socket's path must be short, so a long one goes through `folder_fd`. False if that is needed
// and negative.
static inline bool request_address(struct sockaddr_un *address, const char *folder, int folder_fd,
                                   const char *name)
{
    address->sun_family = AF_UNIX;
    struct raw_text path = RAW_TEXT(address->sun_path);
    raw_text_add(&path, folder);
    raw_text_add(&path, "/" REQUEST_SOCKET);
    bool is_long = path.truncated;
    path = RAW_TEXT(address->sun_path);
    raw_text_add(&path, is_long ? "/proc/thread-self/fd/" : folder);
    if (is_long)
        raw_text_add_number(&path, (uint64_t)folder_fd);
    raw_text_add(&path, "/");
    raw_text_add(&path, name);
    return !is_long || folder_fd >= 0;
}
