// Numbers messages and collectives, so that their ends can be matched whatever the clocks say.
#include "base/raw_syscall.h"
#include "runtime/monitor/monitor.h"
#include "runtime/sites/table.h"
#include "runtime/trace/trace.h"

enum {
    SITE_CONTEXT = -1, // no communicator has it
};

struct counts {
    bool locked;
    struct table table; // its values are odd numbers: twice the count, and one
};

static struct counts *counts;

static __attribute__((noinline)) bool create_counts(void)
{
    if (!monitor_attach())
        return false;
    monitor_lock();
    if (!counts)
        __atomic_store_n(&counts, monitor_allocate(sizeof *counts), __ATOMIC_RELEASE);
    monitor_unlock();
    return counts;
}

static __attribute__((noinline)) int64_t add_count(struct table_key key, int step)
{
    if (!monitor_attach())
        return -1;
    monitor_lock();
    bool added = table_insert(&counts->table, key, (void *)(2 * (intptr_t)step + 1));
    monitor_unlock();
    return added ? 0 : -1;
}

int64_t trace_count(const struct trace_item *item, int step, bool alone)
{
    if (!__atomic_load_n(&counts, __ATOMIC_ACQUIRE) && !create_counts())
        return -1;
    struct table_key key =
        TABLE_KEY((uint64_t)item->peer << 32 | (uint32_t)item->group, trace_tag_key(item->tag),
                  (uint64_t)item->context << 4 | (uint64_t)item->kind);
    while (!alone && __atomic_exchange_n(&counts->locked, true, __ATOMIC_ACQUIRE))
        raw_syscall(SYS_sched_yield);
    struct table_entry *entry = counts->table.count ? table_probe(&counts->table, key) : NULL;
    int64_t before;
    if (entry && entry->value) {
        before = (intptr_t)entry->value >> 1;
        entry->value = (void *)(2 * (before + step) + 1);
    } else {
        before = add_count(key, step);
    }
    if (!alone)
        __atomic_store_n(&counts->locked, false, __ATOMIC_RELEASE);
    return before;
}

void trace_collective(const struct ledger_site *site)
{
    if (!site || (site->class != SITE_CLASS_BARRIER && site->class != SITE_CLASS_COLLECTIVE))
        return;
    struct trace_item item = {.kind = TRACE_ITEM_COLLECTIVE,
                              .group = trace_group_number((const void *)site->group),
                              .context = SITE_CONTEXT};
    item.sequence = trace_count(&item, 1, false);
    item.peer = -1;
    trace_item(site, &item);
}
