// Start and end, the symmetric heap, locks and ordering.
#include "adapters/openshmem/openshmem.h"

#include <stdlib.h>

#include "runtime/trace/trace.h"

struct job job;

static bool ended;
static int (*my_pe)(void);
static int (*n_pes)(void);

// A symmetric variable's address differs among PEs, but not its place in a page.
static void trace_partners(const struct shmem_call *call)
{
    const struct ledger_site *site = call->site.site;
    trace_collective(site);
    if (site && site->class == SITE_CLASS_LOCK && call->lock)
        trace_item(site,
                   &(struct trace_item){.kind = call->unlocks ? TRACE_ITEM_UNLOCK : TRACE_ITEM_LOCK,
                                        .peer = NO_PEER,
                                        .amount = (intptr_t)call->lock % 4096});
}

void shmem_call_leave(struct shmem_call *call)
{
    if (!call->entered)
        return;
    call->site.sent += call->sent;
    call->site.received += call->received;
    site_stop(&call->site);
    site_transfer(call->site.site, call->peer, call->sent ?: call->received);
    IF_TRACED(trace_partners(call));
    site_leave(&call->site);
}

static void note_start(void)
{
    job.pe = my_pe();
    job.size = n_pes();
    sites_started(job.pe, job.size);
}

#define STARTUP(name, statement)                                           \
    static const struct operation operation = {#name, SITE_CLASS_STARTUP}; \
    struct site_call call;                                                 \
    bool entered = site_enter(&call, &operation, CALLER, NULL);            \
    statement;                                                             \
    if (entered)                                                           \
    site_leave(&call)

WRAPPER(void, shmem_init, (void))
{
    STARTUP(shmem_init, real_shmem_init());
    note_start();
}

WRAPPER(int, shmem_init_thread, (int requested, int *provided))
{
    int error;
    STARTUP(shmem_init_thread, error = real_shmem_init_thread(requested, provided));
    if (!error)
        note_start();
    return error;
}

// Such a program is finalized by an exit handler of the runtime's, which ours enclose.
WRAPPER(void, start_pes, (int count))
{
    bool first = !job.size;
    if (first)
        atexit(sites_stopped);
    STARTUP(start_pes, real_start_pes(count));
    note_start();
    if (first)
        atexit(sites_stopping);
}

WRAPPER(void, shmem_finalize, (void))
{
    sites_stopping();
    STARTUP(shmem_finalize, real_shmem_finalize());
    sites_stopped();
    ended = true;
}

// Open MPI calls this at exit. Entering it hides the calls that it makes to itself and to MPI.
static void finalize_at_exit(void)
{
    if (ended) {
        real_shmem_finalize();
        return;
    }
    STARTUP(shmem_finalize, real_shmem_finalize());
}

WRAPPER(void, shmem_global_exit, (int status))
{
    sites_aborting(status);
    ended = true;
    STARTUP(shmem_global_exit, real_shmem_global_exit(status));
}

WRAPPER(int, shmem_team_create_ctx, (void *team, long options, void *context))
{
    job.has_team_contexts = true;
    return real_shmem_team_create_ctx(team, options, context);
}

PLAIN(COMMUNICATOR, int, shmem_ctx_create, (long options, void *context), (options, context))
PLAIN(COMMUNICATOR, void, shmem_ctx_destroy, (void *context), (context))

PLAIN(HEAP, void *, shmem_malloc, (size_t size), (size))
PLAIN(HEAP, void *, shmem_malloc_with_hints, (size_t size, long hints), (size, hints))
PLAIN(HEAP, void *, shmem_calloc, (size_t count, size_t size), (count, size))
PLAIN(HEAP, void *, shmem_align, (size_t alignment, size_t size), (alignment, size))
PLAIN(HEAP, void *, shmem_realloc, (void *block, size_t size), (block, size))
PLAIN(HEAP, void, shmem_free, (void *block), (block))
PLAIN(HEAP, void *, shmalloc, (size_t size), (size))
PLAIN(HEAP, void *, shmemalign, (size_t alignment, size_t size), (alignment, size))
PLAIN(HEAP, void *, shrealloc, (void *block, size_t size), (block, size))
PLAIN(HEAP, void, shfree, (void *block), (block))

#define LOCKING(result, name, lock_, unlocks_)               \
    MEASURED(LOCK, result, name, (long *lock), (lock), NULL, \
             (call.lock = (lock_), call.unlocks = (unlocks_)))
LOCKING(void, shmem_set_lock, lock, false)
LOCKING(int, shmem_test_lock, NULL, false)
LOCKING(void, shmem_clear_lock, lock, true)

PLAIN(SYNC, void, shmem_fence, (void), ())
PLAIN(SYNC, void, shmem_quiet, (void), ())
PLAIN(SYNC, void, shmem_ctx_fence, (void *context), (context))
PLAIN(SYNC, void, shmem_ctx_quiet, (void *context), (context))

#define WAITS(name, type)                                                           \
    PLAIN(WAIT, void, shmem_##name##_wait_until, (type * at, int test, type value), \
          (at, test, value))                                                        \
    PLAIN(WAIT, int, shmem_##name##_test, (type * at, int test, type value), (at, test, value))
#define OLD_WAIT(name, type) \
    PLAIN(WAIT, void, shmem_##name##_wait, (type * at, type value), (at, value))

INTEGER_TYPES(WAITS)
WAITS(short, short)
WAITS(ushort, unsigned short)
SIGNED_TYPES(OLD_WAIT)
OLD_WAIT(short, short)
PLAIN(WAIT, void, shmem_wait, (long *at, long value), (at, value))
PLAIN(WAIT, void, shmem_wait_until, (long *at, int test, long value), (at, test, value))

bool adapter_attach(const struct library *library)
{
    void *pe = binding_find(library, "pshmem_my_pe") ?: binding_find(library, "shmem_my_pe");
    void *size = binding_find(library, "pshmem_n_pes") ?: binding_find(library, "shmem_n_pes");
    if (!pe || !size || !wrappers_install(library))
        return false;
    binding_redirect(library, "pshmem_finalize", finalize_at_exit);
    my_pe = pe;
    n_pes = size;
    return true;
}
