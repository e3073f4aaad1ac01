// The library's way to the process's ledger, whether the translator or the agent holds it. With no
// launcher, the first call of host_attach starts a collector, and the translator if it is wanted.
//
// None of these uses the program's heap or changes errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "ledger/layout.h"
#include "runtime/export.h"

struct host_facts {
    const char *folder; // of the job's ledgers
    int32_t collector_pid;
    struct ledger_identity identity;
    bool translated; // when it attached; a process may go native later
};

// Call it before the others, and again in the child of a fork, where all from host_allocate reads
// as zeros; further calls cost little. NULL if this process cannot be measured.
const struct host_facts *host_attach(void) FOR_ADAPTERS(host_attach);

// The number of the calling thread's ledger_thread record, or LEDGER_NONE. It makes system calls.
uint32_t host_thread(void) FOR_ADAPTERS(host_thread);
// Gives the calling thread that record, where nobody saw it start. The caller holds the lock.
void host_meet_thread(void);

// Guards the calls below. It nests, and blocks signals. The outermost unlock publishes the records.
void host_lock(void) FOR_ADAPTERS(host_lock);
void host_unlock(void) FOR_ADAPTERS(host_unlock);

// Zeroed room for a record, which keeps its address; NULL if there is none. A forked child has
// neither records nor areas of its parent's, and must not touch their addresses.
void *host_append(enum ledger_record_type type, size_t size) FOR_ADAPTERS(host_append);
// Zeroed and committed pages of the ledger, or NULL.
void *host_map_area(uint64_t size, uint64_t *offset) FOR_ADAPTERS(host_map_area);

// Zeroed private memory on a cache line's boundary, for good; NULL if there is none. In the child
// of a fork it is zeros again, which is how to notice a fork.
void *host_allocate(size_t size) FOR_ADAPTERS(host_allocate);
// The same, but a child keeps its contents.
void *host_allocate_inherited(size_t size) FOR_ADAPTERS(host_allocate_inherited);
