#include "collect/cell.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"
#include "collect/cell_marks.h"

struct ledger_baseline {
    struct ledger_counts counts;
    ARRAY(struct ledger_thread) threads;
    struct kept_regions regions;
    struct kept_sites sites;
};

static uint64_t key_of_reading(const struct counter_reading *reading)
{
    return hash_mix(hash_mix(map_key_of_text(reading->name), (uint32_t)reading->pid),
                    (uint32_t)reading->tid);
}

static void note_reading(void *counters, const struct counter_reading *reading)
{
    if (reading_is_present(reading->reading))
        *map_insert(counters, key_of_reading(reading), NULL) =
            (uint64_t)MAX_OF(reading->reading.value, 0);
}

struct counter_reading cell_narrow_reading(const struct cell *cell, struct counter_reading reading)
{
    const uint64_t *before = map_find(&cell->counters, key_of_reading(&reading));
    if (before && reading_is_present(reading.reading))
        reading.reading.value -= *before;
    return reading;
}

struct cell *cell_create(int32_t pid, const struct rusage *usage, const struct sampler *sampler,
                         struct counter_session *counters)
{
    struct cell *cell = memory_zeroed(1, sizeof *cell);
    *cell = (struct cell){
        .pid = pid,
        .usage = *usage,
        .code_counts = code_counts_create(),
        .samples = sampler ? sample_baseline_create(sampler) : NULL,
    };
    map_insert(&cell->pids, (uint32_t)pid, NULL);
    if (counters)
        counter_session_read(counters, note_reading, &cell->counters);
    return cell;
}

void cell_destroy(struct cell *cell)
{
    if (!cell)
        return;
    images_deinit(&cell->images);
    code_counts_destroy(cell->code_counts);
    array_for_each (baseline, &cell->baselines) {
        ledger_counts_deinit(&(*baseline)->counts);
        array_deinit(&(*baseline)->threads);
        kept_regions_deinit(&(*baseline)->regions);
        kept_sites_deinit(&(*baseline)->sites);
        free(*baseline);
    }
    array_deinit(&cell->baselines);
    sample_baseline_destroy(cell->samples);
    map_deinit(&cell->pids);
    map_deinit(&cell->baseline_by_reader);
    map_deinit(&cell->counters);
    free(cell);
}

// Damage is reported when the ledger is read again, at the cell's end.
static void read_baseline(struct ledger_baseline *baseline, const struct ledger_reader *reader)
{
    uint64_t now_ns = clock_monotonic_ns();
    error_destroy(ledger_counts_init(&baseline->counts, reader)
                      ?: kept_regions_read(&baseline->regions, reader, &baseline->counts, now_ns));
    error_destroy(kept_sites_read(&baseline->sites, reader, now_ns));
}

void cell_consider(struct cell *cell, const struct ledger_reader *reader)
{
    const struct ledger_identity *identity = &reader->header.identity;
    if (!map_find(&cell->pids, (uint32_t)identity->pid) &&
        !map_find(&cell->pids, (uint32_t)identity->parent_pid))
        return;
    map_insert(&cell->pids, (uint32_t)identity->pid, NULL);
    struct ledger_baseline *baseline = *array_push(&cell->baselines) =
        memory_zeroed(1, sizeof *baseline);
    *map_insert(&cell->baseline_by_reader, (uintptr_t)reader, NULL) = (uintptr_t)baseline;
    if (reader->refreshes)
        read_baseline(baseline, reader);
    array_for_each (thread, &reader->threads)
        *array_push(&baseline->threads) = thread->record;
}

bool cell_has_member(const struct cell *cell, const struct ledger_reader *reader)
{
    const uint64_t *baseline = cell ? map_find(&cell->baseline_by_reader, (uintptr_t)reader) : NULL;
    return baseline && *baseline;
}

static uint64_t key_of_instruction(const struct executed_instruction *instruction)
{
    return hash_mix(hash_mix(hash_mix(0, instruction->address), instruction->module),
                    instruction->class);
}

static uint64_t take_from(uint64_t *debt, uint64_t count)
{
    uint64_t taken = debt ? MIN_OF(*debt, count) : 0;
    if (debt)
        *debt -= taken;
    return count - taken;
}

// An instruction is listed once for each translation of it, and a flush joins those.
static void subtract_instructions(struct ledger_counts *counts, const struct ledger_counts *before)
{
    CLEANUP(map_deinit) struct map executions = {0};
    CLEANUP(map_deinit) struct map units = {0};
    array_for_each (block, &before->blocks) {
        for_each_executed (instruction, before, block) {
            uint64_t key = key_of_instruction(instruction);
            *map_insert(&executions, key, NULL) += instruction->executions;
            if (instruction->units)
                *map_insert(&units, key, NULL) += instruction->units;
        }
    }
    CLEANUP(ledger_counts_deinit) struct ledger_counts whole = *counts;
    *counts = (struct ledger_counts){.threads = whole.threads};
    whole.threads.items = NULL;
    array_for_each (block, &whole.blocks) {
        for_each_executed (instruction, &whole, block) {
            uint64_t key = key_of_instruction(instruction);
            instruction->executions = take_from(map_find(&executions, key), block->executions);
            instruction->units = take_from(map_find(&units, key), instruction->units);
            if (instruction->executions)
                ledger_counts_add(counts, instruction);
        }
    }
}

static void subtract_thread(const struct cell *cell, struct ledger_thread *thread,
                            const struct ledger_thread *before)
{
    struct observed_thread gain = {0};
    observed_thread_add_gain(&gain, &thread->simulated, &before->simulated);
    thread->simulated = gain;
    thread->cpu_ns = excess_ns(thread->cpu_ns, before->cpu_ns);
    thread->is_vacant |= thread->end_ns && thread->end_ns <= cell->start_ns;
    thread->start_ns = MAX_OF(thread->start_ns, cell->start_ns);
}

static void subtract(const struct cell *cell, const struct ledger_baseline *baseline,
                     struct ledger_reader *reader, struct ledger_counts *counts)
{
    subtract_instructions(counts, &baseline->counts);
    for (size_t i = 0; i < baseline->counts.threads.count && i < counts->threads.count; i++) {
        // The record of a short thread may have gone to another.
        if (baseline->threads.items[i].start_ns != reader->threads.items[i].record.start_ns)
            continue;
        subtract_thread(cell, &reader->threads.items[i].record, &baseline->threads.items[i]);
        for (size_t q = 0; q < EXACT_QUANTITY_COUNT; q++) {
            uint64_t *count = &counts->threads.items[i].of[q];
            *count -= MIN_OF(*count, baseline->counts.threads.items[i].of[q]);
        }
    }
    reader->header.identity.start_ns = MAX_OF(reader->header.identity.start_ns, cell->start_ns);
}

void cell_harvest(struct cell *cell, struct ledger_reader *reader, struct ledger_counts *counts,
                  const struct generated_code *generated, const struct job *job,
                  struct ledger_reading reading)
{
    uint64_t *entry = map_find(&cell->baseline_by_reader, (uintptr_t)reader);
    const struct ledger_baseline *baseline = (const struct ledger_baseline *)*entry;
    *entry = 0;
    // An open call's counts are those of its thread, so this comes before the thread's are cut.
    struct kept_regions regions = {0};
    error_destroy(kept_regions_read(&regions, reader, counts, reading.seen_ns));
    cell_subtract_regions(&regions, &baseline->regions);
    subtract(cell, baseline, reader, counts);
    CLEANUP(ledger_estimates_deinit) struct ledger_estimates estimates = {0};
    if (simulation_is_on(&job->simulation))
        error_destroy(ledger_estimates_init(&estimates, reader, counts,
                                            job->simulation.choice == SIMULATE_FULL));
    code_counts_add(cell->code_counts, reader, generated, counts, &estimates);
    reading.estimates = &estimates;
    size_t own = cell->images.count;
    images_add(&cell->images, &reading);
    struct image *image = &cell->images.items[own];
    kept_regions_deinit(&image->regions);
    image->regions = regions;
    cell_subtract_sites(&image->sites, &baseline->sites, cell->start_ns);
}

void cell_narrow_samples(const struct cell *cell, struct sampler *sampler)
{
    CLEANUP(map_deinit) struct map tids = {0};
    array_for_each (image, &cell->images)
        array_for_each (thread, &image->threads)
            map_insert(&tids, (uint32_t)thread->tid, NULL);
    if (sampler)
        sample_baseline_subtract(cell->samples, sampler, &tids, cell->start_ns);
}
