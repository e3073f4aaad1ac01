// The program's signal handlers. The kernel has ours in their place.
#pragma once

#include "exact/kernel/syscalls.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
#define ALL_SIGNALS UINT64_MAX
#define UNBLOCKABLE_SIGNALS (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
// We cause faults ourselves: at the program's bad pointers, and when the ledger's file system
// fills.
#define OWN_FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))
// The program blocks these only in our books.
#define OWN_SIGNALS (OWN_FAULTS | SIGNAL_BIT(SAMPLE_SIGNAL))
#define FAULT_SIGNALS (OWN_FAULTS | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP))
// So that a program that crashes is counted exactly up to there, and its core shows its own state.
#define ALWAYS_CAUGHT (FAULT_SIGNALS | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SAMPLE_SIGNAL))

// Takes over the signals that we always catch, from a kernel that has no handlers.
void signal_actions_init(struct signal_actions *actions);
// Likewise from one that may have, while no thread can get a signal.
void signal_actions_adopt(struct signal_actions *actions);
// For a handler of ours that runs with all signals blocked.
struct kernel_action signal_action_of_handler(uint64_t handler);
// Ignores the signal, which discards it wherever it is pending.
void signal_actions_discard(int number);
// Gives the kernel the program's own actions.
void signal_actions_restore(const struct signal_actions *actions);
// Ignored signals stay ignored across exec, so the kernel must know of them while it is tried.
void signal_actions_expose_ignored(const struct signal_actions *actions, bool exposed);

// What to block so that our handler cannot run. Signals that are ignored by default stay open: the
// kernel would hand a blocked one to another thread, whose epoll_wait then fails with EINTR.
uint64_t signal_actions_hold_mask(const struct signal_actions *actions);

// The action for one delivery, which SA_RESETHAND uses up. Takes the lock.
struct kernel_action signal_actions_take(struct signal_actions *actions, int number);
long signal_action_call(struct thread *thread, const struct syscall *call);
