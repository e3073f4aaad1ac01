#include "ledger/short_threads.h"

#include <string.h>

#include "base/macros.h"
#include "ledger/thread_record.h"

struct ledger_thread *short_threads_reuse(struct short_threads *slot, int32_t pid)
{
    struct ledger_thread *record = slot->vacant;
    slot->vacant = NULL;
    slot->keeps_record = false;
    if (record) {
        thread_record_describe(record, pid);
        __atomic_store_n(&record->is_vacant, false, __ATOMIC_RELEASE);
    }
    return record;
}

static void add_simulated(struct observed_thread *sum, const struct observed_thread *more)
{
    uint64_t sums[sizeof *sum / sizeof(uint64_t)], terms[COUNT_OF(sums)];
    memcpy(sums, sum, sizeof sums);
    memcpy(terms, more, sizeof terms);
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        sums[i] += terms[i];
    memcpy(sum, sums, sizeof sums);
}

// The two records divide their slot's counts between them, so none is lost or counted twice,
// wherever this is cut short.
static void add_to_shared(struct short_threads *slot, struct ledger_thread *record, uint64_t now_ns)
{
    struct ledger_thread *shared = slot->shared;
    record->shared_one = slot->shared_number + 1;
    shared->slot_totals = record->slot_totals;
    shared->cpu_ns += record->cpu_ns;
    add_simulated(&shared->simulated, &record->simulated);
    shared->end_ns += now_ns - record->start_ns;
    shared->sharers += shared->sharers < UINT32_MAX;
    __atomic_store_n(&record->is_vacant, true, __ATOMIC_RELEASE);
    record->cpu_ns = 0;
    record->simulated = (struct observed_thread){0};
    slot->vacant = record;
}

void short_threads_end(const struct ledger *ledger, struct short_threads *slot,
                       struct ledger_thread *record, uint32_t number)
{
    uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
    // The child of a vfork is a process of its own.
    bool is_short = number >= THREADS_NEVER_SHORT && !slot->keeps_record &&
                    record->pid == ledger->header->identity.pid &&
                    thread_is_short(ledger->header, record, now_ns);
    if (is_short && slot->shared) {
        add_to_shared(slot, record, now_ns);
        return;
    }
    slot->shared = is_short ? record : NULL;
    slot->shared_number = number;
    record->sharers = is_short;
    thread_record_end(record);
}
