// Hands a process back to the bare CPU, for good, when translating cannot safely go on.
#pragma once

#include "exact/thread.h"

enum departure {
    DEPARTURE_NONE,
    DEPARTURE_GATHERING, // threads stop as they reach the dispatcher
    DEPARTURE_RELEASED,  // the kernel has the program's signal handlers again
};

// From anywhere in the dispatcher, with or without the lock: notes the reason, and lets all threads
// go on natively from where they are.
_Noreturn void native_give_up(enum ledger_note_kind reason);
// For the other threads, once they see that their group is leaving.
_Noreturn void native_follow(struct thread *thread);
// Lets a signal's default action end the process, with the program's own state in the core dump.
_Noreturn void native_die(struct thread *thread, const siginfo_t *info);

// Makes another thread of the group come to the dispatcher, by a signal.
void native_request_stop(struct thread *thread);
// The same, unless it is on its way there, or is in a call that a signal would cut short.
void native_interrupt(struct thread *thread);
// From our handler, once for each signal.
bool native_is_stop_request(struct thread *thread, const siginfo_t *info);
// A signal would cut such a call short, and few programs expect that of a blocking one.
bool native_is_transfer(long number, const uint64_t arguments[6]);
