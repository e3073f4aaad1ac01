// The collector works in rounds. Each round looks for new ledgers in the job's folder, reads the
// new records of those that are open, and drains their samples and traces. A ledger whose image has
// ended is harvested: its counters are solved, added to the counts by instruction, and summed up as
// an image. The next round writes that image to the journal and deletes the ledger, so that a job
// of many processes takes little room. The last round harvests the ledgers that still live too.
#include "collect/collection.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/heap.h"
#include "base/usage.h"
#include "collect/journal.h"
#include "ledger/short_threads.h"
#include "symbols/container_files.h"

enum {
    ROUND_NS = 25000000, // without sampling; it bounds the error in the end of a killed process
    LOOK_NOTED_NS = 100000000, // this bounds that error if the collector is killed too
    PREPARATION_NS = 10000000, // in one round
    PREPARATION_BEFORE_CHECKPOINT_NS = 1000000000,
};

struct open_ledger {
    char *name;
    struct ledger_reader reader;
    struct ledger_totals totals;
    struct generated_code *generated;
    struct sampled_image *samples;
    struct ledger_preparation preparation;
    size_t modules_seen;
    size_t threads_seen;
    struct error *damage;
};

enum pass {
    PASS_ROUND,
    PASS_LAST,
    PASS_LAST_OF_COPY,
};

void collection_init(struct collection *collection, struct job *job,
                     const struct job_folder *folder, struct counter_session *counters)
{
    heap_expect_growth();
    struct symbolizer *symbolizer = symbolizer_create();
    *collection = (struct collection){
        .job = job,
        .folder = folder,
        .counters = counters,
        .placement = placement_create(job),
        .spool = spool_open(folder, !counters),
        .symbolizer = symbolizer,
        .containers = registry_create(),
        .code_counts = code_counts_create(),
    };
    if (job->sample_period_ns)
        collection->sampler = sampler_create(&(struct sampler_options){
            .symbolizer = symbolizer,
            .folder = counters ? folder->path : NULL,
            .period_ns = job->sample_period_ns,
            .counters = counters,
        });
    collection->series = (struct run_series){
        .series.end_ns = job->start_ns,
        .sampler = collection->sampler,
        .counters = counters,
        .local_ranks = &collection->rank_counters,
    };
}

static void open_ledger_destroy(struct open_ledger *ledger)
{
    generated_code_destroy(ledger->generated);
    ledger_reader_deinit(&ledger->reader);
    ledger_totals_deinit(&ledger->totals);
    ledger_preparation_deinit(&ledger->preparation);
    error_destroy(ledger->damage);
    free(ledger->name);
    free(ledger);
}

void collection_deinit(struct collection *collection)
{
    if (collection->sampler)
        sampler_destroy(collection->sampler);
    cell_destroy(collection->cell);
    spool_close(collection->spool);
    run_series_deinit(&collection->series);
    placement_destroy(collection->placement);
    rank_counters_deinit(&collection->rank_counters);
    code_counts_destroy(collection->code_counts);
    preparation_deinit(&collection->preparation);
    symbolizer_destroy(collection->symbolizer);
    registry_destroy(collection->containers);
    array_for_each (ledger, &collection->open_ledgers)
        open_ledger_destroy(*ledger);
    array_deinit(&collection->open_ledgers);
    array_deinit(&collection->modules);
    generated_notes_deinit(&collection->generated_notes);
    images_deinit(&collection->images);
    map_deinit(&collection->known_modules);
    map_deinit(&collection->known_ledgers);
}

void collection_recall(struct collection *collection, image_list *images)
{
    collection->images = *images;
    collection->recalled_images = images->count;
    *images = (image_list){0};
    array_for_each (image, &collection->images)
        map_insert(&collection->known_ledgers, map_key_of_text(image->ledger), NULL);
}

// Files are opened at first sight, before a build can replace them.
static void open_new_modules(struct collection *collection, struct open_ledger *ledger)
{
    while (ledger->modules_seen < ledger->reader.modules.count) {
        const struct reader_module *mapped = &ledger->reader.modules.items[ledger->modules_seen++];
        struct module *module = symbolizer_module_in(
            collection->symbolizer, ledger->reader.outside.container, mapped->path,
            mapped->build_id, mapped->build_id_size, mapped->mapped_ns);
        bool added;
        map_insert(&collection->known_modules, (uintptr_t)module, &added);
        if (added)
            *array_push(&collection->modules) = module;
    }
}

static void follow_new_threads(struct collection *collection, struct open_ledger *ledger)
{
    struct counter_session *counters =
        rank_counters_find(&collection->rank_counters, &ledger->reader.header.identity)
            ?: collection->counters;
    while (counters && ledger->threads_seen < ledger->reader.threads.count) {
        const struct reader_thread *thread = &ledger->reader.threads.items[ledger->threads_seen++];
        counter_session_follow(counters, thread->record.pid, thread->record.tid);
    }
    if (!counters || ledger->threads_seen <= THREADS_NEVER_SHORT)
        return;
    // A thread that has taken over a record is followed once it is sure to keep it.
    uint64_t now_ns = clock_monotonic_ns();
    array_for_each (thread, &ledger->reader.threads) {
        const struct ledger_thread *record = &thread->record;
        if (record->shared_one && !record->end_ns &&
            !thread_is_short(&ledger->reader.header, record, now_ns))
            counter_session_follow(counters, record->pid, record->tid);
    }
}

// A recovery comes at any time after the processes have died, so its own clock tells nothing.
static uint64_t last_seen_ns(const struct collection *collection, bool live)
{
    return collection->counters || live ? clock_monotonic_ns()
                                        : job_folder_last_look(collection->folder);
}

// An escort (loader/starters.h) is translated in a run that has asked for no exact counts.
static void forget_counts_of_escort(struct ledger_reader *reader, struct ledger_counts *counts)
{
    reader->header.mode = LEDGER_MODE_NATIVE;
    counts->blocks.count = 0;
    array_for_each (thread, &counts->threads)
        *thread = (struct exact_counts){0};
}

static void harvest(struct collection *collection, struct open_ledger *ledger, bool live)
{
    CLEANUP(ledger_counts_deinit) struct ledger_counts counts;
    struct error *error = ledger_counts_init(&counts, &ledger->reader);
    if (ledger->reader.outside.pid && collection->job->counters != COUNTERS_EXACT)
        forget_counts_of_escort(&ledger->reader, &counts);
    CLEANUP(ledger_estimates_deinit) struct ledger_estimates estimates = {0};
    const struct simulation_request *simulation = &collection->job->simulation;
    if (!error && !collection->is_of_cell && simulation_is_on(simulation))
        error = ledger_estimates_init(&estimates, &ledger->reader, &counts,
                                      simulation->choice == SIMULATE_FULL);
    struct generated_outcome generated = generated_code_finish(ledger->generated, &counts);
    generated_notes_add(&collection->generated_notes, &generated, &ledger->reader);
    if (!error && !collection->is_of_cell)
        code_counts_add(collection->code_counts, &ledger->reader, ledger->generated, &counts,
                        &estimates);
    placement_take_end(collection->placement, &ledger->reader.header);
    const struct ledger_reading reading = {
        .name = ledger->name,
        .reader = &ledger->reader,
        .counts = &counts,
        .estimates = &estimates,
        .damage = ledger->damage ? ledger->damage : error,
        .live = live,
        .seen_ns = last_seen_ns(collection, live),
    };
    images_add(&collection->images, &reading);
    if (cell_has_member(collection->cell, &ledger->reader))
        cell_harvest(collection->cell, &ledger->reader, &counts, ledger->generated, collection->job,
                     reading);
    error_destroy(error);
}

void collection_keep_files(void *collection, struct container *container)
{
    const struct collection *self = collection;
    container_files_keep(self->symbolizer, container, !self->job->sources.left_out);
}

// A process that is watched from outside cannot say that it is about to exit.
static void attend_to_container(struct collection *collection, const struct ledger_reader *reader,
                                bool has_ended)
{
    struct container *container = reader->outside.container;
    bool is_last = has_ended && registry_leave(collection->containers, reader);
    if (is_last || (container && !reader->outside.pid))
        collection_keep_files(collection, container);
    if (is_last)
        container_release(container);
}

// Returns whether the ledger stays open.
static bool visit(struct collection *collection, struct open_ledger *ledger, enum pass pass)
{
    bool live = ledger_reader_is_live(&ledger->reader);
    bool stays = live && pass == PASS_ROUND;
    // A live record may have been read half written, so only the last verdict counts.
    error_destroy(ledger->damage);
    ledger->damage = ledger_reader_refresh(&ledger->reader);
    open_new_modules(collection, ledger);
    if (!live)
        symbolizer_check_files(collection->symbolizer);
    generated_code_refresh(ledger->generated);
    follow_new_threads(collection, ledger);
    if (collection->sampler && pass != PASS_LAST_OF_COPY) {
        if (!ledger->samples)
            ledger->samples =
                sampler_add_image(collection->sampler, &ledger->reader, ledger->generated);
        sampled_image_drain(ledger->samples, stays);
    }
    if (collection->spool)
        spool_drain(collection->spool, ledger->name, &ledger->reader, !stays);
    if (!stays)
        harvest(collection, ledger, live);
    if (pass == PASS_ROUND)
        attend_to_container(collection, &ledger->reader, !stays);
    if (!stays)
        open_ledger_destroy(ledger);
    return stays;
}

static void visit_open_ledgers(struct collection *collection, enum pass pass)
{
    size_t kept = 0;
    array_for_each (ledger, &collection->open_ledgers) {
        if (visit(collection, *ledger, pass))
            collection->open_ledgers.items[kept++] = *ledger;
    }
    collection->open_ledgers.count = kept;
}

static void visit_new_ledger(struct collection *collection, const char *name, enum pass pass)
{
    struct ledger_reader reader;
    struct error *error = ledger_reader_init(&reader, collection->folder->fd, name);
    bool can_wait = error && error->number == EMFILE && pass == PASS_ROUND;
    if (!can_wait)
        map_insert(&collection->known_ledgers, map_key_of_text(name), NULL);
    if (error) {
        if (!can_wait)
            images_add_unreadable(&collection->images, name, error);
        error_destroy(error);
        return;
    }
    bool is_proxys =
        collection->sampler && sampler_has_proxy(collection->sampler, reader.inner_pid);
    registry_enter(collection->containers, name, is_proxys, &reader);
    symbolizer_add_image(collection->symbolizer, reader.header.image_start_ns,
                         reader.outside.container);
    struct open_ledger *ledger = memory_zeroed(1, sizeof *ledger);
    *ledger = (struct open_ledger){.name = text_copy(name), .reader = reader};
    ledger->generated = generated_code_create(collection->symbolizer, &ledger->reader);
    if (collection->cell)
        cell_consider(collection->cell, &ledger->reader);
    if (visit(collection, ledger, pass))
        *array_push(&collection->open_ledgers) = ledger;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void visit_all(struct collection *collection, enum pass pass)
{
    visit_open_ledgers(collection, pass);
    CLEANUP(text_list_deinit) text_list names = {0};
    job_folder_list(collection->folder, LEDGER_SUFFIX, &names);
    array_sort(&names, compare_names);
    array_for_each (name, &names) {
        if (!map_find(&collection->known_ledgers, map_key_of_text(*name)))
            visit_new_ledger(collection, *name, pass);
    }
}

// If the journal cannot be written the file system is full, and the program needs the room more
// than a recovery would: the images are still in memory, and the next round tries again.
static void delete_harvested(struct collection *collection)
{
    image_list *images = &collection->images;
    if (collection->deleted_images == images->count)
        return;
    struct error *error =
        journal_add_images(collection->folder, images, collection->journaled_images);
    if (!error)
        collection->journaled_images = images->count;
    error_destroy(error);
    while (collection->deleted_images < images->count)
        unlinkat(collection->folder->fd, images->items[collection->deleted_images++].ledger, 0);
}

// A recovery has not seen the run go by, and so has no series.
static void extend_series(struct collection *collection, uint64_t end_ns)
{
    live_ledger_list live = {0};
    array_for_each (ledger, &collection->open_ledgers)
        *array_push(&live) = (struct live_counts){&(*ledger)->reader, &(*ledger)->totals};
    if (collection->counters)
        run_series_read(&collection->series, &collection->images, &live, end_ns);
    array_deinit(&live);
}

static void look_at_placement(struct collection *collection)
{
    if (!collection->open_ledgers.count || !placement_begin_look(collection->placement))
        return;
    array_for_each (ledger, &collection->open_ledgers)
        placement_look_at(collection->placement, &(*ledger)->reader);
    placement_end_look(collection->placement);
}

static void note_look(struct collection *collection)
{
    uint64_t now_ns = clock_monotonic_ns();
    if (now_ns - MAX_OF(collection->noted_look_ns, collection->job->start_ns) < LOOK_NOTED_NS)
        return;
    job_folder_set_last_look(collection->folder, now_ns);
    collection->noted_look_ns = now_ns;
}

// Returns whether the next round should go on with it at once. A checkpoint takes its CPU time
// whether or not one is idle, and what a copy of the collector reads is lost with it.
static bool prepare_code(struct collection *collection, uint64_t checkpoint_ns)
{
    struct preparation *preparation = &collection->preparation;
    uint64_t now_ns = clock_monotonic_ns();
    bool may_work = now_ns + PREPARATION_BEFORE_CHECKPOINT_NS >= checkpoint_ns;
    if (collection->sampler)
        preparation_review(preparation, collection->sampler,
                           excess_ns(now_ns, collection->job->start_ns));
    array_for_each (open, &collection->open_ledgers) {
        struct open_ledger *ledger = *open;
        if (!preparation_is_behind(preparation, &ledger->preparation, &ledger->reader))
            continue;
        if (!may_work && !preparation_has_cpu())
            return false;
        may_work = true;
        preparation_advance(preparation, &ledger->preparation, &ledger->reader, ledger->generated,
                            now_ns + PREPARATION_NS);
        if (preparation_is_behind(preparation, &ledger->preparation, &ledger->reader))
            return true;
    }
    return false;
}

uint64_t collection_advance(struct collection *collection, uint64_t checkpoint_ns)
{
    // Ledgers are deleted a round after their harvest, so that the last ones of a run can still be
    // recovered until its profile has been written.
    delete_harvested(collection);
    note_look(collection);
    visit_all(collection, PASS_ROUND);
    if (run_series_is_due(&collection->series))
        extend_series(collection, 0);
    look_at_placement(collection);
    uint64_t wait_ns = collection->sampler ? sampler_tick(collection->sampler) : ROUND_NS;
    if (prepare_code(collection, checkpoint_ns))
        return 0;
    return collection->spool ? MIN_OF(wait_ns, ROUND_NS) : wait_ns;
}

static double seconds_of_usage(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           1e-6 * (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec);
}

// Neither sum is always whole: a process may be killed, or not be waited for.
static double cpu_seconds_of(const struct collection *collection)
{
    const struct job *job = collection->job;
    double reported = 0, waited_for = seconds_of_usage(&job->outcome.usage);
    array_for_each (image, &collection->images)
        reported += seconds_of_usage(&image->facts.usage);
    array_for_each (local_rank, &job->local_ranks)
        waited_for += local_rank->is_in_totals ? 0 : seconds_of_usage(&local_rank->outcome.usage);
    return MAX_OF(reported, waited_for);
}

void collection_finish(struct collection *collection)
{
    // The sampler first makes ledgers for programs that it has only now heard of, or ends them.
    visit_all(collection, PASS_ROUND);
    if (collection->sampler)
        sampler_tick(collection->sampler);
    visit_all(collection, PASS_LAST);
    extend_series(collection, collection->job->outcome.end_ns);
    if (collection->machine)
        machine_watch_calibrate(collection->machine, collection->job, cpu_seconds_of(collection));
}

void collection_narrow_copy(struct collection *collection)
{
    struct job *job = collection->job;
    size_t kept = 0;
    uint64_t start_ns = job->start_ns;
    array_for_each (ledger, &collection->open_ledgers) {
        const struct ledger_header *header = &(*ledger)->reader.header;
        if (header->identity.pid == job->pid) {
            start_ns = header->identity.start_ns;
            collection->open_ledgers.items[kept++] = *ledger;
        }
    }
    job->is_excerpt = kept < collection->open_ledgers.count || job->local_ranks.count;
    collection->open_ledgers.count = kept;
    array_for_each (image, &collection->images)
        job->is_excerpt |= image->facts.identity.pid != job->pid;
    if (!job->is_excerpt)
        return;
    job->start_ns = start_ns;
    job->local_ranks.count = 0;
    job->ranks = 0;
    collection->images.count = 0;
    collection->code_counts = code_counts_create();
}

void collection_finish_copy(struct collection *collection)
{
    spool_close(TAKE(collection->spool));
    visit_open_ledgers(collection, PASS_LAST_OF_COPY);
    extend_series(collection, 0);
}

void collection_begin_cell(struct collection *collection, int32_t pid, const struct rusage *usage)
{
    cell_destroy(collection->cell);
    collection->cell = cell_create(pid, usage, collection->sampler, collection->counters);
    array_for_each (ledger, &collection->open_ledgers)
        cell_consider(collection->cell, &(*ledger)->reader);
    collection->cell->start_ns = clock_monotonic_ns();
}

void collection_finish_cell(struct collection *collection)
{
    struct job *job = collection->job;
    const struct cell *cell = collection->cell;
    size_t kept = 0;
    array_for_each (ledger, &collection->open_ledgers)
        if (cell_has_member(cell, &(*ledger)->reader))
            collection->open_ledgers.items[kept++] = *ledger;
    collection->open_ledgers.count = kept;
    collection->is_of_cell = job->is_excerpt = true;
    collection_finish_copy(collection);
    cell_narrow_samples(cell, collection->sampler);
    collection->images = cell->images;
    collection->code_counts = cell->code_counts;
    job->started_unix += (int64_t)seconds_from_ns(cell->start_ns - job->start_ns);
    job->start_ns = cell->start_ns;
    job->local_ranks.count = 0;
    job->ranks = 0;
    usage_add(&job->outcome.usage, &cell->usage, -1);
    if (collection->machine)
        machine_watch_calibrate(collection->machine, job, cpu_seconds_of(collection));
}
