// The library's way to the process's ledger, whether the translator or the agent holds it. With no
// launcher, the first call of monitor_attach starts a collector, and the translator if it is
// wanted.
//
// None of these uses the program's heap or changes errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "ledger/layout.h"
#include "runtime/export.h"

struct monitor_facts {
    const char *folder; // of the job's ledgers
    int32_t collector_pid;
    struct ledger_identity identity;
    bool translated; // when it attached; a process may go native later
};

// Call it before the others, and again in the child of a fork, where all from monitor_allocate
// reads as zeros; further calls cost little. NULL if this process cannot be measured.
const struct monitor_facts *monitor_attach(void) FOR_ADAPTERS(monitor_attach);
// The same, but it never starts a collector.
const struct monitor_facts *monitor_attach_if_started(void) FOR_ADAPTERS(monitor_attach_if_started);

// The number of the calling thread's ledger_thread record, or LEDGER_NONE. It makes system calls.
uint32_t monitor_thread(void) FOR_ADAPTERS(monitor_thread);
// Sees to it that the calling thread has such a record for good, even if nobody saw it start or it
// turns out to be short. The caller holds the lock.
void monitor_meet_thread(void);

// The process's Python interpreter, as its monitor has found it so far.
const struct python_interpreter *monitor_python(void);

// Guards the calls below. It nests, and blocks signals. The outermost unlock publishes the records.
void monitor_lock(void) FOR_ADAPTERS(monitor_lock);
void monitor_unlock(void) FOR_ADAPTERS(monitor_unlock);

// Zeroed room for a record, which keeps its address; NULL if there is none. A forked child has
// neither records nor areas of its parent's, and must not touch their addresses.
void *monitor_append(enum ledger_record_type type, size_t size) FOR_ADAPTERS(monitor_append);
// Zeroed and committed pages of the ledger, or NULL.
void *monitor_map_area(uint64_t size, uint64_t *offset) FOR_ADAPTERS(monitor_map_area);

// Zeroed private memory on a cache line's boundary, for good; NULL if there is none. In the child
// of a fork it is zeros again, which is how to notice a fork.
void *monitor_allocate(size_t size) FOR_ADAPTERS(monitor_allocate);
// The same, but a child keeps its contents.
void *monitor_allocate_inherited(size_t size) FOR_ADAPTERS(monitor_allocate_inherited);
