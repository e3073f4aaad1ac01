// How libfathom asks its host, the translator or the agent, about the process.
//
// The translator answers a getpid system call whose arguments are HOST_CALL_KEY, a request and the
// place for the answer; the kernel would ignore them. The agent exports HOST_CALL_FUNCTION.
#pragma once

#include <linux/limits.h>
#include <stdbool.h>

#include "ledger/layout.h"

#define HOST_CALL_KEY UINT64_C(0x74736f686d687466)
#define HOST_CALL_FUNCTION "fathom_private_ask_agent"
// A library that has an ELF note of this name is left out of exact counts.
#define HOST_OWN_CODE_NOTE "fathom"

// The place is left alone if there is no answer.
enum host_request {
    HOST_REQUEST_PROCESS, // struct host_process
    HOST_REQUEST_THREAD,  // uint32_t: the number of the calling thread's record
    HOST_REQUEST_COUNTS,  // a pointer to the calling thread's struct count_source (tally.h)
};

struct host_process {
    struct ledger_identity identity;
    int32_t collector_pid;
    bool translated;
    char folder[PATH_MAX];
};

typedef void host_call(enum host_request request, void *answer);
