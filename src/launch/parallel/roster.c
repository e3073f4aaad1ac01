// Each rank's `fathom run` connects to the collector's socket and is told the job's folder. It
// answers with its program's pid and rank, is acknowledged once counters are attached, and later
// sends how the program ended. A connection that closes before that means that the rank was killed.
// Where the collector has no program of its own, the last rank to end is kept waiting until the
// profile is written, since the job's launcher would otherwise return before there is one.
#include "launch/parallel/roster.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "collect/journal.h"
#include "launch/parallel/address.h"
#include "launch/process_handle.h"

enum {
    // A short program may end on one rank before it has started on another.
    LATECOMER_SECONDS = 2,
    STRAGGLER_MS = 1000,
    MOST_EVENTS = 64,
};

struct seat {
    int socket;
    struct process_handle program;
    size_t local_rank_plus_1;
};

struct roster {
    struct collection *collection;
    struct job *job;
    int listener;
    int epoll;
    size_t expected;
    ARRAY(struct seat *) seats;
    int last_socket;
    int timer; // runs while latecomers are waited for; else -1
    bool is_out_of_patience;
    bool has_failure;
};

static void watch_descriptor(const struct roster *roster, int fd, void *owner)
{
    epoll_ctl(roster->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.ptr = owner}});
}

struct roster *roster_create(struct collection *collection, const struct collector_task *task,
                             int listener, int expected)
{
    struct roster *roster = memory_zeroed(1, sizeof *roster);
    *roster = (struct roster){
        .collection = collection,
        .job = collection->job,
        .listener = listener,
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .expected = (size_t)expected,
        .last_socket = -1,
        .timer = -1,
    };
    watch_descriptor(roster, listener, NULL);
    if (counter_session_has_events(task->counters))
        collection->rank_counters.model = task->counters;
    return roster;
}

int roster_descriptor(const struct roster *roster)
{
    return roster->epoll;
}

static void dismiss(int socket)
{
    if (socket >= 0)
        send(socket, "", 1, MSG_NOSIGNAL);
    cleanup_close(&socket);
}

// A copy of the collector may hold the descriptor too, so closing it is not enough.
static void drop_descriptor(const struct roster *roster, int *fd)
{
    epoll_ctl(roster->epoll, EPOLL_CTL_DEL, *fd, NULL);
    cleanup_close(fd);
    *fd = -1;
}

static void await_latecomers(struct roster *roster)
{
    if (roster->timer < 0) {
        roster->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
        watch_descriptor(roster, roster->timer, &roster->timer);
    }
    const struct itimerspec patience = {.it_value.tv_sec = LATECOMER_SECONDS};
    roster->is_out_of_patience = timerfd_settime(roster->timer, 0, &patience, NULL) != 0;
}

static void seat_newcomers(struct roster *roster)
{
    struct welcome welcome = {.collector_pid = getpid()};
    snprintf(welcome.folder, sizeof welcome.folder, "%s", roster->collection->folder->path);
    for (int socket; (socket = address_accept(roster->listener)) >= 0;) {
        struct seat *seat = *array_push(&roster->seats) = memory_zeroed(1, sizeof *seat);
        *seat = (struct seat){.socket = socket, .program.fd = -1};
        watch_descriptor(roster, socket, seat);
        send(socket, &welcome, sizeof welcome, MSG_NOSIGNAL);
    }
    // With no descriptor left, the other ranks would wait for ever. Turned away, they start a
    // collector of their own.
    if (errno == EMFILE || errno == ENFILE)
        drop_descriptor(roster, &roster->listener);
}

// The collector may have been started by a rank that is bound to one core.
static void share_cpus_with(struct job *job, pid_t pid)
{
    cpu_set_t own, other;
    if (sched_getaffinity(0, sizeof own, &own) != 0 ||
        sched_getaffinity(pid, sizeof other, &other) != 0)
        return;
    CPU_OR(&own, &own, &other);
    sched_setaffinity(0, sizeof own, &own);
    array_for_each (setting, &job->context.settings) {
        if (strcmp(setting->name, "allowed_cpus") == 0) {
            free(setting->value);
            setting->value = text_format("%d", CPU_COUNT(&own));
        }
    }
}

static void admit(struct roster *roster, struct seat *seat, const struct hello *hello)
{
    struct job *job = roster->job;
    struct local_rank *local_rank = array_push(&job->local_ranks);
    simulation_share(roster->collection->folder, job,
                     (unsigned)MAX_OF(job->local_ranks.count, roster->expected));
    *local_rank = (struct local_rank){
        .pid = hello->pid,
        .rank = hello->rank,
        .start_ns = hello->start_ns,
        .is_in_totals = hello->is_in_totals,
    };
    job->ranks = MAX_OF(job->ranks, hello->size);
    seat->local_rank_plus_1 = job->local_ranks.count;
    seat->program = process_handle_open(hello->pid);
    rank_counters_attach(&roster->collection->rank_counters, local_rank);
    share_cpus_with(job, hello->pid);
    send(seat->socket, "", 1, MSG_NOSIGNAL);
    dismiss(roster->last_socket);
    roster->last_socket = -1;
}

static void vacate(struct roster *roster, struct seat *seat)
{
    epoll_ctl(roster->epoll, EPOLL_CTL_DEL, seat->socket, NULL);
    process_handle_close(&seat->program);
    array_for_each (place, &roster->seats) {
        if (*place == seat)
            *place = roster->seats.items[--roster->seats.count];
    }
    // One local rank stays until the profile is written, so that the launcher waits too.
    dismiss(roster->last_socket);
    bool stays = !job_has_program(roster->job) && !roster->seats.count;
    roster->last_socket = stays ? seat->socket : -1;
    if (stays)
        await_latecomers(roster);
    else
        dismiss(seat->socket);
    free(seat);
}

// Only SIGKILL ends a local rank early, and in a bare run it would have ended the program.
static struct outcome kill_orphan(const struct process_handle *program)
{
    process_handle_kill(program, STRAGGLER_MS);
    return (struct outcome){.end_ns = clock_monotonic_ns(), .wait_status = SIGKILL};
}

static void hear(struct roster *roster, struct seat *seat)
{
    if (seat->local_rank_plus_1) {
        struct outcome *outcome =
            &roster->job->local_ranks.items[seat->local_rank_plus_1 - 1].outcome;
        if (recv(seat->socket, outcome, sizeof *outcome, 0) != sizeof *outcome)
            *outcome = kill_orphan(&seat->program);
        roster->has_failure |= outcome->wait_status != 0;
        vacate(roster, seat);
        return;
    }
    struct hello hello;
    if (recv(seat->socket, &hello, sizeof hello, 0) == sizeof hello)
        admit(roster, seat, &hello);
    else
        vacate(roster, seat);
}

static bool serve_within(struct roster *roster, int milliseconds)
{
    struct epoll_event events[MOST_EVENTS];
    int count = epoll_wait(roster->epoll, events, MOST_EVENTS, milliseconds);
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr == &roster->timer) {
            drop_descriptor(roster, &roster->timer);
            roster->is_out_of_patience = true;
        } else if (events[i].data.ptr) {
            hear(roster, events[i].data.ptr);
        } else {
            seat_newcomers(roster);
        }
    }
    return count > 0;
}

void roster_serve(struct roster *roster)
{
    bool has_news = false;
    while (serve_within(roster, 0))
        has_news = true;
    if (has_news)
        error_destroy(journal_add_job(roster->collection->folder, roster->job));
}

bool roster_is_over(const struct roster *roster)
{
    if (roster->seats.count)
        return false;
    return roster->job->local_ranks.count >= roster->expected || roster->has_failure ||
           roster->is_out_of_patience;
}

// A rank's own failure says more than the signals with which its launcher then ends the others.
static int blame(const struct outcome *outcome)
{
    int signal = WIFSIGNALED(outcome->wait_status) ? WTERMSIG(outcome->wait_status) : 0;
    return !outcome->wait_status ? 0 : signal == SIGKILL || signal == SIGTERM ? 1 : 2;
}

static struct outcome outcome_of_local_ranks(const struct job *job)
{
    struct outcome whole = {.end_ns = job->start_ns};
    array_for_each (local_rank, &job->local_ranks) {
        whole.end_ns = MAX_OF(whole.end_ns, local_rank->outcome.end_ns);
        if (blame(&local_rank->outcome) > blame(&whole))
            whole.wait_status = local_rank->outcome.wait_status;
    }
    return whole;
}

int roster_close(struct roster *roster)
{
    drop_descriptor(roster, &roster->listener);
    while (roster->seats.count && serve_within(roster, STRAGGLER_MS)) {
    }
    while (roster->seats.count)
        vacate(roster, roster->seats.items[0]);
    if (!job_has_program(roster->job))
        roster->job->outcome = outcome_of_local_ranks(roster->job);
    int socket = roster->last_socket;
    cleanup_close(&roster->timer);
    cleanup_close(&roster->epoll);
    array_deinit(&roster->seats);
    free(roster);
    return socket;
}
