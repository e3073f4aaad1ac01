// What all threads of the translated process share.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "base/address_range.h"
#include "base/text.h"
#include "exact/heap.h"
#include "ledger/writer.h"
#include "loader/handoff.h"

enum {
    PAGE = 4096,
    CACHE_LINE = 64,
};

struct process {
    struct ledger ledger;
    bool has_ledger; // false in the child of a fork that could not get one
    struct ledger_identity identity;
    struct handoff handoff;
    char translator_path[PATH_MAX];
    char program_path[PATH_MAX]; // what /proc/self/exe would name in a bare run
    struct range translator;
    struct range decoder;
    struct range program;
    bool kernel_has_program; // as the executable; if not, we answer for /proc/self/exe
    bool taken_over; // it began natively, so the kernel may have its threads' restartable sequences
};

extern struct process process;

// From the handoff. `has_ledger` says whether it worked.
void process_create_ledger(void);

// One lock guards the ledger, the heaps, the list of threads and all that describes code. Only the
// dispatcher takes it, never a signal handler.
void process_lock(void);
void process_unlock(void);

// These give what mmap gives, but far from where it chooses: a program may unmap a range there, and
// count on its staying free.
long process_map(size_t size, int flags);
// `size` is a power of two, and so is the address a multiple of it.
long process_map_aligned(size_t size, int flags);
// A part of the one huge page that holds what every process needs, since hundreds of small pages
// would take longer to get. It fails once that is used up, and needs the lock. Never unmap it.
long process_map_early(size_t size, size_t alignment);
long process_reserve(size_t size);
// The same where the kernel is unlikely to fill a part that is unmapped again. It needs the lock.
long process_reserve_with_gap(size_t size);

// Gets pages that are about to be written, which is quicker than a fault for each.
void process_populate(const void *start, size_t size);

// Like ledger_append, but goes native if there is no room.
void *process_append(enum ledger_record_type type, size_t size) __attribute__((returns_nonnull));
