// Starts a program natively, with the agent preloaded wherever that cannot harm it.
//
// The agent is asked for by two entries after the program's own environment, LD_PRELOAD and the
// handoff, and removes both before any other code runs. For a program that can take no agent, a
// ledger with a note says why, and the collector watches it from outside.
#pragma once

#include "ledger/layout.h"
#include "loader/handoff.h"

// Under the installation's prefix. Its absolute path is the handoff's `library`.
#define NATIVE_AGENT_PATH "libexec/fathom/fathom-agent.so"
#define NATIVE_PRELOAD_PREFIX "LD_PRELOAD="

#if defined(__x86_64__)
#define NATIVE_LOADER_PATH "/lib64/ld-linux-x86-64.so.2"
#else
#define NATIVE_LOADER_PATH "/lib/ld-linux-aarch64.so.1"
#endif

// The arguments of execveat.
struct exec_call {
    int folder_fd;
    const char *path;
    char *const *argv;
    char *const *envp;
    int flags;
};

// These return only on failure, with minus the error number, and are safe in the child of a vfork.
int exec_call_make(const struct exec_call *call);
// `handoff->program` is a path to the same file. With `same_system` false, the C library is no
// longer the one that the agent is known to work with, as in a container.
int native_exec(const struct handoff *handoff, const struct exec_call *call, bool same_system);
int native_exec_first(const struct handoff *handoff, char *const argv[], char *const envp[]);

// Leaves a ledger that says why the program of `handoff` is about to run with none of its own.
void native_leave_note(const struct handoff *handoff, enum ledger_note_kind cause);

// Where only ancestors may read a process (Yama), lets the collector read this one's blocked
// stacks. It lasts through exec, but not through fork.
void native_admit_collector(const struct handoff *handoff);

// The identity of the image that `handoff` is for, asked for in its own process.
struct ledger_identity native_identity(const struct handoff *handoff);
