#include "base/cleanup.h"
#include "base/clock.h"
#include "base/raw_syscall.h"
#include "collect/placement/state.h"
#include "collect/sampling/timeline.h"
#include "ledger/io.h"
#include "ledger/short_threads.h"

enum {
    SHORTEST_INTERVAL_NS = 20000000,
    LONGEST_INTERVAL_NS = 500000000,
    LOOKS_PER_RUN = 10,
    COST_FACTOR = 200, // of time to CPU time, for threads and again for pages
    START_TOLERANCE_NS = 1000000000,
    TEXT_SIZE = 4096,
    FEW_THREADS = 16,
    MANY_THREADS = 512,
};

struct placement *placement_create(const struct job *job)
{
    struct placement *placement = memory_zeroed(1, sizeof *placement);
    placement->job = job;
    placement->next_look_ns = job->start_ns + SHORTEST_INTERVAL_NS;
    return placement;
}

void placement_destroy(struct placement *placement)
{
    array_for_each (thread, &placement->threads) {
        array_deinit(&(*thread)->binding);
        array_deinit(&(*thread)->seen_on);
        free(*thread);
    }
    array_for_each (process, &placement->processes)
        locality_deinit(&process->locality);
    array_deinit(&placement->threads);
    array_deinit(&placement->processes);
    array_deinit(&placement->uses);
    map_deinit(&placement->thread_indexes);
    map_deinit(&placement->process_indexes);
    topology_deinit(&placement->topology);
    free(placement);
}

bool placement_begin_look(struct placement *placement)
{
    uint64_t now = clock_monotonic_ns();
    if (now < placement->next_look_ns)
        return false;
    if (!placement->looked_ns)
        topology_init(&placement->topology);
    placement->interval_ns = placement->looked_ns ? now - placement->looked_ns : 0;
    placement->looked_ns = now;
    placement->look_start_cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    placement->uses.count = 0;
    topology_update(&placement->topology, placement->interval_ns);
    return true;
}

static struct placed_process *find_process(struct placement *placement, int32_t pid, bool *added)
{
    uint64_t *index = map_insert(&placement->process_indexes, (uint32_t)pid, added);
    if (*added) {
        *index = placement->processes.count;
        array_push(&placement->processes)->pid = pid;
    }
    return &placement->processes.items[*index];
}

static struct placed_thread *find_thread(struct placement *placement, int32_t pid, int32_t tid)
{
    bool added;
    uint64_t *index =
        map_insert(&placement->thread_indexes, (uint64_t)pid << 32 | (uint32_t)tid, &added);
    if (added) {
        *index = placement->threads.count;
        struct placed_thread *thread = memory_zeroed(1, sizeof *thread);
        *thread = (struct placed_thread){.pid = pid, .tid = tid, .migrations = -1};
        *array_push(&placement->threads) = thread;
    }
    return placement->threads.items[*index];
}

// Of a line "KEY : NUMBER", or -1.
static int64_t number_after(const char *text, const char *key)
{
    const char *line = strstr(text, key);
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? strtoll(colon + 1, NULL, 10) : -1;
}

static int last_cpu_of(const struct placed_thread *thread)
{
    struct proc_stat stat;
    return proc_read_stat(thread->pid, thread->tid, &stat) ? (int)stat.fields[STAT_PROCESSOR] : -1;
}

static void note_use(struct placement *placement, struct placed_process *process,
                     struct placed_thread *thread, struct schedule before)
{
    int cpu = last_cpu_of(thread);
    if (cpu < 0 || (size_t)cpu >= placement->topology.cpus.count)
        return;
    *array_push(&thread->seen_on) = cpu;
    number_list_settle(&thread->seen_on);
    uint64_t running_ns = excess_ns(thread->schedule.cpu_ns, before.cpu_ns);
    if (process->locality.cpu_ns)
        process->locality.cpu_ns[placement->topology.cpus.items[cpu].node] += running_ns;
    if (before.slices)
        *array_push(&placement->uses) = (struct cpu_use){
            .cpu = (size_t)cpu,
            .running_ns = running_ns,
            .waiting_ns = excess_ns(thread->schedule.preempted_ns, before.preempted_ns),
            .lost_ns = &thread->crowded_ns,
        };
}

static void look_at_thread(struct placement *placement, struct placed_process *process, int32_t tid)
{
    CLEANUP_CLOSE int fd = proc_open(process->pid, tid, "schedstat");
    if (fd < 0)
        return;
    struct placed_thread *thread = find_thread(placement, process->pid, tid);
    struct schedule before = thread->schedule;
    if (proc_read_schedule(fd, &thread->schedule) && thread->schedule.cpu_ns == before.cpu_ns &&
        before.slices)
        return;
    size_t known = thread->binding.count;
    thread->binding.count = 0;
    affinity_list(tid, &thread->binding);
    thread->binding.count = thread->binding.count ?: known;
    char text[TEXT_SIZE];
    if (proc_read_file(process->pid, tid, "sched", text, sizeof text))
        thread->migrations = number_after(text, "se.nr_migrations");
    note_use(placement, process, thread, before);
}

// Ledgers give pids as their own namespace has them.
static bool is_foreign(const struct job *job, const struct ledger_identity *identity)
{
    uint64_t forked_ns = proc_start_ns(identity->pid);
    return identity->pid != job->pid && (forked_ns + START_TOLERANCE_NS < job->start_ns ||
                                         forked_ns > identity->start_ns + START_TOLERANCE_NS);
}

static void look_at_process(struct placed_process *process)
{
    char text[TEXT_SIZE];
    pid_t tid = proc_live_thread(process->pid);
    int64_t peak_kb = proc_read_file(process->pid, tid, "status", text, sizeof text)
                          ? number_after(text, "VmHWM")
                          : -1;
    process->peak_bytes = MAX_OF(process->peak_bytes, 1024 * (uint64_t)MAX_OF(peak_kb, 0));
    ledger_io_read(&process->io, tid);
}

// A thread that neither counts nor samples itself gives no sign of running. One that does may run a
// little without giving any, so a few threads are always looked at. Among very many, one that has
// not run for long enough to be sampled is not worth even a first look.
static bool is_idle(const struct placement *placement, const struct placed_process *process,
                    const struct ledger_reader *reader, const struct ledger_thread *thread)
{
    const struct ledger_slot *slot = &reader->slots.items[thread->slot];
    if (reader->slots.count > MANY_THREADS && slot->samples_size &&
        thread->cpu_ns < placement->job->sample_period_ns)
        return true;
    return reader->slots.count > FEW_THREADS && (slot->counters_size || slot->samples_size) &&
           process->generation == reader->header.identity.generation &&
           !ledger_reader_slot_changed(reader, thread->slot, process->refreshes);
}

void placement_look_at(struct placement *placement, const struct ledger_reader *reader)
{
    const struct ledger_identity *identity = &reader->header.identity;
    bool added;
    struct placed_process *process = find_process(placement, identity->pid, &added);
    if (!process->peak_bytes)
        process->is_foreign = is_foreign(placement->job, identity);
    if (process->is_foreign)
        return;
    if (!process->locality.bytes && placement->topology.nodes.count > 1)
        locality_init(&process->locality, &placement->topology);
    look_at_process(process);
    array_for_each (thread, &reader->threads) {
        // It may end without a row of its own.
        if (thread->record.shared_one &&
            thread_is_short(&reader->header, &thread->record, clock_monotonic_ns()))
            continue;
        if (!thread->record.end_ns && thread->record.pid == process->pid &&
            !is_idle(placement, process, reader, &thread->record))
            look_at_thread(placement, process, thread->record.tid);
    }
    process->generation = identity->generation;
    process->refreshes = reader->refreshes;
}

// In turns, since one large process may use up the time of many looks.
static void look_at_pages(struct placement *placement)
{
    placement->memory_credit_ns += placement->interval_ns / COST_FACTOR;
    for (size_t i = 0;
         i < placement->processes.count && placement->memory_spent_ns < placement->memory_credit_ns;
         i++) {
        struct placed_process *process =
            &placement->processes.items[placement->next_for_memory++ % placement->processes.count];
        if (!process->locality.bytes || process->has_exited)
            continue;
        uint64_t start_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        locality_look(&process->locality, &placement->topology, process->pid);
        placement->memory_spent_ns += raw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    }
}

void placement_end_look(struct placement *placement)
{
    if (placement->uses.count > 1)
        crowding_charge(&placement->topology, &placement->uses, placement->interval_ns);
    uint64_t cost_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - placement->look_start_cpu_ns;
    uint64_t interval_ns = MIN_OF((placement->looked_ns - placement->job->start_ns) / LOOKS_PER_RUN,
                                  LONGEST_INTERVAL_NS);
    placement->next_look_ns =
        placement->looked_ns +
        MAX_OF(MAX_OF(interval_ns, SHORTEST_INTERVAL_NS), COST_FACTOR * cost_ns);
    look_at_pages(placement);
}

void placement_take_end(struct placement *placement, const struct ledger_header *header)
{
    bool added;
    struct placed_process *process = find_process(placement, header->identity.pid, &added);
    process->parent_pid = header->identity.parent_pid;
    process->own_io.read_bytes += header->own_read_bytes;
    process->own_io.written_bytes += header->own_written_bytes;
    if (header->end != LEDGER_END_EXIT)
        return;
    process->has_exited = true;
    process->peak_bytes = MAX_OF(process->peak_bytes, 1024 * (uint64_t)header->usage.ru_maxrss);
    if (header->io.is_known)
        process->io = header->io;
}
