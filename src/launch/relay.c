#include "launch/relay.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t set_of(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

static void take_default_action(int number)
{
    sigset_t set = set_of(number);
    (void)signal(number, SIG_DFL);
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static bool went_to_group(const struct helper *sentinel, int signal)
{
    if (!sentinel_confirms(sentinel, signal))
        return false;
    // Repeats merge while they are pending. The helper may have seen two as one, so we must too.
    sigset_t set = set_of(signal);
    while (signal < SIGRTMIN && signal != SIGCHLD &&
           sigtimedwait(&set, NULL, &(struct timespec){0}) == signal)
        sentinel_confirms(sentinel, signal);
    return true;
}

static void pass_on(const siginfo_t *info, pid_t program, const struct helper *sentinel)
{
    int signal = info->si_signo;
    bool from_process = info->si_code <= 0;
    if (from_process ? info->si_pid == sentinel->pid : signal == SIGCHLD)
        return;
    if (went_to_group(sentinel, signal)) {
        // In our place the program would lead this group, and could not have left it.
        if (getpgrp() == getpid() && getpgid(program) == program)
            killpg(program, signal);
        return;
    }
    // What the program sends here is meant for its parent.
    pid_t receiver = from_process && info->si_pid == program ? getppid() : program;
    if (receiver == 0) // the parent is outside this PID namespace
        return;
    if (info->si_code == SI_QUEUE)
        sigqueue(receiver, signal, info->si_value);
    else
        kill(receiver, signal);
}

// What the program sent to its parent just before it ended.
static void pass_on_last_words(pid_t program, const struct helper *sentinel)
{
    sigset_t all;
    sigfillset(&all);
    for (siginfo_t info; sigtimedwait(&all, &info, &(struct timespec){0}) > 0;) {
        if (info.si_code <= 0 && info.si_pid == program)
            pass_on(&info, program, sentinel);
    }
}

static bool is_pending(int signal)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signal);
}

static void stop_like(pid_t program, int signal, const struct helper *sentinel)
{
    // Stopping would discard a SIGCONT that has yet to be passed on.
    if (is_pending(SIGCONT))
        return;
    // Our own copy of a stop from the terminal merges with the one that we raise.
    sentinel_confirms(sentinel, signal);
    sentinel_watch(sentinel, program);
    take_default_action(signal);
    sentinel_watch(sentinel, 0);
}

int relay_until_end(pid_t program, const struct helper *sentinel, struct rusage *usage)
{
    sigset_t all;
    sigfillset(&all);
    for (;;) {
        int status;
        siginfo_t info;
        if (wait4(program, &status, WNOHANG | WUNTRACED, usage) == program) {
            if (!WIFSTOPPED(status)) {
                pass_on_last_words(program, sentinel);
                return status;
            }
            stop_like(program, WSTOPSIG(status), sentinel);
        } else if (sigwaitinfo(&all, &info) > 0) {
            pass_on(&info, program, sentinel);
        }
    }
}

void relay_end_like(int wait_status)
{
    if (WIFEXITED(wait_status))
        exit(WEXITSTATUS(wait_status));
    (void)fflush(NULL);
    // Our core file would replace the program's.
    prctl(PR_SET_DUMPABLE, 0);
    take_default_action(WTERMSIG(wait_status));
    // The first process of a container cannot signal itself.
    _exit(128 + WTERMSIG(wait_status));
}

void relay_take_over_signals(struct inheritance *inheritance)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inheritance->signal_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->on_child);
}
