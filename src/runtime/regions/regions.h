// Regions, for the adapters of other interfaces. Any thread may call these at any time, signal
// handlers too; they need no set-up, leave errno alone, and do nothing if there is no ledger.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/export.h"

// A handle. It lasts as long as the process, through fork, and serves all threads.
struct fathom_region;

// Where a call was made. Without a `file`, the collector looks up the address.
struct region_place {
    const void *return_address;
    const char *file;
    int line;
};

// In a function that the program calls.
#define REGION_CALLER(file, line) (&(struct region_place){__builtin_return_address(0), file, line})

// The region with this number, which is apart from all others whatever its label, and always has
// CPU time. The first call for a number gives the label (`length` bytes, copied). NULL if memory
// has run out; the calls below then do nothing.
const struct fathom_region *regions_numbered(int64_t number, const char *label, size_t length)
    FOR_ADAPTERS(regions_numbered);
// NULL if there is none yet.
const struct fathom_region *regions_find_numbered(int64_t number)
    FOR_ADAPTERS(regions_find_numbered);

// A region's time is left out of its parent's exclusive time.
enum region_parent {
    REGION_PARENT_LATEST, // the open region of this thread that was begun last
    REGION_PARENT_NONE,
    REGION_PARENT_GIVEN,
};

// Each pair is one call, so suspending is leaving and resuming is entering again. False if the
// given parent is not open on this thread; the region is then begun without one.
bool regions_enter(const struct fathom_region *region, enum region_parent choice,
                   const struct fathom_region *parent, const struct region_place *place)
    FOR_ADAPTERS(regions_enter);
// False if it was not open on this thread: that is for the caller to report, in its own words.
bool regions_leave(const struct fathom_region *region, const struct region_place *place)
    FOR_ADAPTERS(regions_leave);

bool regions_is_open(const struct fathom_region *region) FOR_ADAPTERS(regions_is_open);
// Forgets what this thread has measured in the region. An open call starts afresh.
void regions_reset(const struct fathom_region *region) FOR_ADAPTERS(regions_reset);

// The report says "PLACE: PROBLEM "SUBJECT"", once however often it happens. `subject` may be NULL.
void regions_misuse(const char *problem, const char *subject, size_t subject_length,
                    const struct region_place *place) FOR_ADAPTERS(regions_misuse);

// Counts of the calling thread, from whatever source the run uses.

enum {
    REGIONS_NO_COUNT = -1
};

// A number for a quantity ("flops"), an event as the user named it, "wall_ns" or "cpu_ns"; or
// REGIONS_NO_COUNT if the run does not count it.
int regions_counter(const char *name) FOR_ADAPTERS(regions_counter);
// Running totals, from an arbitrary start, with those of the thread's teams that have ended. A
// value that cannot be had is REGIONS_NO_COUNT.
void regions_read(const int *counters, size_t count, int64_t *values) FOR_ADAPTERS(regions_read);
// This thread's totals inside the region, an open call included.
void regions_read_inside(const struct fathom_region *region, const int *counters, size_t count,
                         int64_t *values) FOR_ADAPTERS(regions_read_inside);

// Binds now the program's calls of functions whose names start with `prefix`, so that the dynamic
// linker does not work inside its first region. Call it from a constructor.
void regions_bind_calls(const char *prefix) FOR_ADAPTERS(regions_bind_calls);
