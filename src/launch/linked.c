#include "launch/linked.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/proc.h"
#include "base/report_request.h"
#include "base/secrets.h"
#include "collect/checkpoint.h"
#include "collect/delivery.h"
#include "collect/journal.h"
#include "collect/regions/events.h"
#include "launch/descriptors.h"
#include "launch/parallel/position.h"
#include "launch/preparation.h"
#include "launch/program.h"
#include "loader/handoff.h"

struct error *linked_prepare(struct linked *linked, const struct launch_options *options)
{
    return prepare_source(options, &linked->job, &linked->counters);
}

static void describe_program(struct job *job)
{
    pid_t tid = proc_live_thread(job->pid);
    CLEANUP_FCLOSE FILE *command = proc_open_stream(tid, "cmdline");
    CLEANUP_FREE char *word = NULL;
    for (size_t capacity = 0; command && getdelim(&word, &capacity, '\0', command) > 0;)
        *array_push(&job->command) = text_copy(word);
    if (!job->command.count)
        *array_push(&job->command) = text_copy("program");
    secrets_hide_in_command(job->command.items, job->command.count);
    CLEANUP_FREE char *link = text_format("/proc/%d/exe", tid);
    job->program = realpath(link, NULL) ?: text_copy(job->command.items[0]);
}

static void attach_counters(struct counter_session *counters, pid_t pid)
{
    if (!counter_session_has_events(counters))
        return;
    CLEANUP(pid_list_deinit) pid_list tids = {0};
    if (!proc_list(pid, &tids) || !tids.count)
        *array_push(&tids) = pid;
    // A main thread that has ended is still listed first, but takes no counters.
    size_t ended = tids.count > 1 && proc_live_thread(pid) != pid;
    counter_session_attach_running(counters, pid, tids.items + ended, tids.count - ended);
}

static struct error *choose_output(struct linked *linked, const struct launch_options *options)
{
    CLEANUP(position_deinit) struct position position;
    TRY(position_init_linked(&position, &linked->job, options));
    struct error *error = output_init(&linked->output, position.output, linked->job.program);
    output_guard(&linked->output);
    if (!error || !options->discards_profile)
        return error;
    error_destroy(error);
    output_deinit(&linked->output);
    return NULL;
}

static void release_program(const struct linked *linked, const char *translator,
                            const char *library)
{
    char entry[HANDOFF_CAPACITY];
    handoff_write(&(struct handoff){.folder = linked->folder.path,
                                    .library = library,
                                    .program = linked->job.program,
                                    .sample_period_ns = linked->job.sample_period_ns,
                                    .collector_pid = (uint64_t)getpid()},
                  &RAW_TEXT(entry));
    dprintf(STDOUT_FILENO, "%c%s%c%s", '\0', translator ?: "", '\0', entry);
    shutdown(STDOUT_FILENO, SHUT_RDWR);
    descriptors_release_inherited(0);
}

struct error *linked_start(struct linked *linked, const struct launch_options *options)
{
    struct job *job = &linked->job;
    job->pid = linked->pid;
    linked->program = process_handle_open(job->pid);
    if (linked->program.fd < 0)
        return error_from_errno(errno, "cannot watch process %d", job->pid);
    uint64_t checkpoint_interval_ns;
    TRY(prepare_checkpoint_interval(&checkpoint_interval_ns));
    CLEANUP_FREE char *translator = NULL;
    CLEANUP_FREE char *library = NULL;
    TRY(program_find_monitor(job->counters, &translator, &library));
    describe_program(job);
    TRY(choose_output(linked, options));
    struct launch_options described = *options;
    described.command = (char *const[]){NULL};
    prepare_job(job, &described, &linked->output);

    TRY(job_folder_create(&linked->folder));
    simulation_announce(&linked->folder, job);
    region_events_announce(&linked->folder, linked->counters, job->region_cpu_time);
    linked->end_listener = requests_listen(&linked->folder, END_SOCKET);
    watch_init(&linked->watch, &linked->folder, checkpoint_interval_ns, program_find_translator);
    attach_counters(linked->counters, job->pid);
    job->started_unix = time(NULL);
    job->start_ns = clock_monotonic_ns();
    error_destroy(journal_add_job(&linked->folder, job));
    release_program(linked, translator, library);
    prctl(PR_SET_NAME, "fathom-collect");
    return NULL;
}

// Returns whether the program has told of its exit. It then waits, and reads our standard error.
static bool await_end(struct linked *linked)
{
    struct pollfd signs[] = {{linked->end_listener, POLLIN, 0}, {linked->program.fd, POLLIN, 0}};
    do
        watch_until(&linked->watch, signs, COUNT_OF(signs));
    while (!signs[0].revents && !process_handle_has_ended(&linked->program));
    struct outcome *outcome = &linked->job.outcome;
    outcome->end_ns = clock_monotonic_ns();
    struct request_end end;
    CLEANUP_CLOSE int program = accept4(linked->end_listener, NULL, NULL, SOCK_CLOEXEC);
    if (program < 0 || recv(program, &end, sizeof end, MSG_WAITALL) != sizeof end)
        return false;
    outcome->wait_status = W_EXITCODE(end.exit_status, 0);
    outcome->usage = end.usage;
    outcome->has_usage = true;
    dup2(program, STDERR_FILENO);
    return true;
}

// Only its parent is told how a process has ended, but its last ledger knows of an exit.
static void infer_outcome(struct linked *linked)
{
    const struct image_facts *last = NULL;
    array_for_each (image, &linked->watch.collection.images) {
        const struct image_facts *facts = &image->facts;
        if (facts->identity.pid == linked->pid &&
            (!last || facts->identity.generation > last->identity.generation))
            last = facts;
    }
    struct outcome *outcome = &linked->job.outcome;
    outcome->status_unknown = !last || last->end != LEDGER_END_EXIT;
    outcome->wait_status = outcome->status_unknown ? SIGKILL : W_EXITCODE(last->end_code & 0xff, 0);
}

struct error *linked_collect(struct linked *linked, const struct launch_options *options,
                             char **path)
{
    watch_begin(&linked->watch, &linked->job, linked->counters);
    struct profile_writer *writer =
        options->discards_profile ? NULL : delivery_prepare(&linked->folder);
    bool has_exited = await_end(linked);
    watch_finish(&linked->watch);
    if (!has_exited)
        infer_outcome(linked);
    if (!has_exited || !options->discards_profile) {
        TRY(error_wrap(delivery_complete(&linked->watch.collection, writer, &linked->output, path),
                       "the measurements are kept for `fathom recover -o FILE %s`",
                       linked->folder.path));
    }
    if (*path && linked->output.is_guarded && strcmp(*path, linked->output.path) != 0)
        launch_tell_displaced(linked->output.path, *path);
    if (!output_is_file(&linked->output))
        free(TAKE(*path));
    checkpoint_remove(&linked->job);
    job_folder_remove(&linked->folder);
    return NULL;
}
