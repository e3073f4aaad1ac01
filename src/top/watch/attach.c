#include "top/watch/attach.h"

#include <unistd.h>

#define BUSY_LOAD 0.01
// A thread gives way only to one that is this much busier, so that equals do not take turns.
#define EVICTION_FACTOR 2

enum {
    MAPPING_ROUNDS = 8 // a library may take the very place of another
};

const struct refusal refusal_no_descriptors = {
    "there are too few file descriptors to count every task",
    "raise ulimit -Hn",
};

struct candidate {
    struct watched_process *process;
    struct watched_thread *thread;
};

struct attachment {
    const struct pmu *pmu;
    uint64_t period_ns;
    uint64_t round;
    ARRAY(struct candidate) candidates; // the busiest first
    size_t unspared;                    // those from here on have nothing left to give up
    unsigned shortages;
};

static bool may_ask(struct refusal earlier, struct refusal shortage)
{
    return !earlier.reason || earlier.reason == shortage.reason;
}

static bool lacks_descriptors(const struct attachment *attachment, size_t count)
{
    return attachment->shortages & SHORT_OF_DESCRIPTORS || !descriptors_suffice(count);
}

static unsigned attach_ledger(const struct attachment *attachment, struct watched_process *process)
{
    struct mappings *mappings = &process->mappings;
    if (!mappings->round || (process->ran && attachment->round - mappings->round >= MAPPING_ROUNDS))
        mappings_read(mappings, process->pid, attachment->round);
    bool has_news = mappings->round == attachment->round || process->no_ledger.reason;
    if (process->ledger || !has_news)
        return 0;
    process->no_ledger = (struct refusal){0};
    const struct mapping *mapping = live_ledger_find(mappings, process->pid);
    if (!mapping)
        return 0;
    if (lacks_descriptors(attachment, 1)) {
        process->no_ledger = refusal_no_descriptors;
        return SHORT_OF_DESCRIPTORS;
    }
    process->no_ledger.reason = live_ledger_open(mapping, process->pid, &process->ledger);
    array_for_each (thread, &process->threads)
        thread_restart_interval(process, thread);
    return 0;
}

static unsigned attach_pmu(const struct attachment *attachment, struct candidate candidate)
{
    struct watched_thread *thread = candidate.thread;
    if (thread->bank.counters.count || !may_ask(thread->no_pmu, refusal_no_descriptors))
        return 0;
    thread->no_pmu = attachment->pmu->refusal;
    if (thread->no_pmu.reason)
        return 0;
    if (lacks_descriptors(attachment, attachment->pmu->plan.events.count)) {
        thread->no_pmu = refusal_no_descriptors;
        return SHORT_OF_DESCRIPTORS;
    }
    thread->no_pmu = pmu_attach(attachment->pmu, &thread->bank, thread->tid);
    thread_restart_interval(candidate.process, thread);
    return 0;
}

static unsigned attach_ring(const struct attachment *attachment, struct watched_thread *thread)
{
    if (thread->ring.page || !may_ask(thread->no_ring, refusal_no_locked_memory))
        return 0;
    thread->no_ring = attachment->shortages & SHORT_OF_LOCKED_MEMORY
                          ? refusal_no_locked_memory
                          : address_ring_open(&thread->ring, thread->tid, attachment->period_ns);
    return thread->no_ring.reason == refusal_no_locked_memory.reason ? SHORT_OF_LOCKED_MEMORY : 0;
}

// Returns what was lacking.
static unsigned attach(const struct attachment *attachment, struct candidate candidate)
{
    struct watched_process *process = candidate.process;
    unsigned shortages = attach_ledger(attachment, process);
    if (process->no_ledger.reason ||
        (process->ledger && live_ledger_is_translated(process->ledger))) {
        thread_detach(candidate.thread);
        return shortages;
    }
    shortages = attach_pmu(attachment, candidate);
    // A job under `fathom run` samples itself.
    return process->ledger ? shortages : shortages | attach_ring(attachment, candidate.thread);
}

static bool holds(struct candidate candidate, unsigned shortages)
{
    return (shortages & SHORT_OF_LOCKED_MEMORY && candidate.thread->ring.page) ||
           (shortages & SHORT_OF_DESCRIPTORS &&
            (candidate.thread->bank.counters.count || candidate.process->ledger));
}

static bool has_busier_thread(const struct watched_process *process, double load)
{
    array_for_each (thread, &process->threads)
        if (thread->load >= load)
            return true;
    return false;
}

static bool evict(struct attachment *attachment, unsigned shortages, double below_load)
{
    while (attachment->unspared) {
        struct candidate victim = attachment->candidates.items[attachment->unspared - 1];
        if (victim.thread->load >= below_load)
            break;
        attachment->unspared--;
        if (!holds(victim, shortages))
            continue;
        thread_detach(victim.thread);
        if (!has_busier_thread(victim.process, below_load))
            process_detach(victim.process);
        return true;
    }
    return false;
}

static bool wants_source(struct candidate candidate)
{
    return candidate.thread->load >= BUSY_LOAD || candidate.process->is_chosen ||
           candidate.process->shows_children;
}

static int compare_loads(const void *a, const void *b)
{
    return COMPARE(((const struct candidate *)b)->thread->load,
                   ((const struct candidate *)a)->thread->load);
}

static void list_candidates(struct attachment *attachment, const struct tasks *tasks,
                            const struct nodes *nodes)
{
    pid_t self = getpid();
    array_for_each (process, &tasks->processes) {
        array_for_each (thread, &(*process)->threads) {
            struct candidate candidate = {*process, thread};
            bool is_shown = nodes->all.items[nodes_of_cpu(nodes, thread->status.cpu)].is_shown;
            if ((*process)->pid != self &&
                ((is_shown && wants_source(candidate)) || holds(candidate, ~0U)))
                *array_push(&attachment->candidates) = candidate;
        }
    }
    array_sort(&attachment->candidates, compare_loads);
    attachment->unspared = attachment->candidates.count;
}

unsigned attach_sources(struct tasks *tasks, const struct nodes *nodes, const struct pmu *pmu,
                        uint64_t period_ns)
{
    struct attachment attachment = {.pmu = pmu, .period_ns = period_ns, .round = tasks->round};
    list_candidates(&attachment, tasks, nodes);
    array_for_each (candidate, &attachment.candidates) {
        if (!wants_source(*candidate))
            continue;
        unsigned lacking;
        while ((lacking = attach(&attachment, *candidate) & ~attachment.shortages) &&
               evict(&attachment, lacking, candidate->thread->load / EVICTION_FACTOR))
            ;
        attachment.shortages |= lacking;
    }
    array_deinit(&attachment.candidates);
    return attachment.shortages;
}
