#include "collect/profile_rows.h"

#include <fnmatch.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/secrets.h"
#include "collect/code/locations.h"
#include "collect/context.h"
#include "collect/gpus.h"
#include "collect/process_rows.h"
#include "collect/regions/rows.h"
#include "collect/sampling/burst_time.h"
#include "collect/series/simulated.h"
#include "collect/simulation/rows.h"
#include "collect/sites/rows.h"
#include "collect/trace/rows.h"
#include "collect/unaccounted.h"

static void add_modules(const struct process_rows *rows, const struct collection *collection)
{
    array_for_each (module, &collection->modules) {
        const char *path = module_path(*module);
        if (fnmatch("*.so*", basename(path), 0) == 0)
            profile_add_setting(rows->writer, rows->host, "libraries", basename(path), path);
        // The system's files are the same from run to run, and their debug files slow to read.
        const char *compiler = module_is_systems(*module) ? NULL : module_compiler(*module);
        CLEANUP_FREE char *flags = compiler ? secrets_hide(compiler) : NULL;
        if (flags)
            profile_add_setting(rows->writer, rows->host, "compilers", path, flags);
    }
}

static void add_counter_reading(void *context, const struct counter_reading *counter)
{
    const struct process_rows *rows = context;
    struct profile_scope scope = {.host = rows->host};
    if (!counter->pid && rows->job->is_excerpt && reading_is_present(counter->reading))
        return;
    if (counter->pid && !process_rows_find(rows, counter->pid, counter->tid, &scope))
        return;
    const struct counter_reading reading =
        rows->cell ? cell_narrow_reading(rows->cell, *counter) : *counter;
    process_rows_add_counter(rows->writer, scope, &reading);
}

static void add_counts_not_asked_for(const struct process_rows *rows)
{
    bool is_traced = rows->job->trace.limit;
    for (size_t q = 0; q < EXACT_QUANTITY_COUNT; q++)
        profile_add_absence(
            rows->writer, (struct profile_scope){.host = rows->host}, exact_quantity_name(q),
            is_traced ? "counting is off in this traced run" : "counting was turned off",
            is_traced ? "use --counters=exact, which stretches the times"
                      : "run without --counters=off");
}

static void add_recovery_notes(const struct process_rows *rows, const struct collection *collection)
{
    if (collection->job->counters == COUNTERS_HARDWARE)
        profile_add_note(rows->writer, 0, PROFILE_NOTE_PARTIAL,
                         "the hardware counts were lost with the collector", NULL);
    if (collection->job->sample_period_ns || collection->recalled_images)
        profile_add_note(rows->writer, 0, PROFILE_NOTE_WARNING,
                         "the profile was recovered: it lacks the samples that the collector had "
                         "taken, and the counts by function of the processes that it had seen end",
                         NULL);
}

static void add_own_cost(const struct process_rows *rows)
{
    struct rusage children = {0};
    struct timespec own = {0};
    getrusage(RUSAGE_CHILDREN, &children);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
    double seconds = (double)(own.tv_sec + children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
                     1e-6 * (double)(children.ru_utime.tv_usec + children.ru_stime.tv_usec) +
                     1e-9 * (double)own.tv_nsec;
    CLEANUP_FREE char *text = text_format("%.6f", seconds);
    profile_add_setting(rows->writer, rows->host, "fathom", "collector_cpu_seconds", text);
}

static void set_run(struct profile_writer *writer, const struct job *job, uint64_t last_seen_ns,
                    bool intact)
{
    const struct outcome *outcome = &job->outcome;
    bool ended = outcome->end_ns;
    CLEANUP_FREE char **command = memory_zeroed(job->command.count + 1, sizeof *command);
    for (size_t i = 0; i < job->command.count; i++)
        command[i] = job->command.items[i];
    profile_set_run(writer,
                    &(struct profile_run){
                        .command = command,
                        .job = job->id,
                        .ranks = job->ranks,
                        .started_unix = job->started_unix,
                        .start_ns = job->start_ns,
                        .wall_ns = (ended ? outcome->end_ns : last_seen_ns) - job->start_ns,
                        .exit_status = exit_status_of(outcome),
                        .signal = WIFSIGNALED(outcome->wait_status) && !outcome->status_unknown
                                      ? WTERMSIG(outcome->wait_status)
                                      : 0,
                        .complete = intact && ended && WIFEXITED(outcome->wait_status),
                        .counters = counters_choice_name(job->counters),
                        .event_set = job->event_set,
                        .events = job->events,
                        .sample_period_ns = job->sample_period_ns,
                    });
}

// Readers add these up. Without them, they add up the processes, and mark the sum if it lacks any.
static void add_total_usage(const struct process_rows *rows, const struct job *job)
{
    const struct profile_scope scope = {.host = rows->host};
    array_for_each (local_rank, &job->local_ranks) {
        if (!local_rank->is_in_totals && !local_rank->outcome.has_usage)
            return;
    }
    if (job->role == JOB_ALONE && job->outcome.has_usage)
        profile_add_usage(rows->writer, scope, &job->outcome.usage);
    array_for_each (local_rank, &job->local_ranks) {
        if (!local_rank->is_in_totals)
            profile_add_usage(rows->writer, scope, &local_rank->outcome.usage);
    }
}

static void add_counter_remark(void *context, const char *message, const char *remedy)
{
    const struct process_rows *rows = context;
    profile_add_note(rows->writer, 0, PROFILE_NOTE_WARNING, message, remedy);
}

static void add_counted_share(const struct process_rows *rows, double share)
{
    CLEANUP_FREE char *value = text_format("%.3f", share);
    profile_add_setting(rows->writer, rows->host, "fathom", "hardware_counted_share", value);
    // Events that are read while they count are read one after the other, and so differ a little.
    if (share > 0.995)
        return;
    CLEANUP_FREE char *message = text_format(
        "events took turns on the PMU's counters, and totals are scaled up from as little as "
        "%.0f%% of the run",
        100 * share);
    profile_add_note(rows->writer, 0, PROFILE_NOTE_WARNING, message, NULL);
}

static void add_counter_readings(struct process_rows *rows, const struct collection *collection)
{
    double share = 1;
    if (collection->job->role == JOB_ALONE || !collection->rank_counters.sessions.count) {
        counter_session_read(collection->counters, add_counter_reading, rows);
        counter_session_remarks(collection->counters, add_counter_remark, rows);
        share = counter_session_counted_share(collection->counters);
    }
    rank_counters_read(&collection->rank_counters, add_counter_reading, rows);
    array_for_each (local_rank, &collection->rank_counters.sessions) {
        counter_session_remarks(local_rank->session, add_counter_remark, rows);
        share = MIN_OF(share, counter_session_counted_share(local_rank->session));
    }
    if (share < 1)
        add_counted_share(rows, share);
}

// A process that has gone native no longer keeps its threads' records, but is sampled from outside.
static void update_cpu_times(const struct sampler_output *samples, struct process *process)
{
    const struct image *last = &process->images[process->image_count - 1];
    if (!samples || (last->facts.end == LEDGER_END_EXIT && !last->notes.count))
        return;
    array_for_each (thread, &process->threads)
        thread->cpu_ns =
            MAX_OF(thread->cpu_ns,
                   sampler_output_cpu_ns(samples, thread->tid, thread->start_ns, thread->end_ns));
}

static void add_processes_and_run(struct process_rows *rows, struct site_rows *sites,
                                  struct collection *collection)
{
    const struct job *job = collection->job;
    CLEANUP(processes_deinit) process_list processes = {0};
    processes_assemble(&processes, &collection->images, job);
    bool intact = collection->counters || job->counters != COUNTERS_HARDWARE;
    uint64_t last_seen_ns = job->start_ns;
    // All local ranks count the same events.
    const struct rank_session *local_rank = collection->rank_counters.sessions.items;
    struct region_rows regions = {
        .symbolizer = collection->symbolizer,
        .counters =
            collection->rank_counters.sessions.count ? local_rank->session : collection->counters,
    };
    array_for_each (process, &processes) {
        update_cpu_times(rows->samples, process);
        intact &= process_rows_add(rows, process);
        trace_rows_add(rows->trace, rows, process);
        region_rows_add(&regions, rows, process);
        site_rows_add(sites, rows, process);
        last_seen_ns = MAX_OF(last_seen_ns, process->end_ns);
    }
    region_rows_finish(&regions, rows->writer);
    set_run(rows->writer, job, last_seen_ns, intact);
    add_total_usage(rows, job);
    simulation_rows_add_host(rows->writer, rows->host, job, &rows->simulated,
                             !intact || !job->outcome.end_ns);
    unaccounted_write(rows, &processes, &collection->images);
}

struct error *profile_rows_write(struct collection *collection, struct profile_writer *writer,
                                 const char *early)
{
    const struct job *job = collection->job;
    symbolizer_check_files(collection->symbolizer);
    struct trace_rows trace;
    trace_rows_init(&trace, collection->spool, writer);
    struct process_rows rows = {
        .trace = &trace,
        .writer = writer,
        .host = run_context_write(&job->context, writer),
        .job = job,
        .cell = collection->is_of_cell ? collection->cell : NULL,
    };
    gpus_add_notes(collection, writer); // first, since a summary has room for few notes
    generated_notes_write(&collection->generated_notes, writer);
    // These choose the modules whose lines are read, before any looks up a place.
    region_rows_want_lines(collection->symbolizer, &collection->images);
    struct site_rows sites;
    site_rows_init(&sites, writer, collection->symbolizer, job, &collection->images);
    code_counts_want_lines(collection->code_counts);
    if (collection->sampler) {
        burst_time_restore(collection->sampler, code_counts_burst_share, collection->code_counts);
        rows.samples = sampler_output_create(collection->sampler, writer);
    }
    add_processes_and_run(&rows, &sites, collection);
    if (rows.samples)
        sampler_output_scripts(rows.samples);
    site_rows_finish(&sites);
    trace_rows_finish(&trace, job);
    if (!rows.cell)
        placement_write(collection->placement, &rows);
    code_counts_write(collection->code_counts, collection->sampler, &job->sources, writer);
    if (collection->counters)
        add_counter_readings(&rows, collection);
    else
        add_recovery_notes(&rows, collection);
    if (job->counters == COUNTERS_OFF)
        add_counts_not_asked_for(&rows);
    if (!job->outcome.end_ns)
        profile_add_note(writer, 0, PROFILE_NOTE_PARTIAL, early, NULL);
    if (job->outcome.status_unknown && WIFSIGNALED(job->outcome.wait_status))
        profile_add_note(writer, 0, PROFILE_NOTE_PARTIAL,
                         "the program did not exit: a signal seems to have ended it",
                         "`fathom run` tells which");
    if (!job->is_excerpt)
        run_series_write(&collection->series, writer, rows.host);
    if (!job->is_excerpt && simulation_is_on(&job->simulation))
        series_write_simulated(&collection->series.series, writer, rows.host, &rows.simulated,
                               job->simulation.choice == SIMULATE_FULL);
    locations_finish(writer, collection->symbolizer, &job->sources);
    add_modules(&rows, collection);
    if (collection->machine && rows.cell)
        machine_watch_write_calibration(collection->machine, writer, rows.host);
    else if (collection->machine && job->is_excerpt)
        machine_watch_write_clock(collection->machine, writer, rows.host);
    else if (collection->machine)
        machine_watch_write(collection->machine, writer, rows.host);
    array_for_each (file, &job->catalog_files)
        profile_add_catalog_file(writer, file->path, file->text);
    if (rows.samples)
        sampler_output_destroy(rows.samples);
    map_deinit(&rows.ids);
    if (collection->counters && job->outcome.end_ns)
        add_own_cost(&rows);
    return profile_writer_finish(writer);
}
