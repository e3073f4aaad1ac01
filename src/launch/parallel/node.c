#include "launch/parallel/node.h"
#include "collect/regions/events.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "collect/delivery.h"
#include "collect/journal.h"
#include "collect/parallel/assembly.h"
#include "collect/parallel/parts.h"
#include "collect/trace/spool.h"
#include "collect/watch.h"
#include "launch/descriptors.h"
#include "launch/parallel/diverted.h"
#include "launch/parallel/roster.h"
#include "launch/preparation.h"

struct node {
    const struct collector_task *task;
    struct output output;
    struct job_folder folder;
};

static void node_deinit(struct node *node)
{
    output_deinit(&node->output);
    job_folder_deinit(&node->folder);
}

static void say_farewell(int socket, enum farewell kind, const char *text)
{
    CLEANUP_FREE char *message = text_format("%c%s", kind, text);
    send(socket, message, 1 + strlen(text), MSG_NOSIGNAL);
}

static void conclude(struct node *node, struct watch *watch, struct profile_writer *writer,
                     int last_local_rank)
{
    watch_finish(watch);
    CLEANUP_FREE char *path = NULL;
    struct error *error = assembly_deliver(&watch->collection, writer, &node->output, &path);
    if (error) {
        CLEANUP_FREE char *advice = text_format(
            "%s; this node's measurements are kept, and `fathom recover -o FILE %s` writes them",
            error->message, node->folder.path);
        job_folder_deinit(&node->folder);
        say_farewell(last_local_rank, FAREWELL_FAILURE, advice);
        return;
    }
    job_folder_remove(&node->folder);
    say_farewell(last_local_rank, path ? FAREWELL_PROFILE : FAREWELL_PLAIN, path ?: "");
    if (!path)
        assembly_outwait(node->task->job, &node->output);
}

static _Noreturn void serve(struct node *node, int listener, int local_ranks)
{
    const struct collector_task *task = node->task;
    struct job *job = task->job;
    setsid();
    prctl(PR_SET_NAME, "fathom-collect");
    close(task->sentinel->socket);
    descriptors_release_inherited(0);
    prepare_own_limits();
    job->pid = getpid();
    job->started_unix = time(NULL);
    job->start_ns = clock_monotonic_ns();
    if (job->part)
        parts_start_heartbeat(job->part);

    struct watch watch;
    watch_init(&watch, &node->folder, task->checkpoint_interval_ns, program_find_translator);
    watch_begin(&watch, job, task->counters);
    struct roster *roster = roster_create(&watch.collection, task, listener, local_ranks);
    roster_serve(roster);
    struct profile_writer *writer = delivery_prepare(&node->folder);
    while (!roster_is_over(roster)) {
        watch_until(&watch, &(struct pollfd){roster_descriptor(roster), POLLIN, 0}, 1);
        roster_serve(roster);
    }
    conclude(node, &watch, writer, roster_close(roster));
    _exit(0);
}

// Where the number of ranks is not known, a late one may find that the others have ended without
// it.
static void guard_output(struct output *output, const struct job *job)
{
    CLEANUP_FREE char *owner = job->ranks ? NULL : profile_job_of(output->path);
    if (owner && strcmp(owner, job->id) == 0)
        output->kind = OUTPUT_NEW;
    output_guard(output);
}

// Only the rank that starts the collector tries the output: thousands would burden a file server.
static struct error *prepare(struct node *node, const struct position *position)
{
    struct job *job = node->task->job;
    if (job->role == JOB_NODE) {
        TRY(output_init(&node->output, position->output, position->namesake));
        guard_output(&node->output, job);
        job->output = text_copy(node->output.path);
    }
    position_place_parts(position, job);
    TRY(job_folder_create(&node->folder));
    region_events_announce(&node->folder, node->task->counters, job->region_cpu_time);
    simulation_announce(&node->folder, job);
    spool_announce(&node->folder, job);
    diverted_announce(&node->folder, &position->launchers);
    return assembly_enter(job, position->rank.number, position->rank.local_size);
}

struct error *node_start(const struct collector_task *task, const struct position *position,
                         int listener, int connection)
{
    CLEANUP(node_deinit) struct node node = {.task = task};
    struct error *error = prepare(&node, position);
    pid_t pid = error ? -1 : fork();
    if (pid == 0) {
        close(connection);
        serve(&node, listener, position->rank.local_size);
    }
    if (pid > 0)
        return NULL;
    error = error ?: error_from_errno(errno, "cannot start a process");
    if (node.folder.path)
        job_folder_remove(&node.folder);
    return error;
}
