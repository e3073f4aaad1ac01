#include "launch/sentinel.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/proc.h"
#include "launch/descriptors.h"

struct request {
    int signal; // to confirm, or 0
    pid_t watched;
};

enum {
    WATCH_INTERVAL_MS = 50,
    PATIENCE_MS = 100,
};

// `pkill fathom` must not reach the helper, or the launcher would take it for a signal to all.
static void change_name(void)
{
    // The manual tells users to expect a process of this name.
    static const char name[] = "witness";
    prctl(PR_SET_NAME, name);
    CLEANUP_FCLOSE FILE *file = fopen("/proc/self/cmdline", "re");
    size_t size = 0;
    while (file && getc(file) != EOF)
        size++;
    if (size >= sizeof name) {
        memset(program_invocation_name, 0, size);
        memcpy(program_invocation_name, name, sizeof name);
    }
}

static bool is_stopped(pid_t pid)
{
    struct proc_stat stat;
    return proc_read_stat(pid, 0, &stat) && (stat.state == 'T' || stat.state == 't');
}

static bool take_pending(int signal, pid_t launcher)
{
    sigset_t set;
    siginfo_t info;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return sigtimedwait(&set, &info, &(struct timespec){0}) == signal && info.si_pid != launcher;
}

static _Noreturn void serve(int socket, pid_t launcher)
{
    change_name();
    descriptors_release_inherited(0);
    struct pollfd request_ready = {.fd = socket, .events = POLLIN};
    for (struct request request = {0};;) {
        while (request.watched && poll(&request_ready, 1, WATCH_INTERVAL_MS) == 0) {
            if (!is_stopped(request.watched))
                kill(launcher, SIGCONT);
        }
        if (recv(socket, &request, sizeof request, 0) != sizeof request)
            _exit(0);
        if (request.signal) {
            bool pending = take_pending(request.signal, launcher);
            send(socket, &pending, sizeof pending, MSG_NOSIGNAL);
        }
    }
}

struct error *sentinel_start(struct helper *sentinel)
{
    pid_t launcher = getpid();
    TRY(helper_fork(sentinel));
    if (sentinel->pid == 0)
        serve(sentinel->socket, launcher);
    return NULL;
}

void sentinel_end(struct helper *sentinel)
{
    kill(sentinel->pid, SIGKILL);
    close(sentinel->socket);
    waitpid(sentinel->pid, NULL, 0);
}

static bool tell(const struct helper *sentinel, struct request request)
{
    return send(sentinel->socket, &request, sizeof request, MSG_NOSIGNAL) > 0;
}

// The kernel signals a group's newest member first, so the helper has its copy before we do.
bool sentinel_confirms(const struct helper *sentinel, int signal)
{
    if (!tell(sentinel, (struct request){.signal = signal}))
        return false;
    // SIGSTOP may have gone to the group, and SIGCONT to the launcher alone.
    struct pollfd answer_ready = {.fd = sentinel->socket, .events = POLLIN};
    while (poll(&answer_ready, 1, PATIENCE_MS) == 0)
        kill(sentinel->pid, SIGCONT);
    bool pending = false;
    return recv(sentinel->socket, &pending, sizeof pending, 0) > 0 && pending;
}

void sentinel_watch(const struct helper *sentinel, pid_t program)
{
    tell(sentinel, (struct request){.watched = program});
}
