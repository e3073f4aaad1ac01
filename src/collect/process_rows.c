#include "collect/process_rows.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/secrets.h"
#include "collect/containers/notes.h"
#include "collect/simulation/rows.h"
#include "collect/sites/rows.h"

#define MORE_ROOM "set FATHOM_LEDGER_DIR to a folder with more room, and lift `ulimit -f`"
#define MORE_MEMORY "raise `ulimit -v`, `ulimit -d` or vm.max_map_count"

static uint64_t key_of(int32_t pid, int32_t tid)
{
    return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

bool process_rows_find(const struct process_rows *rows, int32_t pid, int32_t tid,
                       struct profile_scope *scope)
{
    const uint64_t *process = map_find(&rows->ids, key_of(pid, 0));
    const uint64_t *thread = map_find(&rows->ids, key_of(pid, tid));
    if (!process || !thread)
        return false;
    *scope = (struct profile_scope){
        .host = rows->host,
        .process = (profile_id)*process,
        .thread = tid ? (profile_id)*thread : 0,
    };
    return true;
}

void process_rows_add_counter(struct profile_writer *writer, struct profile_scope scope,
                              const struct counter_reading *counter)
{
    const struct reading *reading = &counter->reading;
    if (!reading_is_present(*reading)) {
        profile_add_absence(writer, scope, counter->name, reading->reason, reading->remedy);
        return;
    }
    profile_add_count(writer, scope,
                      &(struct profile_count){
                          .quantity = counter->name,
                          .value = (uint64_t)(MAX_OF(reading->value, 0) + 0.5L),
                          .source = reading_source_name(reading->source),
                          .estimate = reading->estimate,
                          .partial = reading->partial,
                      });
}

static bool wants_exact_counts(const struct process_rows *rows)
{
    return rows->job->counters == COUNTERS_EXACT;
}

static void add_thread(struct process_rows *rows, struct profile_scope scope,
                       const struct process *process, const struct image_thread *thread)
{
    // A program that sets its title may have put the start of its arguments in its name.
    const char *name = thread->name;
    CLEANUP_FREE char *hidden = name && strpbrk(name, " =") ? secrets_hide(name) : NULL;
    CLEANUP_FREE char *shared_name =
        thread->stands_for ? text_format("%u short threads", thread->stands_for) : NULL;
    const struct profile_thread row = {
        .process = scope.process,
        .tid = thread->tid,
        .name = shared_name ?: hidden ?: name,
        .stands_for = thread->stands_for,
        .start_ns = thread->start_ns,
        .end_ns = thread->end_ns,
        .cpu_ns = thread->cpu_ns,
    };
    scope.thread = profile_add_thread(rows->writer, &row);
    if (thread->tid && !thread->stands_for)
        *map_insert(&rows->ids, key_of(process->pid, thread->tid), NULL) = (uint64_t)scope.thread;
    uint64_t restored_ns =
        rows->samples ? sampler_output_thread(rows->samples, scope.thread, &row, thread->burst_ns)
                      : 0;
    if (simulation_is_on(&rows->job->simulation))
        simulation_rows_add_thread(rows->writer, scope, thread, restored_ns,
                                   process->coverage != COVERAGE_WHOLE || process->running);
    bool counted = process->coverage == COVERAGE_WHOLE || thread->counts.of[EXACT_INSTRUCTIONS];
    for (size_t q = 0; counted && q < EXACT_QUANTITY_COUNT; q++)
        profile_add_count(rows->writer, scope,
                          &(struct profile_count){
                              .quantity = exact_quantity_name(q),
                              .value = thread->counts.of[q],
                              .source = "exact",
                              .estimate = exact_count_is_estimate(&thread->counts, q),
                              .partial = process->coverage != COVERAGE_WHOLE || process->running,
                          });
}

// What is wrong with one process. The first entry also explains counts that are absent.
struct gaps {
    struct profile_writer *writer;
    profile_id process;
    char *first;
};

static void add_gap(struct gaps *gaps, enum profile_note_kind kind, char *message,
                    const char *remedy)
{
    profile_add_note(gaps->writer, gaps->process, kind, message, remedy);
    if (gaps->first)
        free(message);
    else
        gaps->first = message;
}

static const char *remedy_for_ledger(const struct image *image)
{
    return image->facts.lost_data == ENOMEM ? MORE_MEMORY : MORE_ROOM;
}

static void add_native_gap(struct gaps *gaps, const struct image *image,
                           const struct reader_note *note)
{
    const char *cause = ledger_note_cause(note->kind);
    const char *remedy = NULL;
    if (note->kind == LEDGER_NOTE_LEDGER_FULL)
        remedy = remedy_for_ledger(image);
    if (note->kind == LEDGER_NOTE_NO_MEMORY || note->kind == LEDGER_NOTE_MEMORY_NEEDED)
        remedy = MORE_MEMORY;
    add_gap(gaps, PROFILE_NOTE_NATIVE,
            note->address ? text_format("%s (at 0x%jx)", cause, (uintmax_t)note->address)
                          : text_copy(cause),
            remedy);
}

static void add_gaps(struct gaps *gaps, const struct process_rows *rows,
                     const struct process *process)
{
    for (size_t i = 0; i < process->image_count; i++) {
        const struct image *image = &process->images[i];
        array_for_each (note, &image->notes) {
            if (wants_exact_counts(rows))
                add_native_gap(gaps, image, note);
            else if (note->kind == LEDGER_NOTE_MEMORY_NEEDED && rows->job->sample_period_ns)
                profile_add_note(gaps->writer, gaps->process, PROFILE_NOTE_WARNING,
                                 "its limits left no room for fathom's memory beside its own, so "
                                 "from then on it was sampled only from outside",
                                 MORE_MEMORY);
        }
        if (image->facts.lost_data)
            add_gap(gaps, PROFILE_NOTE_PARTIAL,
                    text_format("its ledger could not grow (%s)",
                                strerror((int)image->facts.lost_data)),
                    remedy_for_ledger(image));
        if (image->damage)
            add_gap(gaps, PROFILE_NOTE_PARTIAL, text_copy(image->damage), NULL);
    }
    if (!wants_exact_counts(rows) || process->coverage == COVERAGE_WHOLE || gaps->first)
        return;
    const struct image_facts *first = &process->images[0].facts;
    if (first->identity.forked && !first->translated)
        add_gap(gaps, PROFILE_NOTE_NATIVE, text_copy("its parent ran natively"), NULL);
    else
        add_gap(gaps, PROFILE_NOTE_PARTIAL,
                text_copy("it ran a program that left no ledger: there was no room for one, or it "
                          "ended too soon"),
                NULL);
}

static void add_slowdowns(const struct process_rows *rows, profile_id id, bool translated)
{
    if (translated)
        profile_add_note(rows->writer, id, PROFILE_NOTE_SLOWDOWN, "translation", NULL);
    if (rows->job->trace.limit)
        profile_add_note(rows->writer, id, PROFILE_NOTE_SLOWDOWN, "tracing", NULL);
    if (rows->job->sample_period_ns) {
        CLEANUP_FREE char *sampling =
            text_format("sampling at %.0f Hz", 1e9 / (double)rows->job->sample_period_ns);
        profile_add_note(rows->writer, id, PROFILE_NOTE_SLOWDOWN, sampling, NULL);
    }
}

static void note_lack_of_timers(const struct process_rows *rows, profile_id id,
                                const struct process *process)
{
    bool lacks_timers = false;
    for (size_t i = 0; i < process->image_count; i++)
        lacks_timers |= process->images[i].facts.lacks_timers;
    if (!lacks_timers)
        return;
    CLEANUP_FREE char *message =
        text_format("%s are missing: fathom's timers gave way to its limit on queued signals",
                    rows->job->sample_period_ns ? "samples" : "bursts of simulation");
    profile_add_note(rows->writer, id, PROFILE_NOTE_WARNING, message, "raise `ulimit -i`");
}

static void add_uncounted(const struct process_rows *rows, struct profile_scope scope,
                          const char *cause)
{
    CLEANUP_FREE char *reason = text_format("the process was not counted: %s", cause);
    for (size_t q = 0; q < EXACT_QUANTITY_COUNT; q++)
        profile_add_absence(rows->writer, scope, exact_quantity_name(q), reason, NULL);
}

static bool is_intact(const struct process_rows *rows, const struct process *process)
{
    for (size_t i = 0; i < process->image_count; i++) {
        if (process->images[i].facts.lost_data || process->images[i].damage)
            return false;
    }
    return !wants_exact_counts(rows) || process->coverage == COVERAGE_WHOLE;
}

bool process_rows_add(struct process_rows *rows, const struct process *process)
{
    const struct image_facts *last = &process->images[process->image_count - 1].facts;
    bool intact = is_intact(rows, process);
    struct profile_process row = {
        .host = rows->host,
        .pid = process->pid,
        .parent_pid = process->parent_pid,
        .has_rank = process->has_rank,
        .rank = process->rank,
        .program = process->program,
        .translated = process->coverage != COVERAGE_NONE,
        .start_ns = process->start_ns,
        .end_ns = process->end_ns,
        .exit_status = process->exit_status,
        .complete = intact && !process->running && !process->killed,
    };
    if (!site_rows_describe(process, &row) && !process->running && !process->is_asking)
        intact = row.complete = false;
    struct profile_scope scope = {.host = rows->host,
                                  .process = profile_add_process(rows->writer, &row)};
    *map_insert(&rows->ids, key_of(process->pid, 0), NULL) = (uint64_t)scope.process;
    if (rows->samples)
        sampler_output_process(rows->samples, scope.process, &row);
    array_for_each (thread, &process->threads)
        add_thread(rows, scope, process, thread);
    if (last->end == LEDGER_END_EXIT)
        profile_add_usage(rows->writer, scope, &last->usage);

    struct gaps gaps = {.writer = rows->writer, .process = scope.process};
    add_gaps(&gaps, rows, process);
    if (wants_exact_counts(rows) && process->coverage == COVERAGE_NONE)
        add_uncounted(rows, scope, gaps.first);
    free(gaps.first);
    note_lack_of_timers(rows, scope.process, process);
    add_slowdowns(rows, scope.process, row.translated);
    simulation_rows_add_process(rows->writer, scope, rows->job, process, &rows->simulated);
    if (process->running && rows->job->outcome.end_ns)
        profile_add_note(rows->writer, scope.process, PROFILE_NOTE_DAEMON,
                         "it was still running when the program ended", NULL);
    return container_notes_add(rows, scope.process, process) && intact;
}
