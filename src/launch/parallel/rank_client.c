#include "launch/parallel/rank_client.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "launch/parallel/ancestry.h"
#include "launch/parallel/node.h"

enum {
    MOST_ATTEMPTS = 2000,
    PAUSE_US = 1000, // between another's binding and its listening
};

// Takes over `socket`. A collector that is just ending sends no welcome.
static bool is_welcomed(struct rank_client *rank_client, int socket)
{
    struct welcome *welcome = &rank_client->welcome;
    if (socket >= 0 && recv(socket, welcome, sizeof *welcome, 0) == sizeof *welcome) {
        rank_client->socket = socket;
        return true;
    }
    cleanup_close(&socket);
    return false;
}

// In a container with mounts of its own, a rank may hear the collector and not see its folder.
static bool can_join(struct rank_client *rank_client, const char *address)
{
    if (!is_welcomed(rank_client, address_connect(address)))
        return false;
    if (access(rank_client->welcome.folder, W_OK | X_OK) == 0)
        return true;
    close(rank_client->socket);
    errno = EPERM;
    return false;
}

static struct error *start_collector(struct rank_client *rank_client,
                                     const struct collector_task *task,
                                     const struct position *position, int listener)
{
    // Connected first, so that the collector never finds itself without a local rank.
    int socket = address_connect(task->job->address);
    struct error *error = socket < 0 ? error_from_errno(errno, "cannot reach the node's collector")
                                     : node_start(task, position, listener, socket);
    close(listener);
    if (error)
        cleanup_close(&socket);
    else if (!is_welcomed(rank_client, socket))
        error = error_create("the node's collector died as it started");
    return error;
}

// For a rank that cannot use the collector which its fellows share.
static void move_apart(struct job *job)
{
    CLEANUP_FREE char *shared = job->address;
    job->address = text_format("%s-%d-%ju", shared, getpid(), (uintmax_t)clock_monotonic_ns());
}

static struct error *join_or_start(struct rank_client *rank_client,
                                   const struct collector_task *task,
                                   const struct position *position)
{
    for (int attempt = 1;; attempt++) {
        if (can_join(rank_client, task->job->address))
            return NULL;
        if (errno == EPERM || attempt % MOST_ATTEMPTS == 0)
            move_apart(task->job);
        int listener = address_listen(task->job->address);
        if (listener >= 0)
            return start_collector(rank_client, task, position, listener);
        if (errno != EADDRINUSE)
            return error_from_errno(errno, "cannot make a socket for the node's collector");
        usleep(PAUSE_US);
    }
}

// A batch system kills the group of the job's script at once, and gives a step's group time to end.
// So ranks in a group of their own have their own collector, even beside the outer run.
struct error *rank_client_begin(struct rank_client *rank_client, const struct collector_task *task,
                                const struct position *position, const struct ticket *ticket)
{
    rank_client->is_in_totals = ancestry_includes(ticket->ancestor);
    CLEANUP_FREE char *place = ticket_place();
    bool is_beside = ticket->address && ticket->place && strcmp(ticket->place, place) == 0;
    CLEANUP_FREE char *cgroup = is_beside ? ticket_cgroup() : NULL;
    bool is_apart = cgroup && ticket->cgroup && strcmp(ticket->cgroup, cgroup) != 0 &&
                    !rank_client->is_in_totals;
    if (is_beside && !is_apart && can_join(rank_client, ticket->address))
        return NULL;
    task->job->shares_host = is_beside;
    struct error *error = join_or_start(rank_client, task, position);
    if (!error || !is_apart || !can_join(rank_client, ticket->address))
        return error;
    error_destroy(error);
    return NULL;
}

void rank_client_present(const struct rank_client *rank_client, const struct job *job,
                         struct program *program, const struct rank *rank)
{
    const struct hello hello = {
        .pid = program->process.pid,
        .rank = rank->number,
        .size = job->ranks,
        .is_in_totals = rank_client->is_in_totals,
        .start_ns = clock_monotonic_ns(),
    };
    char answer;
    if (send(rank_client->socket, &hello, sizeof hello, MSG_NOSIGNAL) > 0)
        recv(rank_client->socket, &answer, 1, 0);
    program_release(program, rank_client->welcome.collector_pid);
}

struct error *rank_client_end(const struct rank_client *rank_client, const struct outcome *outcome,
                              char **path)
{
    char farewell[2 * PATH_MAX] = "";
    CLEANUP_CLOSE int socket = rank_client->socket;
    send(socket, outcome, sizeof *outcome, MSG_NOSIGNAL);
    if (recv(socket, farewell, sizeof farewell - 1, 0) <= 0)
        return error_create("the node's collector died; the measurements are kept, and "
                            "`fathom recover -o FILE %s` writes them",
                            rank_client->welcome.folder);
    if (farewell[0] == FAREWELL_FAILURE)
        return error_create("%s", farewell + 1);
    *path = farewell[0] == FAREWELL_PROFILE ? text_copy(farewell + 1) : NULL;
    return NULL;
}
