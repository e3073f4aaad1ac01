// What the adapters of parallel runtimes report their calls to. The callers' path is found here.
//
// Nothing needs setting up, any thread may call, and errno and the program's heap are left alone.
// A site that cannot be recorded is NULL, which every function accepts.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "ledger/sites.h"
#include "runtime/clock/ticks.h"
#include "runtime/export.h"

// Known by its address, so it must be static.
struct operation {
    const char *name;
    enum site_class class;
};

// Wrappers ---------------------------------------------------------------------------------------

// It must be a local variable of the wrapper.
struct site_call {
    struct ledger_site *site;
    uint64_t began;
    uint64_t ended;
    uint64_t sent; // the wrapper adds payload bytes to these two
    uint64_t received;
    struct site_thread *thread;
    const struct site_call **open; // where the thread names its open call
};

// Starts the clock. False inside another entered call, as when a runtime uses its own functions:
// then just pass the call on. `group` is NULL for all ranks, and where no group applies.
bool site_enter(struct site_call *call, const struct operation *operation,
                const void *return_address, const struct ledger_group *group)
    FOR_ADAPTERS(site_enter);
// Stops the clock early, for a wrapper that has more to work out.
static inline void site_stop(struct site_call *call)
{
    call->ended = ticks_now();
}
// Stops the clock and counts the call, with its bytes.
void site_leave(struct site_call *call) FOR_ADAPTERS(site_leave);

// The same three for a call that only asks whether something has happened, and moves no bytes. Such
// a call is always counted, but `began` is 0 if it is not timed; see polls.h.
bool site_enter_poll(struct site_call *call, const struct operation *operation,
                     const void *return_address, const struct ledger_group *group)
    FOR_ADAPTERS(site_enter_poll);
static inline void site_stop_poll(struct site_call *call)
{
    if (call->began)
        site_stop(call);
}
void site_leave_timed_poll(struct site_call *call) FOR_ADAPTERS(site_leave_timed_poll);
static inline void site_leave_poll(struct site_call *call)
{
    if (call->began)
        site_leave_timed_poll(call);
    else if (*call->open == call)
        *call->open = NULL;
}

// Callbacks, and spans inside which other operations count
// -----------------------------------------

// The calling thread's site, to which only that thread may add. It has callers if the address is on
// the thread's stack. The address may be NULL.
struct ledger_site *site_find(const struct operation *operation, const void *return_address)
    FOR_ADAPTERS(site_find);
// The same with no look at the stack, for an address that another thread called from.
struct ledger_site *site_find_address(const struct operation *operation, const void *return_address)
    FOR_ADAPTERS(site_find_address);
// `file` is known by its address, and copied.
struct ledger_site *site_find_line(const struct operation *operation, const char *file,
                                   uint32_t line) FOR_ADAPTERS(site_find_line);
// In ticks.
uint64_t sites_now(void) FOR_ADAPTERS(sites_now);
// Counts one call. `excluded` ticks of it were spent on other things, such as tasks in a barrier.
void site_add(struct ledger_site *site, uint64_t began, uint64_t ended, uint64_t excluded,
              uint64_t sent, uint64_t received) FOR_ADAPTERS(site_add);

// Peers ------------------------------------------------------------------------------------------

// For the matrix of who sent what to whom; the site's own bytes are not changed. Only the side that
// starts a transfer reports it. `peer` is a rank of the job; a negative one is ignored. Call it
// before the call ends.
void site_transfer(struct ledger_site *site, int32_t peer, uint64_t bytes)
    FOR_ADAPTERS(site_transfer);

// The one record of these members, which lasts for good. `position` need not be set.
const struct ledger_group *sites_group(const struct rank_range *ranges, size_t count)
    FOR_ADAPTERS(sites_group);

// The runtime's life -----------------------------------------------------------------------------

// After its start. Where one runtime lies on another, the first start and stop are those kept.
void sites_started(int32_t rank, int32_t size) FOR_ADAPTERS(sites_started);
// Before and after its finalize. A rank that has started and never stops is marked incomplete.
void sites_stopping(void) FOR_ADAPTERS(sites_stopping);
void sites_stopped(void) FOR_ADAPTERS(sites_stopped);
void sites_aborting(int32_t code) FOR_ADAPTERS(sites_aborting);

// It is on, unless the adapters were loaded only to tell regions of workers.
void sites_set_recording(bool is_on) FOR_ADAPTERS(sites_set_recording);

// Puts a warning in the profile.
void sites_warn(const char *message, const char *remedy) FOR_ADAPTERS(sites_warn);
