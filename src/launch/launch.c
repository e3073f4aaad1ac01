// A run starts three processes. The sentinel helps to pass signals on. The program is forked but
// held back, so that counters can be attached to it before it runs. The collector, once it is
// ready, lets it go. The launcher then waits for the program's end, tells the collector how it
// ended, and gets the profile's path in reply. A rank of a parallel job may join its node's
// collector in place of starting one.
#include "launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/printable.h"
#include "collect/delivery.h"
#include "collect/regions/events.h"
#include "collect/trace/spool.h"
#include "launch/collector.h"
#include "launch/descriptors.h"
#include "launch/parallel/diverted.h"
#include "launch/parallel/rank_client.h"
#include "launch/preparation.h"
#include "launch/relay.h"
#include "launch/unmeasured.h"

enum {
    SPARE_DESCRIPTORS = 12,
};

// What lasts for one launch_run.
struct stage {
    const struct launch_options *options;
    struct job job;
    struct counter_session *counters;
    struct inheritance inheritance;
    uint64_t checkpoint_interval_ns;
    struct helper sentinel;
    struct program program;
    struct helper collector;
    struct collector_task task;
    struct position position;
    struct rank_client rank_client;
};

static void stage_deinit(struct stage *stage)
{
    if (stage->counters)
        counter_session_destroy(stage->counters);
    position_deinit(&stage->position);
    job_deinit(&stage->job);
}

static struct error *cannot_start(struct launch *launch, struct error *error)
{
    if (error)
        launch->wait_status =
            W_EXITCODE(error->number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE, 0);
    return error;
}

static struct error *check_request(struct stage *stage, struct launch *launch)
{
    const struct launch_options *options = stage->options;
    TRY(prepare_checkpoint_interval(&stage->checkpoint_interval_ns));
    TRY(prepare_source(options, &stage->job, &stage->counters));
    struct job *job = &stage->job;
    struct position *position = &stage->position;
    const char *name = options->ticket.program ?: options->command[0];
    TRY(cannot_start(launch, options->ticket.job ? program_find_as_launcher(name, &job->program)
                                                 : position_find_program(name, &job->program)));
    prepare_job(job, options, &launch->output);
    TRY(position_init(position, job, options));
    launch->rank = position->rank.number;
    if (!job_has_program(job))
        return NULL;
    if (!options->discards_profile)
        TRY(output_init(&launch->output, position->output, position->namesake));
    output_guard(&launch->output);
    job->output = output_is_file(&launch->output) ? text_copy(launch->output.path) : NULL;
    position_place_parts(position, job);
    return NULL;
}

// Events must not use up the descriptors that writing the profile takes.
static void attach_counters(struct counter_session *counters, pid_t pid)
{
    if (!counter_session_has_events(counters))
        return;
    int spares[SPARE_DESCRIPTORS];
    for (size_t i = 0; i < COUNT_OF(spares); i++)
        spares[i] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    counter_session_attach(counters, pid);
    for (size_t i = 0; i < COUNT_OF(spares); i++)
        cleanup_close(&spares[i]);
}

static struct error *start_processes(struct stage *stage, struct launch *launch)
{
    TRY(job_folder_create(&launch->folder));
    region_events_announce(&launch->folder, stage->counters, stage->job.region_cpu_time);
    simulation_announce(&launch->folder, &stage->job);
    spool_announce(&launch->folder, &stage->job);
    diverted_announce(&launch->folder, &stage->position.launchers);
    TRY(program_create(&stage->program, &stage->job, stage->options->command, launch->folder.path,
                       &stage->inheritance));
    launch->pid = stage->job.pid = stage->program.process.pid;
    prepare_own_limits(); // the program has its own copy of them by now
    if (stage->job.role != JOB_LAUNCHER)
        attach_counters(stage->counters, launch->pid);
    if (launch->rank >= 0)
        *array_push(&stage->job.local_ranks) =
            (struct local_rank){.pid = launch->pid, .rank = launch->rank, .is_in_totals = true};
    struct error *error = collector_start(&stage->collector, &stage->task);
    program_let_go(&stage->program);
    if (error)
        waitpid(launch->pid, NULL, 0);
    return error;
}

// The folder is then no longer this process's to remove.
static struct error *leave_for_recovery(struct launch *launch, struct error *error)
{
    struct error *advice =
        error_create("%s; the measurements are kept, and `fathom recover -o FILE %s` writes them",
                     error->message, launch->folder.path);
    error_destroy(error);
    job_folder_deinit(&launch->folder);
    return advice;
}

void launch_tell_displaced(const char *named, const char *path)
{
    CLEANUP_FREE char *message =
        text_format("another run has written %s meanwhile, so this profile is %s", named, path);
    CLEANUP_FREE char *shown = printable_copy(message);
    (void)fprintf(stderr, "fathom: %s\n", shown);
}

static char *name_to_tell(const char *path, const char *named)
{
    if (!named || is_same_file(named, path))
        return text_copy(named ?: basename(path));
    launch_tell_displaced(named, path);
    return text_copy(path);
}

static struct error *obtain_profile(struct stage *stage, struct launch *launch)
{
    struct collector_answer answer;
    struct error *error = collector_finish(&stage->collector, &stage->task, &answer);
    if (error)
        return leave_for_recovery(launch, error);
    CLEANUP_FREE char *path = answer.path;
    if (answer.start_error)
        return cannot_start(launch, program_explain(stage->job.program, answer.start_error));
    bool is_file = output_is_file(&launch->output);
    launch->profile = is_file ? text_copy(path) : delivery_staged_path(&launch->folder);
    if (is_file)
        launch->saved_as = name_to_tell(path, stage->position.output);
    return NULL;
}

static void warn(struct error *error, const char *consequence, int rank)
{
    CLEANUP_FREE char *cause = printable_copy(error->message);
    (void)fprintf(stderr, "fathom: rank %d %s: %s\n", rank, consequence, cause);
    error_destroy(error);
}

static struct error *start_as_local_rank(struct stage *stage, struct launch *launch)
{
    struct rank_client *rank_client = &stage->rank_client;
    // A collector must not be started for a rank that then goes without it.
    CLEANUP_FREE char *translator = NULL;
    CLEANUP_FREE char *library = NULL;
    TRY(program_find_monitor(stage->job.counters, &translator, &library));
    TRY(rank_client_begin(rank_client, &stage->task, &stage->position, &stage->options->ticket));
    TRY(program_create(&stage->program, &stage->job, stage->options->command,
                       rank_client->welcome.folder, &stage->inheritance));
    launch->pid = stage->program.process.pid;
    rank_client_present(rank_client, &stage->job, &stage->program, &stage->position.rank);
    return NULL;
}

// A launcher ends all ranks when one fails, so no trouble of ours changes a local rank's exit
// status.
static struct error *end_as_local_rank(struct stage *stage, struct launch *launch)
{
    struct error *error =
        rank_client_end(&stage->rank_client, &stage->job.outcome, &launch->profile);
    if (error)
        warn(error, "has no profile", launch->rank);
    if (launch->profile)
        launch->saved_as = name_to_tell(launch->profile, stage->position.output);
    int number = program_start_error(&stage->program);
    return number ? cannot_start(launch, program_explain(stage->job.program, number)) : NULL;
}

static struct error *start_program(struct stage *stage, struct launch *launch)
{
    stage->task = (struct collector_task){
        .job = &stage->job,
        .folder = &launch->folder,
        .output = &launch->output,
        .counters = stage->counters,
        .program = &stage->program,
        .sentinel = &stage->sentinel,
        .checkpoint_interval_ns = stage->checkpoint_interval_ns,
    };
    return job_has_program(&stage->job) ? start_processes(stage, launch)
                                        : start_as_local_rank(stage, launch);
}

static struct error *follow_program(struct stage *stage, struct launch *launch)
{
    // Closing the last descriptor of an event is slow, so that is left to the collector.
    counter_session_destroy(TAKE(stage->counters));
    stage->task.counters = NULL;
    // Hydra kills a rank as soon as this closes early, and we could not pass on its exit status.
    if (launch->rank >= 0)
        descriptors_adopt("PMI_FD");
    descriptors_release_inherited(1U << STDERR_FILENO | (unsigned)stage->options->keeps_stdout
                                                            << STDOUT_FILENO);
    struct outcome *outcome = &stage->job.outcome;
    launch->wait_status = relay_until_end(launch->pid, &stage->sentinel, &outcome->usage);
    outcome->end_ns = clock_monotonic_ns();
    outcome->wait_status = launch->wait_status;
    outcome->has_usage = true;
    kill(stage->sentinel.pid, SIGKILL); // now, so that its end overlaps the collector's work
    if (stage->options->on_program_end && launch->rank < 0)
        stage->options->on_program_end();
    if (!job_has_program(&stage->job))
        return end_as_local_rank(stage, launch);
    return obtain_profile(stage, launch);
}

static struct error *start(struct stage *stage, struct launch *launch)
{
    TRY(check_request(stage, launch));
    relay_take_over_signals(&stage->inheritance);
    struct error *error = sentinel_start(&stage->sentinel);
    if (!error && (error = start_program(stage, launch)))
        sentinel_end(&stage->sentinel);
    if (error) {
        sigaction(SIGCHLD, &stage->inheritance.on_child, NULL);
        sigprocmask(SIG_SETMASK, &stage->inheritance.signal_mask, NULL);
    }
    return error;
}

static void remove_folder(struct launch *launch)
{
    if (launch->folder.path)
        job_folder_remove(&launch->folder);
    job_folder_deinit(&launch->folder);
}

struct error *launch_run(const struct launch_options *options, struct launch *launch)
{
    const int own_failure = W_EXITCODE(EXIT_OWN_FAILURE, 0);
    *launch = (struct launch){.wait_status = own_failure};
    CLEANUP(stage_deinit) struct stage stage = {.options = options};
    descriptors_fill_standard();
    struct error *error = start(&stage, launch);
    if (error && launch->wait_status == own_failure) {
        remove_folder(launch);
        unmeasured_run_if_rank(&options->ticket, options->command, error);
    }
    TRY(error);
    launch->has_fellows = launch->rank >= 0 && stage.position.rank.size != 1;
    error = follow_program(&stage, launch);
    sentinel_end(&stage.sentinel);
    return error;
}

void launch_exit(struct launch *launch, bool failed)
{
    remove_folder(launch);
    output_deinit(&launch->output);
    free(launch->profile);
    free(launch->saved_as);
    relay_end_like(failed && !launch->has_fellows && launch->wait_status == 0
                       ? W_EXITCODE(EXIT_OWN_FAILURE, 0)
                       : launch->wait_status);
}
