#include "collect/sites/rows.h"

#include "base/cleanup.h"
#include "collect/trace/rows.h"

static const char *const class_names[] = {
#define X(constant, name) [SITE_CLASS_##constant] = name,
    SITE_CLASSES(X)
#undef X
};

void site_rows_init(struct site_rows *rows, struct profile_writer *writer,
                    struct symbolizer *symbolizer, const struct job *job, const image_list *images)
{
    *rows = (struct site_rows){.callers = {.writer = writer, .symbolizer = symbolizer}};
    bool any = false;
    array_for_each (image, images)
        any |= image->sites.sites.count > 0;
    struct error *error = any ? wrappers_init(&rows->callers.wrappers, &job->wrappers) : NULL;
    if (error)
        profile_add_note(writer, 0, PROFILE_NOTE_WARNING, error->message, NULL);
    error_destroy(error);
    array_for_each (image, images)
        callers_want_lines(&rows->callers, &image->sites);
}

void site_rows_finish(struct site_rows *rows)
{
    wrappers_note_unused(&rows->callers.wrappers, rows->callers.writer);
    callers_deinit(&rows->callers);
}

static const struct rank_facts *rank_of(const struct process *process)
{
    static const struct rank_facts none;
    for (size_t i = process->image_count; i-- > 0;) {
        const struct rank_facts *rank = &process->images[i].sites.rank;
        if (rank->started_ns || rank->aborted_ns)
            return rank;
    }
    return &none;
}

static bool is_unfinished(const struct rank_facts *rank)
{
    return rank->aborted_ns || (rank->started_ns && !rank->stopped_ns);
}

bool site_rows_describe(const struct process *process, struct profile_process *row)
{
    const struct rank_facts *rank = rank_of(process);
    row->init_end_ns = rank->started_ns;
    row->finalize_start_ns = rank->stopping_ns;
    return !is_unfinished(rank);
}

static const char *open_operation(const struct process *process)
{
    array_for_each (site, &process->images[process->image_count - 1].sites.sites) {
        if (site->figures.open && site->figures.class != SITE_CLASS_PARALLEL)
            return site->operation;
    }
    return NULL;
}

static void note_unfinished(struct profile_writer *writer, profile_id id,
                            const struct process *process)
{
    const struct rank_facts *rank = rank_of(process);
    if (!is_unfinished(rank) || process->running || process->is_asking)
        return;
    const char *operation = open_operation(process);
    CLEANUP_FREE char *message =
        rank->aborted_ns ? text_format("it aborted the job, with code %d", rank->abort_code)
        : operation      ? text_format("it ended inside %s", operation)
                         : text_copy("it ended without finalizing its parallel runtime");
    profile_add_note(writer, id, PROFILE_NOTE_PARTIAL, message, NULL);
}

static void add_site(const struct process_rows *written, struct profile_scope scope,
                     const struct image *image, const struct kept_site *site,
                     struct call_place place)
{
    struct profile_writer *writer = written->writer;
    const struct kept_sites *kept = &image->sites;
    const struct site_figures *figures = &site->figures;
    const struct profile_site row = {site->operation, class_names[figures->class], place.location};
    const struct profile_site_time time = {
        .site = profile_intern_site(writer, &row),
        .thread = scope.thread,
        .context = place.context,
        .communicator =
            figures->group == LEDGER_NONE
                ? 0
                : profile_intern_communicator(writer, kept->groups.items[figures->group]),
        .calls = figures->calls,
        .sent_bytes = figures->sent,
        .received_bytes = figures->received,
        .total_ns = figures->total_ns,
        .min_ns = figures->min_ns,
        .max_ns = figures->max_ns,
        .slowed_calls = figures->slowed_calls,
        .slowed_ns = figures->slowed_ns,
        .untimed_calls = figures->untimed_calls,
    };
    profile_add_site_time(writer, &time);
    trace_rows_name(written->trace, image,
                    (struct profile_trace_name){.number = figures->trace_name,
                                                .thread = time.thread,
                                                .site = time.site,
                                                .communicator = time.communicator,
                                                .open_ticks = figures->open_ticks});
    array_for_each (transfer, &site->transfers)
        profile_add_transfer(writer,
                             &(struct profile_transfer){scope.process, transfer->peer, time.site,
                                                        transfer->operations, transfer->bytes});
}

static void add_image(struct site_rows *rows, const struct process_rows *written,
                      const struct process *process, const struct image *image)
{
    const struct kept_sites *kept = &image->sites;
    CLEANUP_FREE struct module **modules = callers_modules(&rows->callers, kept);
    array_for_each (site, &kept->sites) {
        struct profile_scope scope;
        // A thread takes the process's id when it execs.
        bool known = process_rows_find(written, process->pid, site->figures.tid, &scope) ||
                     process_rows_find(written, process->pid, process->pid, &scope);
        if (known && scope.thread && site->figures.calls)
            add_site(written, scope, image, site,
                     callers_place(&rows->callers, modules, site, kept->image_start_ns));
    }
}

void site_rows_add(struct site_rows *rows, const struct process_rows *written,
                   const struct process *process)
{
    struct profile_scope scope;
    if (!process_rows_find(written, process->pid, 0, &scope))
        return;
    for (size_t i = 0; i < process->image_count; i++) {
        const struct kept_sites *kept = &process->images[i].sites;
        add_image(rows, written, process, &process->images[i]);
        array_for_each (warning, &kept->warnings)
            profile_add_note(written->writer, scope.process, PROFILE_NOTE_WARNING, warning->message,
                             warning->remedy[0] ? warning->remedy : NULL);
    }
    note_unfinished(written->writer, scope.process, process);
}
