#include "runtime/monitor/monitor.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_lock.h"
#include "ledger/channel.h"
#include "ledger/writer.h"
#include "loader/native_exec.h"
#include "loader/own_memory.h"
#include "runtime/monitor/link.h"
#include "runtime/monitor/own_collector.h"
#include "runtime/monitor/stand_in.h"
#include "runtime/monitor/takeover.h"
#include "runtime/trace/trace.h"

enum {
    CACHE_LINE = 64,
    CHUNK_SIZE = 128 << 10,
};

struct pool {
    char *next;
    size_t left;
};

// What a forked child finds zeroed.
struct state {
    struct raw_lock lock;
    bool tried;
    bool settled; // the try is over
    bool stands_in;
    const struct monitor_facts *attached;
    struct monitor_facts facts;
    struct ledger ledger;
    struct pool pool;
};

static struct state *state;
static struct monitor_process known; // as last heard, maybe by an ancestor
static bool is_unlaunched;           // this process, or an ancestor, has tried to start a collector
static struct pool inherited_pool;
static uint64_t page_size;
static THREAD_LOCAL unsigned lock_depth;

static void *map_private(size_t size, bool wiped)
{
    long address = own_memory_map(0, size, PROT_READ | PROT_WRITE, 0);
    if (raw_failed(address))
        return NULL;
    if (!wiped || raw_syscall(SYS_madvise, address, size, MADV_WIPEONFORK) == 0)
        return (void *)address;
    own_memory_unmap((void *)address, size);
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

void *monitor_allocate(size_t size)
{
    return take(&state->pool, size, true);
}

void *monitor_allocate_inherited(size_t size)
{
    return take(&inherited_pool, size, false);
}

void monitor_lock(void)
{
    if (!lock_depth)
        raw_lock_take(&state->lock);
    lock_depth++;
}

void monitor_unlock(void)
{
    if (--lock_depth)
        return;
    ledger_publish(&state->ledger);
    raw_lock_release(&state->lock);
}

const struct python_interpreter *monitor_python(void)
{
    return &state->ledger.header->python;
}

void *monitor_append(enum ledger_record_type type, size_t size)
{
    return ledger_append(&state->ledger, type, size);
}

void *monitor_map_area(uint64_t size, uint64_t *offset)
{
    size = ALIGN_UP(size, page_size);
    void *area = ledger_map_area(&state->ledger, NULL, size, offset);
    if (!area || ledger_commit(&state->ledger, area, size))
        return area;
    raw_syscall(SYS_munmap, area, size);
    return NULL;
}

uint32_t monitor_thread(void)
{
    uint32_t number = LEDGER_NONE;
    if (!state->stands_in) {
        link_ask(MONITOR_REQUEST_THREAD, &number);
        return number;
    }
    monitor_lock();
    number = stand_in_thread();
    monitor_unlock();
    return number;
}

void monitor_meet_thread(void)
{
    uint32_t number;
    if (state->stands_in)
        stand_in_thread();
    else
        link_ask(MONITOR_REQUEST_THREAD, &number);
}

// The collector reads the ledger while the process waits in exit, so the monitor cannot see the
// end.
static void finish(int exit_status)
{
    if (!state->attached || state->attached->identity.pid != raw_syscall(SYS_getpid))
        return;
    if (state->stands_in)
        stand_in_finish();
    else
        link_ask(MONITOR_REQUEST_FINISH, NULL);
    ledger_end(&state->ledger, LEDGER_END_EXIT, exit_status & 0xff);
}

static bool start_without_launcher(void)
{
    const struct own_collector *collector = is_unlaunched ? NULL : own_collector_start(finish);
    is_unlaunched = true;
    if (!collector)
        return false;
    struct takeover_request request = {.handoff = collector->handoff,
                                       .translator_path = collector->translator};
    request.handoff.start_ns = raw_clock_ns(CLOCK_MONOTONIC);
    if (collector->translator && takeover_start(&request)) {
        // It may have left again at once, and then gives no answer.
        known.identity = native_identity(&request.handoff);
        known.collector_pid = (int32_t)request.handoff.collector_pid;
        raw_text_add(&RAW_TEXT(known.folder), request.handoff.folder);
        link_ask(MONITOR_REQUEST_PROCESS, &known);
        return true;
    }
    state->stands_in = stand_in_start(&request.handoff, &known);
    if (state->stands_in && collector->translator)
        stand_in_note(request.obstacle);
    return state->stands_in;
}

static bool find_ledger(void)
{
    link_ask(MONITOR_REQUEST_CHANNEL, &channel_number);
    link_ask(MONITOR_REQUEST_PROCESS, &known);
    if (!known.folder[0])
        return start_without_launcher();
    if (known.identity.pid == raw_syscall(SYS_getpid))
        return true;
    return state->stands_in = stand_in_start_child(&known);
}

static void join(void)
{
    state->tried = true;
    if (!find_ledger() ||
        ledger_join(&state->ledger, known.folder, &known.identity, page_size) != 0)
        return;
    link_ask(MONITOR_REQUEST_MEMORY, (void *)own_memory_list());
    if (is_unlaunched && !known.identity.forked)
        ledger_start_late(&state->ledger);
    state->facts = (struct monitor_facts){
        .folder = known.folder,
        .collector_pid = known.collector_pid,
        .identity = known.identity,
        .translated = known.translated,
    };
    trace_start(known.folder);
    state->attached = &state->facts;
}

const struct monitor_facts *monitor_attach(void)
{
    if (!state)
        return NULL;
    if (!__atomic_load_n(&state->settled, __ATOMIC_ACQUIRE)) {
        int saved_errno = errno;
        monitor_lock();
        if (!state->tried)
            join();
        __atomic_store_n(&state->settled, true, __ATOMIC_RELEASE);
        monitor_unlock();
        errno = saved_errno;
    }
    return state->attached;
}

const struct monitor_facts *monitor_attach_if_started(void)
{
    return known.folder[0] ? monitor_attach() : NULL;
}

// Joining early keeps the ledger within reach of a process that later goes native, or gives up its
// privileges or its descriptors.
__attribute__((constructor(101))) static void start(void)
{
    page_size = getauxval(AT_PAGESZ);
    own_memory_adopt_self();
    state = map_private(sizeof *state, true);
    link_ask(MONITOR_REQUEST_PROCESS, &known);
    monitor_attach_if_started();
}

static void finish_child(int exit_status, void *unused)
{
    (void)unused;
    finish(exit_status);
}

// Nobody else sees such a child exit.
__attribute__((destructor)) static void plan_end(void)
{
    if (state && state->stands_in && known.identity.forked)
        on_exit(finish_child, NULL);
}
