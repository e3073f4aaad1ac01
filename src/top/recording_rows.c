// Writes a recording as a profile.
#include "base/cleanup.h"
#include "collect/context.h"
#include "top/recording.h"

struct recording_rows {
    const struct recording *recording;
    struct profile_writer *writer;
    profile_id host;
};

static profile_id function_of(void *context, uint64_t place)
{
    const struct recording_rows *rows = context;
    const struct hot_function *function = &rows->recording->functions.items[place - 1];
    const struct profile_function row = {
        .module = profile_intern_module(rows->writer, function->module, NULL),
        .name = function->name,
    };
    return profile_intern_function(rows->writer, &row);
}

static void write_times(struct recording_rows *rows, profile_id thread,
                        const struct recorded_task *task)
{
    array_for_each (time, &task->times) {
        struct profile_context_time row = {.thread = thread, .cpu_ns = (uint64_t)time->ns};
        if (time->place) {
            const struct profile_location location = {.function = function_of(rows, time->place)};
            row.context = profile_intern_context(
                rows->writer, 0, profile_intern_location(rows->writer, &location), 0);
            row.samples = MAX_OF(row.cpu_ns / rows->recording->period_ns, 1);
        }
        profile_add_context_time(rows->writer, &row);
    }
}

static void write_thread(struct recording_rows *rows, profile_id process,
                         const struct recorded_task *task)
{
    const struct reading *counts = task->counts;
    const struct profile_thread row = {
        .process = process,
        .tid = task->tid,
        .name = task->name,
        .start_ns = task->start_ns,
        .end_ns = task->end_ns,
        .cpu_ns = (uint64_t)(1e9 * (counts[COUNT_USER_SECONDS].value +
                                    counts[COUNT_SYSTEM_SECONDS].value)),
    };
    struct profile_scope scope = {
        .host = rows->host, .process = process, .thread = profile_add_thread(rows->writer, &row)};
    for (size_t i = 0; i < COUNT_VECTOR_SECONDS; i++) {
        const struct profile_count count = {
            .quantity = task_count_names[i],
            .value = (uint64_t)counts[i].value,
            .source = reading_source_name(counts[i].source),
            .estimate = counts[i].estimate,
            .partial = counts[i].partial,
        };
        if (counts[i].reason)
            profile_add_absence(rows->writer, scope, count.quantity, counts[i].reason, NULL);
        else if (i < COUNT_INSTRUCTIONS)
            profile_add_seconds(rows->writer, scope, &count, (double)counts[i].value);
        else
            profile_add_count(rows->writer, scope, &count);
    }
    write_times(rows, scope.thread, task);
}

static int compare_tasks(const void *first, const void *second)
{
    const struct recorded_task *a = first, *b = second;
    return COMPARE(a->pid, b->pid) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->tid, b->tid);
}

// A pid that comes back with another program is another process.
static const struct recorded_task *write_process(struct recording_rows *rows,
                                                 const struct recorded_task *first,
                                                 const struct recorded_task *limit)
{
    struct profile_process row = {.host = rows->host,
                                  .pid = first->pid,
                                  .program = first->program,
                                  .start_ns = first->start_ns,
                                  .exit_status = -1,
                                  .complete = true};
    const struct recorded_task *end = first;
    for (; end < limit && end->pid == first->pid && strcmp(end->program, first->program) == 0;
         end++) {
        row.end_ns = MAX_OF(row.end_ns, end->end_ns);
        row.translated |= end->counts[COUNT_INSTRUCTIONS].source == READING_EXACT;
    }
    profile_id process = profile_add_process(rows->writer, &row);
    for (const struct recorded_task *task = first; task < end; task++)
        write_thread(rows, process, task);
    return end;
}

static void write_run(struct recording_rows *rows, bool is_complete)
{
    const struct recording *recording = rows->recording;
    const char *source = recording->series.sources[0];
    profile_set_run(rows->writer, &(struct profile_run){
                                      .command = recording->command,
                                      .started_unix = recording->job.started_unix,
                                      .start_ns = recording->job.start_ns,
                                      .wall_ns = recording->series.end_ns - recording->job.start_ns,
                                      .exit_status = is_complete ? 0 : -1,
                                      .complete = is_complete,
                                      .counters = source ?: "off",
                                      .sample_period_ns = recording->period_ns,
                                  });
    profile_add_note(rows->writer, 0, is_complete ? PROFILE_NOTE_WARNING : PROFILE_NOTE_PARTIAL,
                     is_complete ? "fathom top recorded this from outside: it has the time that "
                                   "was watched, and no call stacks"
                                 : "fathom top had not ended when it saved this",
                     NULL);
    rows->host = run_context_write(&recording->job.context, rows->writer);
}

static struct error *write_file(const struct recording *recording, bool is_complete,
                                const char *path)
{
    struct recording_rows rows = {.recording = recording};
    TRY(profile_writer_create(path, &rows.writer));
    write_run(&rows, is_complete);
    size_t count = recording->tasks.count;
    CLEANUP_FREE struct recorded_task *tasks = memory_zeroed(count + 1, sizeof *tasks);
    for (size_t i = 0; i < count; i++)
        tasks[i] = recording->tasks.items[i];
    qsort(tasks, count, sizeof *tasks, compare_tasks);
    for (const struct recorded_task *task = tasks; task < tasks + count;)
        task = write_process(&rows, task, tasks + count);
    series_write(&recording->series, rows.writer, rows.host, function_of, NULL, &rows);
    return profile_writer_finish(rows.writer);
}

struct error *recording_save(const struct recording *recording, bool is_complete)
{
    CLEANUP_FREE char *draft = NULL;
    CLEANUP_FREE char *path = NULL;
    TRY(output_create_draft(&recording->output, &draft));
    return output_publish(&recording->output, draft, write_file(recording, is_complete, draft),
                          &path);
}
