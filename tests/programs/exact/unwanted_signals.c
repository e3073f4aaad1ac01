// Signals of faults that are sent to a program which blocks or ignores them.
#include "scenario.h"

static sigset_t block(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    return set;
}

static void *take(void *set)
{
    siginfo_t info;
    REQUIRE(sigtimedwait(set, &info, &(struct timespec){.tv_sec = 10}) == SIGBUS);
    REQUIRE(info.si_code == SI_USER && info.si_pid == getpid());
    REQUIRE(sigtimedwait(set, &info, &(struct timespec){0}) < 0 && errno == EAGAIN);
    return NULL;
}

SCENARIO(taken_by_the_same_thread, 0)
{
    sigset_t set = block(SIGBUS);
    kill(getpid(), SIGBUS);
    take(&set);
}

SCENARIO(taken_by_a_later_thread, 0)
{
    sigset_t set = block(SIGBUS);
    kill(getpid(), SIGBUS);
    pthread_join(start_thread(take, &set), NULL);
}

SCENARIO(taken_by_a_waiting_thread, 0)
{
    sigset_t set = block(SIGBUS);
    pthread_t thread = start_thread(take, &set);
    usleep(100000);
    kill(getpid(), SIGBUS);
    pthread_join(thread, NULL);
}

static volatile pid_t handled_in;

static void note_thread(int number, siginfo_t *info, void *context)
{
    handled_in = gettid();
}

static void *await_handler(void *unused)
{
    while (!handled_in)
        usleep(1000);
    REQUIRE(handled_in == gettid());
    return unused;
}

SCENARIO(handled_by_a_thread_that_does_not_block_it, 0)
{
    handle(SIGSEGV, note_thread, 0);
    pthread_t thread = start_thread(await_handler, NULL);
    usleep(100000);
    block(SIGSEGV);
    kill(getpid(), SIGSEGV);
    pthread_join(thread, NULL);
}

SCENARIO(handled_once_it_is_unblocked, 0)
{
    handle(SIGSEGV, note_thread, 0);
    sigset_t set = block(SIGSEGV);
    kill(getpid(), SIGSEGV);
    REQUIRE(!handled_in && pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0 && handled_in);
}

SCENARIO(a_handler_still_interrupts, 0)
{
    pid_t parent = getpid();
    signal(SIGBUS, SIG_IGN);
    handle(SIGUSR1, note_thread, SA_RESTART);
    pid_t child = fork();
    if (child == 0) {
        while (usleep(2000) == 0 && kill(parent, SIGBUS) == 0)
            kill(parent, SIGUSR1);
        _exit(0);
    }
    for (int i = 0; i < 20; i++) {
        handled_in = 0;
        REQUIRE(sleep(10) > 0 && handled_in);
    }
    kill(child, SIGKILL);
}
