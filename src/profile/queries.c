#include "profile/queries.h"

#include "base/cleanup.h"
#include "profile/cursor.h"
#include "profile/machine_reader.h"

// Checks the row's id and gives its place in the array.
#define NEXT_ITEM(row, array) (row_own_id(row, (array)->count), array_push(array))

static void read_run(struct profile *profile, struct row *row)
{
    struct profile_run *run = &profile->run;
    profile->fathom_version = row_text(row);
    run->job = row_text_or(row, NULL);
    run->ranks = row_int(row);
    run->started_unix = row_integer_or(row, 0);
    run->start_ns = row_unsigned(row);
    run->wall_ns = row_unsigned(row);
    run->exit_status = (int)row_integer_or(row, -1);
    run->signal = row_int(row);
    run->complete = row_flag(row);
    run->counters = row_text(row);
    run->event_set = row_text_or(row, NULL);
    run->events = row_text_or(row, NULL);
    run->sample_period_ns = row_unsigned(row);
}

static void read_argument(struct profile *profile, struct row *row)
{
    *array_push(&profile->arguments) = (char *)row_text(row);
}

static void read_host(struct profile *profile, struct row *row)
{
    struct profile_host *host = NEXT_ITEM(row, &profile->hosts);
    host->name = row_text(row);
    host->cpu = row_text_or(row, NULL);
    host->cpus = (unsigned)row_int(row);
    host->vector_bits = (unsigned)row_int(row);
    host->clock_offset_ns = row_integer_or(row, 0);
}

static void read_process(struct profile *profile, struct row *row)
{
    struct profile_process *process = NEXT_ITEM(row, &profile->processes);
    process->host = row_id(row, profile->hosts.count);
    process->pid = row_int(row);
    process->parent_pid = row_int(row);
    process->rank = (int)row_integer_or(row, -1);
    process->has_rank = process->rank >= 0;
    process->program = row_text(row);
    process->translated = row_flag(row);
    process->start_ns = row_unsigned(row);
    process->end_ns = row_unsigned(row);
    process->exit_status = (int)row_integer_or(row, -1);
    process->complete = row_flag(row);
    process->init_end_ns = row_unsigned(row);
    process->finalize_start_ns = row_unsigned(row);
}

static void read_thread(struct profile *profile, struct row *row)
{
    struct profile_thread *thread = NEXT_ITEM(row, &profile->threads);
    thread->process = row_id(row, profile->processes.count);
    thread->tid = row_int(row);
    thread->name = row_text_or(row, NULL);
    thread->start_ns = row_unsigned(row);
    thread->end_ns = row_unsigned(row);
    thread->cpu_ns = row_unsigned(row);
}

static void read_setting(struct profile *profile, struct row *row)
{
    struct profile_setting *setting = array_push(&profile->settings);
    setting->host = row_optional_id(row, profile->hosts.count);
    setting->section = row_text(row);
    setting->name = row_text(row);
    setting->value = row_text(row);
}

static void read_catalog_file(struct profile *profile, struct row *row)
{
    struct profile_file *file = array_push(&profile->catalog_files);
    file->path = row_text(row);
    file->text = row_blob(row, &file->size);
}

static void read_note(struct profile *profile, struct row *row)
{
    struct profile_note *note = array_push(&profile->notes);
    note->process = row_optional_id(row, profile->processes.count);
    const char *kind = row_text(row);
    // A kind that a later version added is shown as a warning.
    while (note->kind < PROFILE_NOTE_WARNING &&
           strcmp(kind, profile_note_kind_name(note->kind)) != 0)
        note->kind++;
    note->message = row_text(row);
    note->remedy = row_text_or(row, NULL);
}

static void read_quantity(struct profile *profile, struct row *row)
{
    const char **name = NEXT_ITEM(row, &profile->quantities);
    *name = row_text(row);
}

static void fill_reading(const struct profile *profile, struct row *row,
                         struct profile_reading *reading)
{
    reading->scope.host = row_id(row, profile->hosts.count);
    reading->scope.process = row_optional_id(row, profile->processes.count);
    reading->scope.thread = row_optional_id(row, profile->threads.count);
    reading->quantity = row_id(row, profile->quantities.count);
    bool present = row_number(row, &reading->value);
    reading->source = row_text(row);
    reading->estimate = row_flag(row);
    reading->partial = row_flag(row);
    const char *reason = row_text_or(row, "it was not measured");
    reading->reason = present ? NULL : reason;
    reading->remedy = row_text_or(row, NULL);
}

static void read_reading(struct profile *profile, struct row *row)
{
    fill_reading(profile, row, array_push(&profile->readings));
}

static void read_module(struct profile *profile, struct row *row)
{
    struct profile_module *module = NEXT_ITEM(row, &profile->modules);
    module->path = row_text(row);
    module->build_id = row_text_or(row, NULL);
}

static void read_file(struct profile *profile, struct row *row)
{
    struct profile_file *file = NEXT_ITEM(row, &profile->files);
    file->path = row_text(row);
}

static void read_file_text(struct profile *profile, struct row *row)
{
    struct profile_file *file = &profile->files.items[row_id(row, profile->files.count)];
    file->text = row_blob(row, &file->size);
}

static void read_function(struct profile *profile, struct row *row)
{
    struct profile_function *function = NEXT_ITEM(row, &profile->functions);
    function->module = row_id(row, profile->modules.count);
    function->name = row_text(row);
    function->file = row_optional_id(row, profile->files.count);
    function->line = (unsigned)row_int(row);
}

static void read_location(struct profile *profile, struct row *row)
{
    struct profile_location *location = NEXT_ITEM(row, &profile->locations);
    location->function = row_id(row, profile->functions.count);
    location->file = row_optional_id(row, profile->files.count);
    location->line = (unsigned)row_int(row);
    location->inlined_at = row_optional_id(row, profile->locations.count - 1);
    location->spinning = row_flag(row);
}

static void read_count(struct profile *profile, struct row *row, size_t owners,
                       struct profile_code_count *count)
{
    count->owner = row_id(row, owners);
    count->quantity = row_id(row, profile->quantities.count);
    count->value = row_unsigned(row);
    count->sampled = row_flag(row);
}

static void read_location_count(struct profile *profile, struct row *row)
{
    read_count(profile, row, profile->locations.count, array_push(&profile->location_counts));
}

static void read_loop(struct profile *profile, struct row *row)
{
    struct profile_loop *loop = NEXT_ITEM(row, &profile->loops);
    loop->location = row_id(row, profile->locations.count);
    loop->start_address = row_unsigned(row);
    loop->end_address = row_unsigned(row);
    loop->iterations = row_unsigned(row);
}

static void read_loop_count(struct profile *profile, struct row *row)
{
    read_count(profile, row, profile->loops.count, array_push(&profile->loop_counts));
}

static void read_context(struct profile *profile, struct row *row)
{
    struct profile_context *context = NEXT_ITEM(row, &profile->contexts);
    context->parent = row_optional_id(row, profile->contexts.count - 1);
    context->location = row_id(row, profile->locations.count);
    context->address = row_unsigned(row);
}

static void read_time(struct profile *profile, struct row *row)
{
    struct profile_time *time = array_push(&profile->times);
    time->thread = row_id(row, profile->threads.count);
    time->context = row_optional_id(row, profile->contexts.count);
    time->samples = row_unsigned(row);
    time->cpu_ns = row_unsigned(row);
    time->off_cpu_ns = row_unsigned(row);
    time->preempted_ns = row_unsigned(row);
    row->damaged |= time->preempted_ns > time->off_cpu_ns;
}

static void read_region(struct profile *profile, struct row *row)
{
    struct profile_region *region = NEXT_ITEM(row, &profile->regions);
    region->label = row_text(row);
    region->has_number = row_flag(row);
    region->number = row_integer_or(row, 0);
    region->caller = row_text_or(row, NULL);
    region->file = row_optional_id(row, profile->files.count);
    region->line = (unsigned)row_int(row);
    region->end_line = (unsigned)row_int(row);
}

static double read_real(struct row *row)
{
    long double number = 0;
    row_number(row, &number);
    return (double)number;
}

static void read_region_time(struct profile *profile, struct row *row)
{
    struct profile_region_time *time = array_push(&profile->region_times);
    time->region = row_id(row, profile->regions.count);
    time->thread = row_id(row, profile->threads.count);
    time->calls = row_unsigned(row);
    time->wall_ns = row_unsigned(row);
    time->exclusive_ns = row_unsigned(row);
    time->recursive_ns = row_unsigned(row);
    time->has_cpu = row_flag(row);
    time->cpu_ns = row_unsigned(row);
    time->min_ns = row_unsigned(row);
    time->max_ns = row_unsigned(row);
    time->squared_ns = read_real(row);
    time->pair_ns = read_real(row);
    time->overhead_ns = row_unsigned(row);
    time->left_open = row_unsigned(row);
}

static void read_region_reading(struct profile *profile, struct row *row)
{
    struct profile_reading *reading = array_push(&profile->region_readings);
    fill_reading(profile, row, reading);
    reading->scope.region = row_id(row, profile->regions.count);
}

static void read_lost_samples(struct profile *profile, struct row *row)
{
    profile->lost_samples += row_unsigned(row);
}

static void read_site(struct profile *profile, struct row *row)
{
    struct profile_site *site = NEXT_ITEM(row, &profile->sites);
    site->operation = row_text(row);
    site->class = row_text(row);
    site->location = row_optional_id(row, profile->locations.count);
}

static void read_site_time(struct profile *profile, struct row *row)
{
    struct profile_site_time *time = array_push(&profile->site_times);
    time->site = row_id(row, profile->sites.count);
    time->thread = row_id(row, profile->threads.count);
    time->context = row_optional_id(row, profile->contexts.count);
    time->calls = row_unsigned(row);
    time->sent_bytes = row_unsigned(row);
    time->received_bytes = row_unsigned(row);
    time->total_ns = row_unsigned(row);
    time->min_ns = row_unsigned(row);
    time->max_ns = row_unsigned(row);
}

static void read_transfer(struct profile *profile, struct row *row)
{
    struct profile_transfer *transfer = array_push(&profile->transfers);
    transfer->process = row_id(row, profile->processes.count);
    transfer->peer_rank = row_int(row);
    transfer->site = row_optional_id(row, profile->sites.count);
    transfer->operations = row_unsigned(row);
    transfer->bytes = row_unsigned(row);
}

static void read_series(struct profile *profile, struct row *row)
{
    struct profile_series *series = NEXT_ITEM(row, &profile->series);
    series->host = row_id(row, profile->hosts.count);
    series->function = row_optional_id(row, profile->functions.count);
    series->device = row_text_or(row, NULL);
    series->quantity = profile->quantities.items[row_id(row, profile->quantities.count)];
    series->source = row_text(row);
}

static void read_point(struct profile *profile, struct row *row)
{
    struct profile_point *point = array_push(&profile->points);
    long double value = 0;
    point->series = row_id(row, profile->series.count);
    point->start_ns = row_unsigned(row);
    point->end_ns = row_unsigned(row);
    row->damaged |= !row_number(row, &value) || point->end_ns < point->start_ns;
    point->value = (double)value;
}

// Each table follows those that it refers to.
static const struct query {
    const char *sql;
    void (*read)(struct profile *profile, struct row *row);
} queries[] = {
    {"SELECT fathom_version, job, ranks, started_unix, start_ns, wall_ns, exit_status, signal,"
     " complete, counters, event_set, events, sample_period_ns FROM run",
     read_run},
    {"SELECT text FROM argument ORDER BY position", read_argument},
    {"SELECT id, name, cpu, cpus, vector_bits, clock_offset_ns FROM host", read_host},
    {"SELECT id, host, pid, parent_pid, rank, program, translated, start_ns, end_ns, exit_status,"
     " complete, init_end_ns, finalize_start_ns FROM process",
     read_process},
    {"SELECT id, process, tid, name, start_ns, end_ns, cpu_ns FROM thread", read_thread},
    {"SELECT process, partial, peak_bytes, read_bytes IS NOT NULL, read_bytes, written_bytes,"
     " storage_read_bytes, storage_written_bytes, cpu_nodes, memory_nodes, located_bytes,"
     " remote_bytes FROM process_placement",
     read_process_placement},
    {"SELECT thread, binding, seen_on, migrations, crowded_ns FROM thread_placement",
     read_thread_placement},
    {"SELECT host, section, name, value FROM setting", read_setting},
    {"SELECT path, text FROM catalog_file", read_catalog_file},
    {"SELECT process, kind, message, remedy FROM note", read_note},
    {"SELECT id, name FROM quantity", read_quantity},
    {"SELECT host, process, thread, quantity, value, source, estimate, partial, reason, remedy"
     " FROM reading WHERE region IS NULL",
     read_reading},
    {"SELECT id, path, build_id FROM module", read_module},
    {"SELECT id, path FROM file", read_file},
    {"SELECT file, text FROM file_text", read_file_text},
    {"SELECT id, module, name, file, line FROM function", read_function},
    {"SELECT id, function, file, line, inlined_at, spinning FROM location", read_location},
    {"SELECT location, quantity, value, sampled FROM location_count", read_location_count},
    {"SELECT id, location, start_address, end_address, iterations FROM loop", read_loop},
    {"SELECT loop, quantity, value, 0 FROM loop_count", read_loop_count},
    {"SELECT id, parent, location, address FROM context", read_context},
    {"SELECT thread, context, samples, cpu_ns, off_cpu_ns, preempted_ns FROM context_time"
     " ORDER BY thread + 0",
     read_time},
    {"SELECT id, label, number NOTNULL, number, caller, file, line, end_line FROM region",
     read_region},
    // A thread has several rows after an exec, or if its signal handlers have regions.
    {"SELECT region, thread, sum(calls), sum(wall_ns), sum(exclusive_ns), sum(recursive_ns),"
     " min(cpu_ns NOTNULL), sum(cpu_ns), min(min_ns), max(max_ns), total(squared_ns), avg(pair_ns),"
     " sum(overhead_ns), sum(left_open) FROM region_time GROUP BY 1, 2 ORDER BY 1, 2",
     read_region_time},
    {"SELECT host, process, thread, quantity, sum(value), max(source), max(estimate),"
     " max(partial OR value ISNULL), reason, remedy, region FROM reading WHERE region NOTNULL"
     " GROUP BY region, thread, quantity ORDER BY region, thread, quantity",
     read_region_reading},
    {"SELECT count FROM lost_sample", read_lost_samples},
    MACHINE_QUERIES,
    {"SELECT id, host, function, device, quantity, source FROM series", read_series},
    {"SELECT series, start_ns, end_ns, value FROM series_point ORDER BY start_ns", read_point},
    {"SELECT id, operation, class, location FROM site", read_site},
    {"SELECT site, thread, context, calls, sent_bytes, received_bytes, total_ns, min_ns, max_ns"
     " FROM site_time",
     read_site_time},
    {"SELECT process, peer_rank, site, operations, bytes FROM transfer", read_transfer},
};

struct error *queries_fill(sqlite3 *database, struct profile *profile)
{
    for (const struct query *query = queries; query < queries + COUNT_OF(queries); query++) {
        CLEANUP(row_deinit) struct row row = {.arena = &profile->arena};
        while (row_next(&row, database, query->sql))
            query->read(profile, &row);
        TRY(row_error(&row, database));
    }
    return NULL;
}
