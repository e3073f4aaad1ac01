// A child with no exit signal is hidden from wait, but exec gives it one. So that child starts a
// grandchild and ends, and the grandchild is adopted by init. Both borrow the program's memory, so
// a large program is not copied.
#include "runtime/monitor/unseen.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "base/raw_text.h"

enum {
    STACK_SIZE = 16 << 10
};

static struct {
    char *const *argv;
    char *const *environment;
    int socket;
    bool stays; // the child, because the program itself would adopt the grandchild
    _Alignas(16) char stacks[2][STACK_SIZE];
} launch;

static void close_from(unsigned first)
{
    struct rlimit limit = {0};
    if (raw_syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    for (rlim_t fd = first; fd < limit.rlim_cur; fd++)
        raw_syscall(SYS_close, fd);
}

static void say_failure(void)
{
    char line[1024];
    struct raw_text text = RAW_TEXT(line);
    raw_text_add(&text, "fathom: this program is not measured: cannot start ");
    raw_text_add(&text, launch.argv[0]);
    raw_text_add(&text, "\n");
    raw_syscall(SYS_write, STDERR_FILENO, line, text.length);
}

static int grandchild(void *unused)
{
    (void)unused;
    raw_syscall(SYS_setsid);
    raw_syscall(SYS_execve, launch.argv[0], launch.argv, launch.environment);
    say_failure();
    return 1;
}

static int child(void *unused)
{
    (void)unused;
    raw_syscall(SYS_fcntl, launch.socket, F_SETFD, 0);
    raw_syscall(SYS_dup3, launch.socket, STDOUT_FILENO, 0);
    raw_syscall(SYS_dup3, launch.socket, STDERR_FILENO, 0);
    raw_syscall(SYS_close, STDIN_FILENO);
    close_from(STDERR_FILENO + 1);
    int pid =
        clone(grandchild, launch.stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    if (pid < 0)
        say_failure();
    if (pid > 0 && launch.stays) {
        close_from(0);
        raw_syscall(SYS_wait4, pid, NULL, 0, NULL);
    }
    return 0;
}

static bool adopts_orphans(void)
{
    int is_subreaper = 0;
    raw_syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || raw_syscall(SYS_getpid) == 1;
}

int unseen_start(char *const *argv, char *const *environment, int socket)
{
    launch.argv = argv;
    launch.environment = environment;
    launch.socket = socket;
    launch.stays = adopts_orphans();
    int saved_errno = errno;
    int pid = clone(child, launch.stacks[0] + STACK_SIZE,
                    CLONE_VM | (launch.stays ? 0 : CLONE_VFORK), NULL);
    int result = pid < 0 ? -errno : 0;
    errno = saved_errno;
    if (pid > 0 && !launch.stays)
        raw_syscall(SYS_wait4, pid, NULL, __WCLONE, NULL);
    return result;
}
