// The programs that start containers, and what following them takes.
//
// The translator sees every system call, and follows them all alike. The agent sees only calls of
// the C library, which a program in Go does not make. So in a run with the agent, such a starter is
// escorted: it runs under the translator, uncounted, until it starts a program that is not in Go or
// lies in the container. That program gets the agent again.
#pragma once

#include "loader/native_exec.h"

// Whether the command leaves its container to a daemon, or to helpers that cannot be followed.
bool starter_uses_engine(const char *program, const char *const *argv);

// Makes the exec under an escort if the program needs one. Returns false if it needs none, and true
// if none is to be had.
bool starter_exec_escorted(const struct handoff *handoff, const struct exec_call *call);
// For the translator: whether the escort goes on into `program`, whose ELF file is `fd`.
bool starter_keeps_escort(const char *program, int fd);
