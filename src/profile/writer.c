#include "profile/writer.h"

#include "profile/resources.h"
#include "profile/store.h"

static struct cell time_cell(uint64_t ns)
{
    return nonzero_cell((int64_t)ns);
}

static struct cell status_cell(int status)
{
    return status < 0 ? NO_CELL : integer_cell(status);
}

static struct cell quantity_cell(struct profile_writer *writer, const char *name)
{
    return integer_cell(INTERN(writer, "quantity(name)", text_cell(name)));
}

void profile_set_run(struct profile_writer *writer, const struct profile_run *run)
{
    INSERT(writer, "run", text_cell(FATHOM_VERSION), text_cell(run->job), nonzero_cell(run->ranks),
           nonzero_cell(run->started_unix), unsigned_cell(run->start_ns),
           unsigned_cell(run->wall_ns), status_cell(run->exit_status), nonzero_cell(run->signal),
           integer_cell(run->complete), text_cell(run->counters), text_cell(run->event_set),
           text_cell(run->events), time_cell(run->sample_period_ns));
    for (int i = 0; run->command && run->command[i]; i++)
        INSERT(writer, "argument", integer_cell(i), text_cell(run->command[i]));
}

void profile_add_setting(struct profile_writer *writer, profile_id host, const char *section,
                         const char *name, const char *value)
{
    INSERT(writer, "setting", nonzero_cell(host), text_cell(section), text_cell(name),
           text_cell(value));
}

void profile_add_catalog_file(struct profile_writer *writer, const char *path, const char *text)
{
    INSERT(writer, "catalog_file", text_cell(path), text_cell(text));
}

void profile_add_note(struct profile_writer *writer, profile_id process,
                      enum profile_note_kind kind, const char *message, const char *remedy)
{
    INTERN(writer, "note", nonzero_cell(process), text_cell(profile_note_kind_name(kind)),
           text_cell(message), text_cell(remedy));
}

profile_id profile_add_host(struct profile_writer *writer, const struct profile_host *host)
{
    return INSERT(writer, "host(name, cpu, cpus, vector_bits, booted_unix_ns)",
                  text_cell(host->name), text_cell(host->cpu), nonzero_cell(host->cpus),
                  nonzero_cell(host->vector_bits), nonzero_cell(host->booted_unix_ns));
}

profile_id profile_add_process(struct profile_writer *writer, const struct profile_process *process)
{
    return INSERT(writer, "process", NO_CELL, integer_cell(process->host),
                  integer_cell(process->pid), nonzero_cell(process->parent_pid),
                  process->has_rank ? integer_cell(process->rank) : NO_CELL,
                  text_cell(process->program ? process->program : ""),
                  integer_cell(process->translated), time_cell(process->start_ns),
                  time_cell(process->end_ns), status_cell(process->exit_status),
                  integer_cell(process->complete), time_cell(process->init_end_ns),
                  time_cell(process->finalize_start_ns));
}

profile_id profile_add_thread(struct profile_writer *writer, const struct profile_thread *thread)
{
    return INSERT(writer, "thread(process, tid, name, start_ns, end_ns, cpu_ns)",
                  integer_cell(thread->process), integer_cell(thread->tid), text_cell(thread->name),
                  time_cell(thread->start_ns), time_cell(thread->end_ns),
                  time_cell(thread->cpu_ns));
}

static void add_reading(struct profile_writer *writer, struct profile_scope scope,
                        const struct profile_count *count, struct cell value, const char *reason,
                        const char *remedy)
{
    INSERT(writer, "reading", integer_cell(scope.host), nonzero_cell(scope.process),
           nonzero_cell(scope.thread), nonzero_cell(scope.region),
           quantity_cell(writer, count->quantity), value, text_cell(count->source),
           integer_cell(count->estimate), integer_cell(count->partial), text_cell(reason),
           text_cell(remedy));
}

void profile_add_count(struct profile_writer *writer, struct profile_scope scope,
                       const struct profile_count *count)
{
    add_reading(writer, scope, count, unsigned_cell(count->value), NULL, NULL);
}

void profile_add_seconds(struct profile_writer *writer, struct profile_scope scope,
                         const struct profile_count *count, double seconds)
{
    add_reading(writer, scope, count, (struct cell){.type = CELL_REAL, .real = seconds}, NULL,
                NULL);
}

void profile_add_absence(struct profile_writer *writer, struct profile_scope scope,
                         const char *quantity, const char *reason, const char *remedy)
{
    add_reading(writer, scope, &(struct profile_count){.quantity = quantity}, NO_CELL, reason,
                remedy);
}

static struct cell resource_cell(const struct profile_resource *resource,
                                 const struct rusage *usage)
{
    const void *field = (const char *)usage + resource->offset;
    if (resource->kind != PROFILE_RESOURCE_TIME)
        return integer_cell(*(const long *)field);
    const struct timeval *time = field;
    double seconds = ((double)time->tv_sec * 1e6 + (double)time->tv_usec) / 1e6;
    return real_cell(seconds);
}

void profile_add_usage(struct profile_writer *writer, struct profile_scope scope,
                       const struct rusage *usage)
{
    for (size_t i = 0; i < PROFILE_RESOURCE_TOTAL; i++) {
        const struct profile_resource *resource = &profile_resources[i];
        struct profile_count count = {.quantity = resource->name, .source = "kernel"};
        if (resource->kind == PROFILE_RESOURCE_UNFILLED)
            profile_add_absence(writer, scope, resource->name, "Linux does not keep it", NULL);
        else
            add_reading(writer, scope, &count, resource_cell(resource, usage), NULL, NULL);
    }
}

profile_id profile_intern_module(struct profile_writer *writer, const char *path,
                                 const char *build_id)
{
    return INTERN(writer, "module(path, build_id)", text_cell(path), text_cell(build_id));
}

profile_id profile_intern_file(struct profile_writer *writer, const char *path)
{
    return INTERN(writer, "file(path)", text_cell(path));
}

profile_id profile_intern_function(struct profile_writer *writer,
                                   const struct profile_function *function)
{
    return INTERN(writer, "function(module, name, file, line)", integer_cell(function->module),
                  text_cell(function->name), nonzero_cell(function->file),
                  nonzero_cell(function->line));
}

profile_id profile_intern_location(struct profile_writer *writer,
                                   const struct profile_location *location)
{
    return INTERN(writer, "location(function, file, line, inlined_at, spinning)",
                  integer_cell(location->function), nonzero_cell(location->file),
                  nonzero_cell(location->line), nonzero_cell(location->inlined_at),
                  integer_cell(location->spinning));
}

profile_id profile_intern_context(struct profile_writer *writer, profile_id parent,
                                  profile_id location, uint64_t address)
{
    return INTERN(writer, "context(parent, location, address)", nonzero_cell(parent),
                  integer_cell(location), nonzero_cell((int64_t)address));
}

void profile_set_file_text(struct profile_writer *writer, profile_id file, const void *text,
                           size_t size)
{
    struct cell blob = {.type = CELL_BLOB, .bytes = size ? text : "", .size = size};
    INSERT(writer, "file_text", integer_cell(file), blob);
}

void profile_add_location_count(struct profile_writer *writer, profile_id location,
                                profile_id process, const char *quantity, uint64_t value,
                                bool sampled)
{
    if (value)
        INSERT(writer, "location_count", integer_cell(location), nonzero_cell(process),
               quantity_cell(writer, quantity), unsigned_cell(value), integer_cell(sampled));
}

profile_id profile_add_loop(struct profile_writer *writer, const struct profile_loop *loop)
{
    return INSERT(writer, "loop", NO_CELL, integer_cell(loop->location),
                  unsigned_cell(loop->start_address), unsigned_cell(loop->end_address),
                  unsigned_cell(loop->iterations));
}

void profile_add_loop_count(struct profile_writer *writer, profile_id loop, const char *quantity,
                            uint64_t value)
{
    if (value)
        INSERT(writer, "loop_count", integer_cell(loop), quantity_cell(writer, quantity),
               unsigned_cell(value));
}

void profile_add_time(struct profile_writer *writer, const struct profile_time *time)
{
    INSERT(writer, "context_time", integer_cell(time->thread), nonzero_cell(time->context),
           unsigned_cell(time->samples), unsigned_cell(time->cpu_ns),
           unsigned_cell(time->off_cpu_ns), unsigned_cell(time->preempted_ns));
}

void profile_add_lost_samples(struct profile_writer *writer, profile_id process, uint64_t count)
{
    if (count)
        INSERT(writer, "lost_sample", integer_cell(process), unsigned_cell(count));
}

profile_id profile_intern_communicator(struct profile_writer *writer, const char *members)
{
    return INTERN(writer, "communicator(members)", text_cell(members));
}

profile_id profile_intern_site(struct profile_writer *writer, const struct profile_site *site)
{
    return INTERN(writer, "site(operation, class, location)", text_cell(site->operation),
                  text_cell(site->class), nonzero_cell(site->location));
}

void profile_add_site_time(struct profile_writer *writer, const struct profile_site_time *time)
{
    INSERT(writer, "site_time", integer_cell(time->site), integer_cell(time->thread),
           nonzero_cell(time->context), nonzero_cell(time->communicator),
           unsigned_cell(time->calls), unsigned_cell(time->sent_bytes),
           unsigned_cell(time->received_bytes), unsigned_cell(time->total_ns),
           time->max_ns ? unsigned_cell(time->min_ns) : NO_CELL, time_cell(time->max_ns));
}

void profile_add_transfer(struct profile_writer *writer, const struct profile_transfer *transfer)
{
    INSERT(writer, "transfer", integer_cell(transfer->process), integer_cell(transfer->peer_rank),
           nonzero_cell(transfer->site), unsigned_cell(transfer->operations),
           unsigned_cell(transfer->bytes));
}

profile_id profile_intern_series(struct profile_writer *writer, const struct profile_series *series)
{
    return INTERN(writer, "series(host, function, device, quantity, source)",
                  integer_cell(series->host), nonzero_cell(series->function),
                  text_cell(series->device), quantity_cell(writer, series->quantity),
                  text_cell(series->source));
}

void profile_add_point(struct profile_writer *writer, const struct profile_point *point)
{
    INSERT(writer, "series_point", integer_cell(point->series), unsigned_cell(point->start_ns),
           unsigned_cell(point->end_ns), ((struct cell){.type = CELL_REAL, .real = point->value}));
}
