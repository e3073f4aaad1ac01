#include "collect/collector.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "collect/context.h"
#include "collect/delivery.h"
#include "collect/descriptors.h"
#include "collect/journal.h"
#include "collect/recovery.h"

enum {
    NS_PER_SECOND = 1000000000,
    FIRST_ROUND_NS = 3000000, // the first ledger exists by then
};

struct reply {
    int start_error;
    bool failed;
    char text[2 * PATH_MAX]; // the profile's path, or the error
};

struct watch {
    const struct collector_task *task;
    int socket;
    int pidfd;
    struct collection collection;
    pid_t checkpointer;
    uint64_t next_checkpoint_ns;
};

// A copy of the collector can read every ledger to its end without disturbing the original.
static void checkpoint_if_due(struct watch *watch)
{
    uint64_t now = clock_monotonic_ns();
    if (now < watch->next_checkpoint_ns || !watch->task->job->output)
        return;
    if (watch->checkpointer > 0 && waitpid(watch->checkpointer, NULL, WNOHANG) == 0)
        return;
    watch->next_checkpoint_ns = now + watch->task->checkpoint_interval_ns;
    watch->checkpointer = fork();
    if (watch->checkpointer != 0)
        return;
    close(watch->socket);
    collection_finish_copy(&watch->collection);
    _exit(delivery_checkpoint(&watch->collection) ? EXIT_OWN_FAILURE : 0);
}

static void cancel_checkpoint(const struct watch *watch)
{
    if (watch->checkpointer > 0) {
        kill(watch->checkpointer, SIGTERM);
        waitpid(watch->checkpointer, NULL, 0);
    }
}

static void collect_until_launcher_calls(struct watch *watch)
{
    struct pollfd launcher = {.fd = watch->socket, .events = POLLIN};
    for (uint64_t next_round_ns = watch->task->job->start_ns + FIRST_ROUND_NS;;) {
        uint64_t now = clock_monotonic_ns();
        uint64_t wait_ns = next_round_ns > now ? next_round_ns - now : 0;
        struct timespec wait = {(time_t)(wait_ns / NS_PER_SECOND), (long)(wait_ns % NS_PER_SECOND)};
        if (ppoll(&launcher, 1, &wait, NULL) > 0)
            return;
        if (clock_monotonic_ns() >= next_round_ns) {
            wait_ns = collection_advance(&watch->collection);
            checkpoint_if_due(watch);
            next_round_ns = clock_monotonic_ns() + wait_ns;
        }
    }
}

// Only SIGKILL ends the launcher early, and in a bare run it would have ended the program.
static struct outcome kill_program(int pidfd)
{
    if (syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0) != 0 && errno != ESRCH)
        return (struct outcome){0};
    poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, -1);
    return (struct outcome){.end_ns = clock_monotonic_ns(), .wait_status = SIGKILL};
}

static int start_error_of(const struct watch *watch)
{
    array_for_each (image, &watch->collection.images) {
        if (image->facts.end == LEDGER_END_START_FAILED)
            return image->facts.end_code;
    }
    return program_start_error(watch->task->program);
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

static void deliver(struct watch *watch, struct profile_writer *writer, struct reply *reply)
{
    const struct collector_task *task = watch->task;
    char *path = NULL;
    struct error *error = delivery_complete(&watch->collection, writer, task->output, &path);
    if (!error)
        delivery_remove_checkpoint(task->job);
    fill_reply(reply, error, path);
}

static void conclude(struct watch *watch, struct profile_writer *writer)
{
    const struct collector_task *task = watch->task;
    struct outcome *outcome = &task->job->outcome;
    bool launcher_waits = recv(watch->socket, outcome, sizeof *outcome, 0) == sizeof *outcome;
    if (!launcher_waits)
        *outcome = kill_program(watch->pidfd);
    error_destroy(journal_add_job(task->folder, task->job));
    cancel_checkpoint(watch);
    collection_finish(&watch->collection);

    struct reply reply = {.start_error = start_error_of(watch)};
    if (!reply.start_error)
        deliver(watch, writer, &reply);
    bool launcher_reads_folder = launcher_waits && !output_is_file(task->output);
    if (!reply.failed && !launcher_reads_folder)
        job_folder_remove(task->folder);
    send_reply(watch->socket, &reply);
}

static _Noreturn void serve(const struct collector_task *task, int socket)
{
    struct job *job = task->job;
    struct watch watch = {.task = task, .socket = socket};
    setsid();
    watch.pidfd = (int)syscall(SYS_pidfd_open, job->pid, 0);
    job->started_unix = time(NULL);
    job->start_ns = clock_monotonic_ns() - program_head_start_ns(task->program);
    // A full folder must not keep the program from running; only a recovery needs the journal.
    error_destroy(journal_add_job(task->folder, job));
    program_release(task->program);

    prctl(PR_SET_NAME, "fathom-collect");
    close(task->witness->socket);
    descriptors_release_inherited(0);
    run_context_gather(&job->context);
    error_destroy(journal_add_job(task->folder, job));
    collection_init(&watch.collection, job, task->folder, task->counters);
    struct profile_writer *writer = delivery_prepare(task->folder);
    watch.next_checkpoint_ns = job->start_ns + task->checkpoint_interval_ns;
    collect_until_launcher_calls(&watch);
    conclude(&watch, writer);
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
