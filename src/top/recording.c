// Records intervals to a profile: the totals of each task that was busy, and a time series of all.
#include "top/recording.h"

#include <time.h>

#include "base/cleanup.h"
#include "base/secrets.h"
#include "collect/context.h"

#define SAVING_NS UINT64_C(60000000000)

static const enum task_count series_counts[SERIES_QUANTITY_COUNT] = {
    COUNT_INSTRUCTIONS, COUNT_FLOPS, COUNT_VECTOR_INSTRUCTIONS, COUNT_VECTOR_ELEMENTS,
    COUNT_USER_SECONDS};

// NULL for a task that has never been busy.
static struct recorded_task *task_of(struct recording *recording, const struct task_row *row,
                                     const struct interval *interval)
{
    uint64_t key = task_row_key(row);
    if (!map_find(&recording->task_indexes, key) && row_is_idle(row))
        return NULL;
    bool added;
    uint64_t *index = map_insert(&recording->task_indexes, key, &added);
    if (added) {
        *index = recording->tasks.count;
        struct recorded_task *task = array_push(&recording->tasks);
        *task = (struct recorded_task){row->pid, row->tid, "", "", .start_ns = interval->start_ns};
        for (size_t i = 0; i < TASK_COUNT_TOTAL; i++)
            task->counts[i] = reading_absent(
                row->counts[i].reason ? arena_format(&recording->arena, "%s", row->counts[i].reason)
                                      : "",
                NULL);
    }
    return &recording->tasks.items[*index];
}

static uint64_t place_of(struct recording *recording, const struct hot_function *function)
{
    uint64_t *place =
        map_insert(&recording->places,
                   map_key_of_text(function->name) + 31 * map_key_of_text(function->module), NULL);
    if (!*place) {
        *array_push(&recording->functions) = (struct hot_function){
            .name = arena_format(&recording->arena, "%s", function->name),
            .module = arena_format(&recording->arena, "%s", function->module),
        };
        *place = recording->functions.count;
    }
    return *place;
}

static void add_time(struct recording *recording, struct recorded_task *task,
                     struct place_time time)
{
    series_add_time(&recording->series, SERIES_ON_CPU, time, task->end_ns);
    array_for_each (known, &task->times) {
        if (known->place == time.place) {
            known->ns += time.ns;
            return;
        }
    }
    *array_push(&task->times) = time;
}

static void add_counts(struct recording *recording, struct recorded_task *task,
                       const struct task_row *row, bool is_first)
{
    for (size_t i = 0; i < TASK_COUNT_TOTAL; i++) {
        struct reading *sum = &task->counts[i], more = row->counts[i];
        bool has_gap =
            sum->partial || (more.reason && !row_is_idle(row)) || (sum->reason && !is_first);
        if (!more.reason)
            *sum = sum->reason ? more : reading_derive(sum->value + more.value, *sum, more);
        sum->partial |= has_gap;
    }
    for (size_t i = 0; i < SERIES_QUANTITY_COUNT; i++) {
        struct reading count = row->counts[series_counts[i]];
        if (!count.reason)
            series_add_count(&recording->series, i, (double)count.value,
                             reading_source_name(count.source));
    }
}

static void add_row(struct recording *recording, const struct task_row *row,
                    const struct interval *interval)
{
    struct recorded_task *task = task_of(recording, row, interval);
    if (!task)
        return;
    add_counts(recording, task, row, !task->end_ns);
    task->end_ns = interval->end_ns;
    if (strcmp(task->program, row->owner->program) != 0 || strcmp(task->name, row->comm) != 0) {
        task->program = arena_format(&recording->arena, "%s", row->owner->program);
        task->name = arena_format(&recording->arena, "%s", row->comm);
    }
    double unplaced_ns = 1e9 * row_cpu_seconds(row);
    for (size_t i = 0; i < HOT_FUNCTIONS && row->functions[i].name; i++) {
        double ns = 1e9 * (double)row->counts[COUNT_USER_SECONDS].value * row->functions[i].share;
        add_time(recording, task, (struct place_time){place_of(recording, &row->functions[i]), ns});
        unplaced_ns -= ns;
    }
    add_time(recording, task, (struct place_time){0, MAX_OF(unplaced_ns, 0)});
}

static struct error *show(struct view *view, const struct interval *interval)
{
    struct recording *recording = (struct recording *)view;
    if (!recording->job.start_ns)
        recording->job.start_ns = recording->series.end_ns = recording->saved_ns =
            interval->start_ns;
    recording->period_ns = interval->sample_period_ns;
    series_extend(&recording->series, interval->end_ns);
    array_for_each (row, &interval->threads)
        add_row(recording, row, interval);
    if (interval->end_ns - recording->saved_ns < SAVING_NS)
        return NULL;
    recording->saved_ns = interval->end_ns;
    // This is against SIGKILL. If it fails, all is still in memory for the next time.
    error_destroy(recording_save(recording, false));
    return NULL;
}

static struct error *close_recording(struct view *view)
{
    struct recording *recording = (struct recording *)view;
    struct error *error = NULL;
    if (recording->job.start_ns)
        error = recording_save(recording, true);
    else if (recording->job.started_unix)
        error = error_create("%s was not written: no interval had ended", recording->output.path);
    array_for_each (task, &recording->tasks)
        array_deinit(&task->times);
    array_deinit(&recording->tasks);
    array_deinit(&recording->functions);
    map_deinit(&recording->task_indexes);
    map_deinit(&recording->places);
    series_deinit(&recording->series);
    arena_deinit(&recording->arena);
    job_deinit(&recording->job);
    output_deinit(&recording->output);
    free(recording);
    return error;
}

struct error *recording_view(const char *path, char *const *command, struct view **view)
{
    struct recording *recording = memory_zeroed(1, sizeof *recording);
    recording->view = (struct view){.show = show, .close = close_recording};
    text_list *words = &recording->job.command;
    for (; *command; command++)
        *array_push(words) = text_copy(*command);
    secrets_hide_in_command(words->items, words->count);
    array_push(words);
    recording->command = words->items;
    *view = &recording->view;
    TRY(file_output_init(&recording->output, path));
    recording->job.started_unix = time(NULL);
    run_context_gather(&recording->job.context);
    return NULL;
}
