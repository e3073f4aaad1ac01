#include "collect/parallel/ranks.h"

#include "base/cleanup.h"
#include "base/map.h"

static void take_runtimes_rank(struct process *process)
{
    for (size_t i = 0; i < process->image_count; i++) {
        const struct rank_facts *told = &process->images[i].sites.rank;
        if (told->has_rank) {
            process->has_rank = true;
            process->rank = told->rank;
        }
    }
}

enum {
    LEAST_CLAIM_NS = 10000000 // a script's small commands are no rivals
};

static void take_rank_from_runtime(struct process *process)
{
    for (size_t i = 0; i < process->image_count; i++) {
        const struct rank_facts *told = &process->images[i].sites.rank;
        // A program that no launcher has started is a job of one.
        if (told->has_rank && told->size > 1) {
            process->has_rank = true;
            process->rank = told->rank;
        }
    }
}

static uint64_t claim_of(const struct process *process)
{
    uint64_t cpu_ns = 0;
    array_for_each (thread, &process->threads)
        cpu_ns += thread->cpu_ns;
    return process->has_rank ? UINT64_MAX : MAX_OF(cpu_ns, LEAST_CLAIM_NS);
}

// An agent cannot tell a death by a signal from a way out that it does not see; a rank has no such.
static void give_rank(struct process *process, const struct local_rank *local_rank)
{
    if (!process->has_rank)
        process->rank = local_rank->rank;
    process->has_rank = true;
    const struct image *last = &process->images[process->image_count - 1];
    process->killed |= process->exit_status < 0 && !process->running && !last->notes.count;
}

void ranks_assign(process_list *processes, const struct job *job)
{
    array_for_each (process, processes)
        take_runtimes_rank(process);
    array_for_each (process, processes)
        take_rank_from_runtime(process);
    if (!job->local_ranks.count)
        return;
    CLEANUP(map_deinit) struct map local_ranks = {0}; // indexes, by pid
    CLEANUP_FREE struct process **best = memory_zeroed(job->local_ranks.count, sizeof(void *));
    for (size_t i = 0; i < job->local_ranks.count; i++)
        *map_insert(&local_ranks, (uint64_t)job->local_ranks.items[i].pid, NULL) = i;
    array_for_each (process, processes) {
        const uint64_t *known = map_find(&local_ranks, (uint64_t)process->pid)
                                    ?: map_find(&local_ranks, (uint64_t)process->parent_pid);
        if (!known)
            continue;
        uint64_t index = *known;
        *map_insert(&local_ranks, (uint64_t)process->pid, NULL) = index;
        if (!best[index] || claim_of(process) > claim_of(best[index]))
            best[index] = process;
    }
    for (size_t i = 0; i < job->local_ranks.count; i++) {
        if (best[i] && (best[i]->has_rank || job->local_ranks.items[i].rank >= 0))
            give_rank(best[i], &job->local_ranks.items[i]);
    }
}
