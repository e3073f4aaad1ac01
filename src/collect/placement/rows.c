#include "base/cleanup.h"
#include "collect/placement/state.h"
#include "collect/process_rows.h"

enum {
    MOST_GENERATIONS = 100 // pids are used again, so parents may form a circle
};

static char *text_of(const number_list *numbers)
{
    return numbers->count ? number_list_text(numbers, SIZE_MAX) : NULL;
}

// The nodes that have a twentieth or more.
static char *main_nodes(const uint64_t *by_node, const struct topology *topology)
{
    CLEANUP(number_list_deinit) number_list nodes = {0};
    uint64_t total = 0;
    array_for_each (node, &topology->nodes)
        total += by_node[*node];
    array_for_each (node, &topology->nodes) {
        if (by_node[*node] > total / 20)
            *array_push(&nodes) = *node;
    }
    return text_of(&nodes);
}

// By process. A child's bytes pass to its parent when that waits for it.
static struct own_io *sum_own_io(const struct placement *placement)
{
    const struct placed_process *all = placement->processes.items;
    struct own_io *sums = memory_zeroed(placement->processes.count + 1, sizeof *sums);
    array_for_each (process, &placement->processes) {
        const uint64_t *index = &(uint64_t){(uint64_t)(process - all)};
        for (int depth = 0; index && depth < MOST_GENERATIONS; depth++) {
            sums[*index].read_bytes += process->own_io.read_bytes;
            sums[*index].written_bytes += process->own_io.written_bytes;
            if (!all[*index].has_exited)
                break;
            index = map_find(&placement->process_indexes, (uint32_t)all[*index].parent_pid);
        }
    }
    return sums;
}

static void write_process(const struct placement *placement, const struct placed_process *process,
                          struct own_io own, struct profile_writer *writer, profile_id id)
{
    const struct topology *topology = &placement->topology;
    const struct locality *locality = &process->locality;
    uint64_t bytes = locality->bytes ? locality_bytes(locality, topology) : 0;
    CLEANUP_FREE char *cpu_nodes = bytes ? main_nodes(locality->cpu_ns, topology) : NULL;
    CLEANUP_FREE char *memory_nodes = bytes ? main_nodes(locality->bytes, topology) : NULL;
    profile_add_process_placement(
        writer,
        &(struct profile_process_placement){
            .process = id,
            .partial = !process->has_exited,
            .peak_bytes = process->peak_bytes,
            .has_io = process->io.is_known,
            .read_bytes = process->io.read_bytes - MIN_OF(own.read_bytes, process->io.read_bytes),
            .written_bytes =
                process->io.written_bytes - MIN_OF(own.written_bytes, process->io.written_bytes),
            .storage_read_bytes = process->io.storage_read_bytes,
            .storage_written_bytes = process->io.storage_written_bytes,
            .cpu_nodes = cpu_nodes,
            .memory_nodes = memory_nodes,
            .located_bytes = bytes,
            .remote_bytes =
                bytes ? (uint64_t)((double)bytes * locality_remote_share(locality, topology)) : 0,
        });
}

static void write_thread(const struct placed_thread *thread, struct profile_writer *writer,
                         profile_id id)
{
    CLEANUP_FREE char *binding = text_of(&thread->binding);
    CLEANUP_FREE char *seen_on = text_of(&thread->seen_on);
    profile_add_thread_placement(writer, &(struct profile_thread_placement){
                                             .thread = id,
                                             .binding = binding,
                                             .seen_on = seen_on,
                                             .migrations = thread->migrations,
                                             .crowded_ns = thread->crowded_ns,
                                         });
}

void placement_write(const struct placement *placement, const struct process_rows *rows)
{
    struct profile_scope scope;
    CLEANUP_FREE struct own_io *own_bytes = sum_own_io(placement);
    array_for_each (process, &placement->processes) {
        if (process->peak_bytes && process_rows_find(rows, process->pid, 0, &scope))
            write_process(placement, process, own_bytes[process - placement->processes.items],
                          rows->writer, scope.process);
    }
    array_for_each (thread, &placement->threads) {
        if (process_rows_find(rows, (*thread)->pid, (*thread)->tid, &scope))
            write_thread(*thread, rows->writer, scope.thread);
    }
}
