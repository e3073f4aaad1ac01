// A program with regions that watches its children, descriptors and end.
#include <errno.h>
#include <fathom.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static volatile sig_atomic_t children_ended;
static int ends_late;

static void note_child(int number)
{
    (void)number;
    children_ended++;
}

static void region(const char *label)
{
    fathom_begin(label);
    add_up(100);
    fathom_end(label);
}

__attribute__((destructor)) static void late(void)
{
    if (ends_late)
        region("late");
}

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void watchful(void)
{
    int ends[2];
    signal(SIGCHLD, note_child);
    if (pipe2(ends, O_NONBLOCK) != 0)
        exit(1);
    int before = open_descriptors();
    errno = EDOM;
    region("work");
    int kept_errno = errno == EDOM;
    int same_descriptors = open_descriptors() == before;
    close(ends[1]);
    int pipe_ended = read(ends[0], &(char){0}, 1) == 0;
    int no_child = wait(NULL) < 0 && errno == ECHILD;
    printf("%d %d %d %d %d\n", kept_errno, same_descriptors, pipe_ended, no_child, children_ended);
    ends_late = 1;
    exit(3);
}

static void adopting(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    watchful();
}

static void killed(void)
{
    region("work");
    raise(SIGKILL);
}

static void quick(void)
{
    region("work");
    _exit(4);
}

static void out_of_descriptors(void)
{
    region("work");
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
}

static void moves(void)
{
    region("work");
    if (chdir("/") != 0)
        exit(1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(watchful),
        SCENARIO(adopting),
        SCENARIO(killed),
        SCENARIO(quick),
        SCENARIO(moves),
        SCENARIO(out_of_descriptors),
        {0},
    };
    return run_scenario(scenarios, argv[argc - 1]);
}
