// Programs that change their own limits, identity or surroundings.
#include "scenario.h"

#include <sched.h>
#include <sys/personality.h>
#include <sys/resource.h>

static void limit(int resource, rlim_t value)
{
    REQUIRE(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static void *work_once(void *unused)
{
    work(1);
    return unused;
}

// What makes a translator ask for more: new code, a thread, a child and a program.
static void carry_on(void)
{
    printf("%.3f\n", strtod("1.5e3", NULL));
    pthread_join(start_thread(work_once, NULL), NULL);
    pid_t child = fork();
    if (child == 0)
        execl("/bin/echo", "echo", "child", NULL);
    printf("%x\n", status_of(child));
}

SCENARIO(no_files_may_grow, 0)
{
    limit(RLIMIT_FSIZE, 0);
    carry_on();
}

SCENARIO(no_signals_may_queue, 0)
{
    limit(RLIMIT_SIGPENDING, 0);
    carry_on();
}

SCENARIO(address_space_runs_out, 0)
{
    static void *taken[1 << 16];
    size_t count = 0;
    limit(RLIMIT_AS, 1 << 30);
    for (size_t size = 1 << 20; size >= PAGE; size /= 2) {
        while ((taken[count] = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) !=
               MAP_FAILED)
            count++;
    }
    printf("%.3f\n", strtod("1.5e3", NULL));
    if (fork() == 0)
        _exit(3);
    int status;
    wait(&status);
    printf("%x\n", status);
}

SCENARIO(small_stack_for_the_next_program, 0)
{
    limit(RLIMIT_STACK, 64 << 10);
    carry_on();
}

SCENARIO(old_address_space_layout, 0)
{
    personality(ADDR_COMPAT_LAYOUT | ADDR_NO_RANDOMIZE);
    carry_on();
}

SCENARIO(memory_locked_from_now_on, 0)
{
    mlockall(MCL_FUTURE | MCL_ONFAULT);
    carry_on();
}

static void *sleep_forever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

// glibc tells the other threads by a signal of its own.
SCENARIO(user_changes_under_threads, 0)
{
    start_thread(sleep_forever, NULL);
    for (int i = 0; i < 200; i++)
        REQUIRE(setegid(getegid()) == 0);
    printf("%d\n", setuid(65534));
    carry_on();
}

// It is refused to a process with several threads.
SCENARIO(namespaces_of_its_own, 0)
{
    int result = unshare(CLONE_NEWUSER | CLONE_NEWPID);
    printf("%d\n", result);
    pid_t child = fork();
    if (child == 0) {
        carry_on();
        _exit(getpid() == 1);
    }
    printf("%x\n", status_of(child));
}

SCENARIO(root_without_proc, 0)
{
    printf("%d\n", chroot("."));
    uint8_t *code = map_pages(1, PROT_READ | PROT_WRITE);
    *code = 0xc3;
    mprotect(code, PAGE, PROT_READ | PROT_EXEC);
    ((void (*)(void))code)();
    pthread_join(start_thread(work_once, NULL), NULL);
    if (fork() == 0)
        _exit(3);
    int status;
    wait(&status);
    printf("%x\n", status);
}
