// Starts a program natively, with the agent preloaded wherever that cannot harm it.
#pragma once

#include "ledger/handoff.h"
#include "ledger/layout.h"

// Under the installation's prefix. Its absolute path is the handoff's `library`.
#define NATIVE_AGENT_PATH "libexec/fathom/fathom-agent.so"

// Whether the agent can be loaded into `handoff->program`; if not, `*cause` says why. True also for
// a file that exec will refuse.
bool native_exec_takes_agent(const struct handoff *handoff, enum ledger_note_kind *cause);

// These are execve: they return only on failure, with minus the error number. They are safe in the
// child of a vfork.
int native_exec_with_agent(const struct handoff *handoff, char *const argv[], char *const envp[]);
// For a job's first program. If that takes no agent, a ledger with a note stands for it.
int native_exec_first(const struct handoff *handoff, char *const argv[], char *const envp[]);
