// The agent: what fathom has inside a native process. It keeps the process's ledger, samples its
// threads, and follows it through fork and exec.
//
// It allocates nothing from the program's heap and calls little of libc, which the program or a
// sanitizer may have replaced.
#pragma once

#include <dlfcn.h>

#include "ledger/writer.h"
#include "loader/handoff.h"

// Marks a function that takes the place of libc's.
#define INTERPOSED __attribute__((visibility("default")))

// The definition that `function` would have without the agent.
#define NEXT_DEFINITION(function)                                   \
    ({                                                              \
        static __typeof__(function) *next_;                         \
        if (!next_)                                                 \
            next_ = (__typeof__(next_))dlsym(RTLD_NEXT, #function); \
        next_;                                                      \
    })

struct agent {
    struct handoff handoff; // as this image got it
    struct ledger ledger;
    int32_t pid;    // of the process that owns the ledger; 0 if none does
    bool sandboxed; // any system call of ours may now be fatal
};

extern struct agent agent;

// Only the first call that has an environment does anything.
void agent_start(char **envp);

// False in the child of a vfork or of a raw fork, and wherever the agent could not start.
bool agent_is_recording(void);

// Guards the ledger and the list of threads. Signals are blocked while it is held.
void agent_lock(void);
bool agent_try_lock(void);
void agent_unlock(void);
