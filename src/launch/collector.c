// The collector and the launcher share a socket, and exchange one message each way: how the program
// ended, and then the profile's path or an error. The collector makes its rounds until that socket
// can be read. If it was closed with no message, the launcher was killed, so the collector kills
// the program too and still writes the profile. If it is the collector that dies, the launcher
// forks a substitute, which makes the profile from what is in the job's folder.
#include "launch/collector.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "collect/delivery.h"
#include "collect/journal.h"
#include "collect/parallel/assembly.h"
#include "collect/recovery.h"
#include "collect/watch.h"
#include "launch/descriptors.h"
#include "launch/parallel/address.h"
#include "launch/parallel/ancestry.h"
#include "launch/parallel/roster.h"
#include "launch/process_handle.h"

struct reply {
    int start_error;
    bool failed;
    char text[2 * PATH_MAX]; // the profile's path, or the error
};

struct service {
    const struct collector_task *task;
    int socket;
    struct process_handle program;
    struct watch watch;
    struct roster *roster;
};

// Only SIGKILL ends the launcher early, and in a bare run it would have ended the program.
static struct outcome kill_program(const struct process_handle *program)
{
    if (!process_handle_kill(program, -1))
        return (struct outcome){0};
    return (struct outcome){.end_ns = clock_monotonic_ns(), .wait_status = SIGKILL};
}

static int start_error_of(const struct service *service)
{
    array_for_each (image, &service->watch.collection.images) {
        if (image->facts.end == LEDGER_END_START_FAILED &&
            image->facts.identity.pid == service->task->job->pid)
            return image->facts.end_code;
    }
    return program_start_error(service->task->program);
}

// It takes over `error` and `path`.
static void fill_reply(struct reply *reply, struct error *error, char *path)
{
    reply->failed = error;
    snprintf(reply->text, sizeof reply->text, "%s", error ? error->message : path);
    error_destroy(error);
    free(path);
}

static void send_reply(int socket, const struct reply *reply)
{
    send(socket, reply, offsetof(struct reply, text) + strlen(reply->text), MSG_NOSIGNAL);
}

static void deliver(struct service *service, struct profile_writer *writer, struct reply *reply)
{
    const struct collector_task *task = service->task;
    char *path = NULL;
    struct error *error = assembly_deliver(&service->watch.collection, writer, task->output, &path);
    fill_reply(reply, error, path);
}

static void conclude(struct service *service, struct profile_writer *writer)
{
    const struct collector_task *task = service->task;
    struct outcome *outcome = &task->job->outcome;
    bool launcher_waits = recv(service->socket, outcome, sizeof *outcome, 0) == sizeof *outcome;
    if (!launcher_waits)
        *outcome = kill_program(&service->program);
    roster_close(service->roster);
    watch_finish(&service->watch);

    struct reply reply = {.start_error = start_error_of(service)};
    if (!reply.start_error)
        deliver(service, writer, &reply);
    bool launcher_reads_folder = launcher_waits && !output_is_file(task->output);
    if (!reply.failed && !launcher_reads_folder)
        job_folder_remove(task->folder);
    send_reply(service->socket, &reply);
}

// A time limit signals only the shell of a batch script, and kills the rest once that has died. The
// shell leads the process group; from an interactive one, it is the launcher's parent.
static struct process_handle open_shell(pid_t launcher, pid_t group)
{
    pid_t parent = ancestry_parent(launcher);
    pid_t shell = parent;
    while (shell && shell != group && group != launcher)
        shell = ancestry_parent(shell);
    return process_handle_open(shell ?: parent);
}

static void collect(struct service *service, struct process_handle shell)
{
    struct pollfd signs[] = {
        {service->socket, POLLIN, 0},
        {roster_descriptor(service->roster), POLLIN, 0},
        {shell.fd, POLLIN, 0},
    };
    while (!signs[0].revents) {
        watch_until(&service->watch, signs, COUNT_OF(signs));
        roster_serve(service->roster);
        if (signs[2].revents && process_handle_has_ended(&shell)) {
            signs[2].fd = -1;
            watch_want_checkpoint(&service->watch);
        }
    }
    process_handle_close(&shell);
}

static _Noreturn void serve(const struct collector_task *task, int socket)
{
    struct job *job = task->job;
    struct service service = {.task = task, .socket = socket};
    pid_t group = getpgrp();
    setsid();
    service.program = process_handle_open(job->pid);
    // Before the program starts, since a shell that has died can no longer be found.
    struct process_handle shell = open_shell(getppid(), group);
    watch_init(&service.watch, task->folder, task->checkpoint_interval_ns, program_find_translator);
    job->started_unix = time(NULL);
    job->start_ns = clock_monotonic_ns() - program_head_start_ns(task->program);
    // A full folder must not keep the program from running; only a recovery needs the journal.
    error_destroy(journal_add_job(task->folder, job));
    int listener = address_listen(job->address);
    program_release(task->program, getpid());

    prctl(PR_SET_NAME, "fathom-collect");
    close(task->sentinel->socket);
    descriptors_release_inherited(0);
    watch_begin(&service.watch, job, task->counters);
    struct profile_writer *writer = delivery_prepare(task->folder);
    service.roster = roster_create(&service.watch.collection, task, listener, 0);
    collect(&service, shell);
    conclude(&service, writer);
    _exit(0);
}

struct error *collector_start(struct helper *collector, const struct collector_task *task)
{
    TRY(helper_fork(collector));
    if (collector->pid == 0)
        serve(task, collector->socket);
    return NULL;
}

static bool receive_reply(const struct helper *helper, struct reply *reply)
{
    bool received = recv(helper->socket, reply, sizeof *reply - 1, 0) > 0;
    close(helper->socket);
    return received;
}

// In a process of its own: what killed the collector must not cost the program its exit status.
static struct error *replace_collector(const struct collector_task *task, struct reply *reply)
{
    struct helper substitute;
    TRY(helper_fork(&substitute));
    if (substitute.pid == 0) {
        char *path = NULL;
        struct error *error =
            recovery_take_over(task->folder, &task->job->outcome, task->output, &path);
        fill_reply(reply, error, path);
        send_reply(substitute.socket, reply);
        _exit(0);
    }
    bool received = receive_reply(&substitute, reply);
    waitpid(substitute.pid, NULL, 0);
    return received ? NULL : error_create("the collector died before it had written the profile");
}

struct error *collector_finish(const struct helper *collector, const struct collector_task *task,
                               struct collector_answer *answer)
{
    struct reply reply = {0};
    send(collector->socket, &task->job->outcome, sizeof task->job->outcome, MSG_NOSIGNAL);
    bool received = receive_reply(collector, &reply);
    // `fathom recover` can lock the folder only when the collector is gone.
    if (!received || reply.failed)
        waitpid(collector->pid, NULL, 0);
    if (!received)
        TRY(replace_collector(task, &reply));
    if (reply.failed)
        return error_create("%s", reply.text);
    *answer = (struct collector_answer){reply.start_error, text_copy(reply.text)};
    return NULL;
}
