// Flushes the code cache when much of it is waste, so that a program can drop code without end.
//
// A flush adds all counters to the ledger's totals, and then forgets every superblock, fragment and
// counter. What still runs is translated again. Waste must first outweigh half of the rest, so that
// this costs at most twice as much as translating the dropped code did.
//
// No thread may be in the cache meanwhile. All fragments are unlinked, which brings each running
// thread to the dispatcher at its next taken branch, with no signal; there it waits. A thread in a
// system call is out of the cache already. The last to arrive flushes. One that does not come, as
// it waits for a page that another thread must provide, makes the others give up for the time
// being.
#pragma once

#include "exact/thread.h"

// The caller holds the process lock for all of these.

// While this is true, nothing may be linked, and threads should leave the cache.
bool flush_is_wanted(void);
// For a thread that is about to enter the cache, and holds no pointer into it. Begins a flush if
// one is due, and waits for it without the lock.
void flush_attend(struct thread *thread);

// Around work outside the cache that follows pointers into it, without the lock. The second takes
// what the first gave.
bool flush_hold_off(struct thread *thread);
void flush_allow(struct thread *thread, bool was_inside);
// In the child of a fork, which must start with an empty cache if its parent has flushed meanwhile.
void flush_after_fork(struct thread *thread);
