#include "runtime/sites/sites.h"

#include "base/clock.h"
#include "base/macros.h"
#include "runtime/clock/ticks.h"
#include "runtime/sites/bursts.h"
#include "runtime/sites/polls.h"
#include "runtime/sites/records.h"
#include "runtime/sites/scripts.h"
#include "runtime/trace/trace.h"

static THREAD_LOCAL struct site_thread *own_thread;

static inline struct site_thread *current_thread(void)
{
    if (__builtin_expect(!own_thread || !own_thread->ready, false))
        own_thread = site_thread_create();
    return own_thread;
}

static inline struct ledger_site *site_of(struct site_thread *thread, struct path *path,
                                          const struct ledger_group *group)
{
    if (!path)
        return NULL;
    struct ledger_site *of_script = __builtin_expect(path->native_count < path->count, false)
                                        ? scripts_site(thread, path, group)
                                        : NULL;
    if (of_script)
        return of_script;
    if (!path->site || path->group != group) {
        path->site = site_record_of_path(thread, path, group);
        path->group = group;
    }
    return path->site;
}

// Every call that ends comes through here.
static inline void add_call(struct ledger_site *site, uint64_t began, uint64_t ended,
                            uint64_t excluded, uint64_t sent, uint64_t received)
{
    // The counters of two CPUs may be a few ticks apart.
    uint64_t ticks = excess_ns(ended, began + excluded);
    struct site_totals *totals = &site->totals;
    totals->shortest = MIN_OF(totals->shortest, ticks);
    uint64_t in_bursts = site_ticks_in_bursts(began, ended), own = ticks;
    if (__builtin_expect(in_bursts > ticks / 2, false)) {
        own = excess_ns(ticks, in_bursts);
        totals->slowed_calls++;
        totals->slowed_ticks += ticks;
    }
    totals->longest = MAX_OF(totals->longest, own);
    totals->ticks += ticks;
    totals->sent += sent;
    totals->received += received;
    totals->calls++;
    if (__builtin_expect(site->trace_name, 0) && began)
        trace_call(site, began, ended, sent, received);
}

// An error handler may have left the open call by longjmp or an exception. It then counts, but its
// time is unknown.
static bool is_inside_open_call(struct site_thread *thread, const struct site_call *call)
{
    const struct path *path = thread->open_path;
    if (call < thread->open_call && (!path || path_first_change(path) == path->count))
        return true;
    if (thread->open_site) {
        thread->open_site->open_since = 0;
        add_call(thread->open_site, 0, 0, 0, 0, 0);
    }
    return false;
}

__attribute__((always_inline)) static inline bool open_call(struct site_call *call,
                                                            const struct operation *operation,
                                                            const void *return_address,
                                                            const struct ledger_group *group)
{
    struct site_thread *thread = current_thread();
    if (!thread || (thread->open_call && is_inside_open_call(thread, call)))
        return false;
    struct path *path = paths_find(&thread->paths, operation, (uint64_t)return_address, call);
    struct ledger_site *site = site_of(thread, path, group);
    thread->open_call = call;
    thread->open_path = path;
    thread->open_site = site;
    *call = (struct site_call){.site = site, .thread = thread, .open = &thread->open_call};
    return true;
}

static inline void start_clock(struct site_call *call)
{
    call->began = ticks_now();
    if (call->site)
        call->site->open_since = call->began;
}

bool site_enter(struct site_call *call, const struct operation *operation,
                const void *return_address, const struct ledger_group *group)
{
    if (!open_call(call, operation, return_address, group))
        return false;
    start_clock(call);
    return true;
}

void site_leave(struct site_call *call)
{
    uint64_t ended = call->ended ?: ticks_now();
    struct site_thread *thread = call->thread;
    // It is not the open one if the thread has forked, or has switched stacks and called again.
    if (thread->open_call != call)
        return;
    thread->open_call = NULL;
    if (call->site) {
        call->site->open_since = 0;
        add_call(call->site, call->began, ended, 0, call->sent, call->received);
    }
}

bool site_enter_poll(struct site_call *call, const struct operation *operation,
                     const void *return_address, const struct ledger_group *group)
{
    if (!open_call(call, operation, return_address, group))
        return false;
    struct ledger_site *site = call->site;
    if (site && site->polls.to_skip) {
        site->polls.to_skip--;
        site->totals.calls++;
        site->totals.untimed_calls++;
        call->thread->open_site = NULL;
    } else {
        start_clock(call);
    }
    return true;
}

static uint64_t ticks_of_a_reading(void)
{
    enum {
        TRIES = 64
    };
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = ticks_now(), taken = excess_ns(ticks_now(), before);
        least = MIN_OF(least, taken);
    }
    return least;
}

void site_leave_timed_poll(struct site_call *call)
{
    struct site_thread *thread = call->thread;
    struct ledger_site *site = call->site;
    // A trace needs the time of every call.
    if (thread->open_call != call || !site || site->trace_name) {
        site_leave(call);
        return;
    }
    struct site_totals *totals = &site->totals;
    uint64_t slowed_before = totals->slowed_calls;
    site_leave(call);
    if (!thread->quick_ticks) {
        thread->quick_ticks = ticks_from_ns(POLL_QUICK_NS);
        thread->reading_ticks = ticks_of_a_reading();
    }
    uint64_t estimate =
        polls_estimate(&site->polls, call->began, call->ended, thread->reading_ticks);
    totals->ticks += estimate;
    if (totals->slowed_calls != slowed_before) {
        totals->slowed_calls += site->polls.skipped;
        totals->slowed_ticks += estimate;
    }
    polls_plan_next(&site->polls, call->began, call->ended, thread->quick_ticks);
}

struct ledger_site *site_find(const struct operation *operation, const void *return_address)
{
    struct site_thread *thread = current_thread();
    if (!thread)
        return NULL;
    const void *depth = __builtin_frame_address(0);
    return site_of(thread, paths_find(&thread->paths, operation, (uint64_t)return_address, depth),
                   NULL);
}

struct ledger_site *site_find_address(const struct operation *operation, const void *return_address)
{
    struct site_thread *thread = current_thread();
    if (!thread)
        return NULL;
    return site_of(thread, paths_bare(&thread->paths, operation, (uint64_t)return_address), NULL);
}

struct ledger_site *site_find_line(const struct operation *operation, const char *file,
                                   uint32_t line)
{
    struct site_thread *thread = current_thread();
    return thread ? site_record_of_line(thread, operation, file, line) : NULL;
}

uint64_t sites_now(void)
{
    current_thread();
    return ticks_now();
}

void site_add(struct ledger_site *site, uint64_t began, uint64_t ended, uint64_t excluded,
              uint64_t sent, uint64_t received)
{
    if (site)
        add_call(site, began, ended, excluded, sent, received);
}

static __attribute__((noinline)) void trace_transfer(const struct ledger_site *site, int32_t peer,
                                                     uint64_t bytes)
{
    if (site->class == SITE_CLASS_PUT || site->class == SITE_CLASS_GET ||
        site->class == SITE_CLASS_ATOMIC)
        trace_item(site,
                   &(struct trace_item){.kind = TRACE_ITEM_TRANSFER,
                                        .peer = peer,
                                        .amount = (int64_t)bytes,
                                        .group = trace_group_number((const void *)site->group)});
}

void site_transfer(struct ledger_site *site, int32_t peer, uint64_t bytes)
{
    struct site_thread *thread = current_thread();
    struct ledger_transfer *transfer =
        thread && site && peer >= 0 ? site_record_of_transfer(thread, site, peer) : NULL;
    if (transfer) {
        transfer->bytes += bytes;
        transfer->operations++;
        if (__builtin_expect(site->trace_name, 0))
            trace_transfer(site, peer, bytes);
    }
}
