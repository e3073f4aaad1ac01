#include "top/watch/live_ledger.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "ledger/reader/counts.h"
#include "ledger/reader/regions.h"
#include "ledger/sample_ring.h"
#include "top/watch/procfs.h"
#include "top/watch/simulated.h"

// More than any core can do, with a margin for the lag of the kernel's times.
#define MOST_PER_CPU_SECOND 1e14
#define LAG_SECONDS 0.05

enum {
    MOST_RECORD_BYTES = 1 << 28,
    MOST_SLOTS = 1 << 16,
};

static const struct {
    enum task_count count;
    enum exact_quantity quantity;
} counted[] = {
    {COUNT_INSTRUCTIONS, EXACT_INSTRUCTIONS},
    {COUNT_FLOPS, EXACT_FLOPS},
    {COUNT_FMA_OPERATIONS, EXACT_FMA_OPERATIONS},
    {COUNT_VECTOR_INSTRUCTIONS, EXACT_VECTOR_INSTRUCTIONS},
    {COUNT_VECTOR_ELEMENTS, EXACT_VECTOR_ELEMENTS},
    {COUNT_LOAD_BYTES, EXACT_LOAD_BYTES},
    {COUNT_STORE_BYTES, EXACT_STORE_BYTES},
};

struct thread_state {
    uint64_t start_ns;
    uint64_t totals[COUNT_OF(counted)];
    uint64_t gains[COUNT_OF(counted)];
    uint64_t samples_taken;
    struct thread_simulation simulation;
};

struct live_ledger {
    struct ledger_reader reader;
    bool in_other_namespace;
    struct map thread_numbers;          // of the latest record with each id
    ARRAY(struct thread_state) threads; // as the reader numbers them
    bool has_totals;
    bool has_gains;
};

const struct mapping *live_ledger_find(const struct mappings *mappings, pid_t pid)
{
    array_for_each (mapping, &mappings->all) {
        if (!strstr(mapping->line.path, LEDGER_SUFFIX))
            continue;
        CLEANUP_FREE char *pattern =
            text_format("*/%d-*-*" LEDGER_SUFFIX "*", procfs_inner_id(pid));
        if (fnmatch(pattern, mapping->line.path, 0) == 0)
            return mapping;
    }
    return NULL;
}

// The reader checks all that it reads, but would spend any amount of memory on it.
static bool is_of_sane_size(const struct ledger_reader *reader)
{
    struct ledger_header header;
    if (pread(reader->fd, &header, sizeof header, 0) != sizeof header)
        return false;
    uint64_t bytes = 0;
    for (size_t writer = 0; writer < LEDGER_SHELF_COUNT; writer++)
        for (size_t i = 0; i < LEDGER_MAX_EXTENTS; i++)
            bytes += MIN_OF(header.shelves[writer].extents[i].used, MOST_RECORD_BYTES);
    return bytes < MOST_RECORD_BYTES;
}

static bool succeeds(struct error *error)
{
    error_destroy(error);
    return !error;
}

static bool read_totals(struct live_ledger *ledger)
{
    struct ledger_reader *reader = &ledger->reader;
    if (!is_of_sane_size(reader) || !succeeds(ledger_reader_refresh(reader)) ||
        reader->slots.count > MOST_SLOTS)
        return false;
    CLEANUP(ledger_counts_deinit) struct ledger_counts counts;
    if (!succeeds(ledger_counts_init_by_thread(&counts, reader)))
        return false;
    for (size_t i = 0; i < reader->threads.count; i++) {
        if (i == ledger->threads.count)
            array_push(&ledger->threads);
        struct thread_state *thread = &ledger->threads.items[i];
        // A record passes from one short thread to the next.
        const struct ledger_thread *record = &reader->threads.items[i].record;
        if (thread->start_ns != record->start_ns) {
            *map_insert(&ledger->thread_numbers, (uint32_t)record->tid, NULL) = i;
            thread->start_ns = record->start_ns;
            memset(thread->totals, 0, sizeof thread->totals);
        }
        for (size_t k = 0; k < COUNT_OF(counted); k++) {
            // Counters that are read while they move can be a few iterations of a loop ahead.
            uint64_t total = counts.threads.items[i].of[counted[k].quantity];
            thread->gains[k] = total - MIN_OF(total, thread->totals[k]);
            thread->totals[k] = total;
        }
        thread_simulation_advance(&thread->simulation, &reader->threads.items[i].record.simulated,
                                  &counts.threads.items[i]);
    }
    return true;
}

void live_ledger_advance(struct live_ledger *ledger, bool process_ran)
{
    if (!process_ran) {
        array_for_each (thread, &ledger->threads) {
            memset(thread->gains, 0, sizeof thread->gains);
            thread->simulation.gained_accesses = thread->simulation.burst_seconds = 0;
        }
        return;
    }
    bool had_totals = ledger->has_totals;
    ledger->has_totals = read_totals(ledger);
    ledger->has_gains = had_totals && ledger->has_totals;
}

static bool read_trail(const struct live_ledger *ledger, size_t number, struct sample_trail *trail)
{
    const struct ledger_reader *reader = &ledger->reader;
    const struct ledger_slot *slot =
        &reader->slots.items[reader->threads.items[number].record.slot];
    return slot->samples_size == SAMPLE_AREA_SIZE &&
           succeeds(ledger_reader_read(reader, trail, sizeof *trail,
                                       slot->samples_offset +
                                           offsetof(struct sample_ring, feedback.trail))) &&
           trail->thread == number;
}

static void take_addresses(struct live_ledger *ledger, size_t number, address_list *addresses)
{
    uint64_t *taken = &ledger->threads.items[number].samples_taken;
    struct sample_trail trail;
    if (!read_trail(ledger, number, &trail))
        return;
    for (uint64_t back = MIN_OF(trail.count - *taken, SAMPLE_TRAIL_LENGTH); back; back--)
        *array_push(addresses) = trail.addresses[(trail.count - back) % SAMPLE_TRAIL_LENGTH];
    *taken = trail.count;
}

const char *live_ledger_open(const struct mapping *mapping, pid_t pid, struct live_ledger **result)
{
    CLEANUP_CLOSE int located = process_maps_locate(pid, &mapping->line);
    CLEANUP_FREE char *path = text_format("/proc/self/fd/%d", located);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return "its ledger is out of reach";
    struct ledger_reader reader;
    if (!succeeds(ledger_reader_adopt(&reader, fd)))
        return "its ledger is damaged, or from another version of fathom";
    struct live_ledger *ledger = *result = memory_zeroed(1, sizeof *ledger);
    ledger->reader = reader;
    ledger->in_other_namespace = procfs_inner_id(pid) != pid;
    live_ledger_advance(ledger, true);
    ledger->has_gains = ledger->has_totals;
    address_list earlier = {0};
    for (size_t i = 0; i < ledger->threads.count; i++)
        take_addresses(ledger, i, &earlier);
    array_deinit(&earlier);
    return NULL;
}

void live_ledger_close(struct live_ledger *ledger)
{
    if (!ledger)
        return;
    ledger_reader_deinit(&ledger->reader);
    map_deinit(&ledger->thread_numbers);
    array_deinit(&ledger->threads);
    free(ledger);
}

bool live_ledger_is_live(const struct live_ledger *ledger)
{
    return ledger_reader_is_live(&ledger->reader);
}

bool live_ledger_is_translated(const struct live_ledger *ledger)
{
    const struct ledger_reader *reader = &ledger->reader;
    array_for_each (note, &reader->notes)
        if (note->pid == reader->header.identity.pid && !*note->program)
            return false;
    return reader->header.mode == LEDGER_MODE_TRANSLATED;
}

static bool fill_counts(const struct thread_state *thread, struct task_row *row)
{
    for (size_t k = 0; k < COUNT_OF(counted); k++)
        if (thread->gains[k] > MOST_PER_CPU_SECOND * (row_cpu_seconds(row) + LAG_SECONDS))
            return false;
    row_fill_counts(row, reading_absent("only a vector engine counts it", NULL));
    for (size_t k = 0; k < COUNT_OF(counted); k++)
        row->counts[counted[k].count] = reading_of(thread->gains[k], READING_EXACT);
    thread_simulation_fill(&thread->simulation, row);
    row->source = SOURCE_LEDGER;
    return true;
}

bool live_ledger_fill(struct live_ledger *ledger, struct task_row *row, address_list *addresses,
                      struct arena *texts)
{
    pid_t tid = ledger->in_other_namespace ? procfs_inner_id(row->tid) : row->tid;
    const uint64_t *number = map_find(&ledger->thread_numbers, (uint32_t)tid);
    if (live_ledger_is_translated(ledger) &&
        !(number && ledger->has_gains && fill_counts(&ledger->threads.items[*number], row))) {
        bool is_new = !number && ledger->has_gains;
        row_fill_counts(row, reading_absent(is_new ? "it is not in its process's ledger yet"
                                                   : "its ledger is damaged",
                                            NULL));
        return false;
    }
    char *region = ledger_current_region(&ledger->reader, tid);
    row->region = region ? arena_keep(texts, region) : NULL;
    if (number && row_cpu_seconds(row) > 0)
        take_addresses(ledger, *number, addresses);
    return true;
}

const struct python_interpreter *live_ledger_python(const struct live_ledger *ledger)
{
    return &ledger->reader.header.python;
}

bool live_ledger_script_line(const struct live_ledger *ledger, pid_t tid, struct python_line *line)
{
    tid = ledger->in_other_namespace ? procfs_inner_id(tid) : tid;
    const uint64_t *number = map_find(&ledger->thread_numbers, (uint32_t)tid);
    struct sample_trail trail;
    if (!number || !read_trail(ledger, *number, &trail))
        return false;
    *line = trail.script;
    python_line_terminate(line);
    return line->line != 0;
}
