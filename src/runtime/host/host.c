#include "runtime/host/host.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_lock.h"
#include "ledger/native_exec.h"
#include "ledger/writer.h"
#include "runtime/host/link.h"

enum {
    CACHE_LINE = 64,
    CHUNK_SIZE = 256 << 10,
};

struct pool {
    char *next;
    size_t left;
};

// What a forked child finds zeroed.
struct state {
    struct raw_lock lock;
    bool tried;
    const struct host_facts *attached;
    struct host_facts facts;
    struct ledger ledger;
    struct pool pool;
};

static struct state *state;
static struct host_process known; // as last heard, maybe by an ancestor
static struct pool inherited_pool;
static uint64_t page_size;
static THREAD_LOCAL unsigned lock_depth;

static void *map_private(size_t size, bool wiped)
{
    long address =
        raw_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw_failed(address))
        return NULL;
    if (!wiped || raw_syscall(SYS_madvise, address, size, MADV_WIPEONFORK) == 0)
        return (void *)address;
    raw_syscall(SYS_munmap, address, size);
    return NULL;
}

static void *take(struct pool *pool, size_t size, bool wiped)
{
    size = ALIGN_UP(size, CACHE_LINE);
    if (size >= CHUNK_SIZE / 4)
        return map_private(size, wiped);
    if (size > pool->left) {
        char *chunk = map_private(CHUNK_SIZE, wiped);
        if (!chunk)
            return NULL;
        pool->next = chunk;
        __atomic_store_n(&pool->left, CHUNK_SIZE, __ATOMIC_RELEASE);
    }
    pool->left -= size;
    return __atomic_fetch_add(&pool->next, size, __ATOMIC_RELEASE);
}

void *host_allocate(size_t size)
{
    return take(&state->pool, size, true);
}

void *host_allocate_inherited(size_t size)
{
    return take(&inherited_pool, size, false);
}

void host_lock(void)
{
    if (!lock_depth)
        raw_lock_take(&state->lock);
    lock_depth++;
}

void host_unlock(void)
{
    if (--lock_depth)
        return;
    ledger_publish(&state->ledger);
    raw_lock_release(&state->lock);
}

void *host_append(enum ledger_record_type type, size_t size)
{
    return ledger_append(&state->ledger, type, size);
}

void *host_map_area(uint64_t size, uint64_t *offset)
{
    size = ALIGN_UP(size, page_size);
    void *area = ledger_map_area(&state->ledger, NULL, size, offset);
    if (!area || ledger_commit(&state->ledger, area, size))
        return area;
    raw_syscall(SYS_munmap, area, size);
    return NULL;
}

uint32_t host_thread(void)
{
    uint32_t number = LEDGER_NONE;
    link_ask(HOST_REQUEST_THREAD, &number);
    return number;
}

// The host has left an ancestor, so nobody made a ledger for this process.
static bool stand_in_for_host(void)
{
    static struct ledger ledger;
    known.identity = native_identity(&(struct handoff){0});
    known.identity.forked = true;
    known.translated = false;
    if (ledger.header)
        ledger_unmap(&ledger);
    return ledger_create(&ledger, known.folder, &known.identity, LEDGER_MODE_NATIVE, page_size) ==
           0;
}

static bool find_ledger(void)
{
    link_ask(HOST_REQUEST_PROCESS, &known);
    return known.folder[0] &&
           (known.identity.pid == raw_syscall(SYS_getpid) || stand_in_for_host());
}

static void join(void)
{
    state->tried = true;
    if (!find_ledger() ||
        ledger_join(&state->ledger, known.folder, &known.identity, page_size) != 0)
        return;
    state->facts = (struct host_facts){
        .folder = known.folder,
        .collector_pid = known.collector_pid,
        .identity = known.identity,
        .translated = known.translated,
        .launched = true,
    };
    __atomic_store_n(&state->attached, &state->facts, __ATOMIC_RELEASE);
}

const struct host_facts *host_attach(void)
{
    if (!state)
        return NULL;
    if (!__atomic_load_n(&state->attached, __ATOMIC_ACQUIRE)) {
        host_lock();
        if (!state->tried)
            join();
        host_unlock();
    }
    return state->attached;
}

// Joining early keeps the ledger within reach of a process that later goes native, or gives up its
// privileges or its descriptors.
__attribute__((constructor(101))) static void start(void)
{
    page_size = getauxval(AT_PAGESZ);
    state = map_private(sizeof *state, true);
    link_ask(HOST_REQUEST_PROCESS, &known);
    if (known.folder[0])
        host_attach();
}
