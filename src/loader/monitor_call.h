// How libfathom asks its monitor, the translator or the agent, about the process.
//
// The translator answers a getpid system call whose arguments are MONITOR_CALL_KEY, a request and
// the place for the answer; the kernel would ignore them. The agent exports MONITOR_CALL_FUNCTION.
#pragma once

#include <linux/limits.h>
#include <stdbool.h>

#include "ledger/layout.h"
#include "loader/handoff.h"

#define MONITOR_CALL_KEY UINT64_C(0x74736f686d687466)
#define MONITOR_CALL_FUNCTION "fathom_private_ask_agent"
// A library that has an ELF note of this name is left out of exact counts.
#define MONITOR_OWN_CODE_NOTE "fathom"

// The place is left alone if there is no answer.
enum monitor_request {
    MONITOR_REQUEST_PROCESS, // struct monitor_process
    MONITOR_REQUEST_THREAD,  // uint32_t: the number of the calling thread's record, which it then
                             // keeps
    MONITOR_REQUEST_COUNTS,  // a pointer to the calling thread's struct count_source
                             // (ledger/tracked_counters.h)
    MONITOR_REQUEST_MODULES, // no answer: the ledger is to list the libraries that are loaded now
    MONITOR_REQUEST_FINISH,  // no answer: brings all threads' records up to date
    MONITOR_REQUEST_MEMORY,  // no answer: the place is libfathom's list (loader/own_memory.h)
    MONITOR_REQUEST_BURSTS,  // a pointer to the calling thread's struct burst_progress, which is
                             // brought up to date (ledger/burst_progress.h)
    MONITOR_REQUEST_WINDOW,  // the rest of a struct burst_window
    MONITOR_REQUEST_CHANNEL, // int: `channel_number` (ledger/channel.h)
};

struct monitor_process {
    struct ledger_identity identity;
    int32_t collector_pid;
    bool translated;
    char folder[PATH_MAX];
};

typedef void monitor_call(enum monitor_request request, void *answer);

// With no launcher, libfathom maps the translator and calls its entry point, with signals blocked.
struct takeover_request {
    struct handoff handoff; // a failure that has used up a ledger steps its generation
    const char *translator_path;
    uint64_t program_start;
    uint64_t program_end;
    uint64_t hardware_capabilities; // AT_HWCAP2
    enum ledger_note_kind obstacle; // set on failure
};

// `key` is MONITOR_CALL_KEY. If it gives true, it returns into translated code, as do all threads.
typedef bool takeover_entry(uint64_t key, struct takeover_request *request);

_Static_assert(MONITOR_REQUEST_COUNTS == 2, "tests/programs/exact/tracking.inc has this number");
