// Programs that make threads and processes, run others, and look at themselves.
#include "scenario.h"

#include <link.h>
#include <sched.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/stat.h>

extern const ElfW(Ehdr) __ehdr_start;
extern char _start[], _end[];

static void print_file(const char *path)
{
    char text[4096];
    ssize_t size = read(open(path, O_RDONLY), text, sizeof text);
    REQUIRE(size >= 0);
    for (ssize_t i = 0; i < size; i++)
        putchar(text[i] ? text[i] : '|');
    putchar('\n');
}

static void write_file(const char *path, const char *text, mode_t mode)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    REQUIRE(write(fd, text, strlen(text)) == (ssize_t)strlen(text) && close(fd) == 0);
}

static void print_descriptors(void)
{
    for (int fd = 0; fd < 2048; fd++) {
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d\n", fd);
    }
}

// The program that the others exec.
SCENARIO(describe_self, 10)
{
    char path[4096] = "";
    print_descriptors();
    REQUIRE(readlink("/proc/self/exe", path, sizeof path - 1) > 0);
    printf("%s %s\n", path, (char *)getauxval(AT_EXECFN));
    for (char **word = arguments; *word; word++)
        printf("argument '%s'\n", *word);
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
    print_file("/proc/self/cmdline");
    // Kernels disagree on the name of a program that was started by descriptor.
    if (!strstr((char *)getauxval(AT_EXECFN), "/dev/fd/"))
        print_file("/proc/self/comm");
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("mask %lx, ignored", mask.__val[0]);
    for (int signal = 1; signal <= SIGRTMAX; signal++) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
            printf(" %d", signal);
    }
    work(10);
}

#define SELF ((char *[]){arguments[0], "describe_self", "", "two words", NULL})

SCENARIO(own_file_through_proc, 0)
{
    struct stat by_name, by_link, opened;
    char by_pid[64], target[4096] = "";
    sprintf(by_pid, "/proc/%d/exe", getpid());
    REQUIRE(readlinkat(AT_FDCWD, by_pid, target, sizeof target) > 0);
    puts(target);
    puts(realpath("/proc/self/exe", NULL));
    REQUIRE(readlink("/proc/self/exe", target, 3) == 3);
    REQUIRE(stat(arguments[0], &by_name) == 0 && stat("/proc/self/exe", &by_link) == 0);
    REQUIRE(fstat(open("/proc/self/exe", O_RDONLY), &opened) == 0);
    REQUIRE(opened.st_ino == by_name.st_ino);
    REQUIRE(by_link.st_ino == by_name.st_ino);
}

SCENARIO(auxiliary_vector, 0)
{
    REQUIRE(getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
    REQUIRE(getauxval(AT_ENTRY) == (uintptr_t)_start);
    printf("%lu %lx %lu %d %d\n", getauxval(AT_PHNUM), getauxval(AT_HWCAP2), getauxval(AT_SECURE),
           getauxval(AT_BASE) != 0, getauxval(AT_SYSINFO_EHDR) != 0);
}

SCENARIO(heap_grows_by_brk, 0)
{
    for (int i = 0; i < 64; i++) {
        char *more = sbrk(16 << 20);
        REQUIRE(more != (char *)-1 && *more == 0);
    }
}

// OpenSHMEM takes every writable mapping below _end for the program's data.
SCENARIO(nothing_writable_below_the_end, 1000)
{
    work(1000);
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096], protection[8];
    for (char *start, *end; fgets(line, sizeof line, maps);) {
        REQUIRE(sscanf(line, "%p-%p %7s", &start, &end, protection) == 3);
        if (protection[1] == 'w' && start < _end &&
            (start < (char *)&__ehdr_start || end > _end + PAGE))
            printf("%s", line);
    }
}

SCENARIO(forked_children_count_afresh, 1600)
{
    work(1000);
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child == 0) {
            pid_t grandchild = fork();
            work(100);
            _exit(grandchild ? WEXITSTATUS(status_of(grandchild)) + 1 : i);
        }
        printf("%x\n", status_of(child));
    }
}

static volatile bool done;

static void *keep_mapping_code(void *unused)
{
    while (!done) {
        uint8_t *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
        *code = 0xc3;
        ((void (*)(void))code)();
        munmap(code, PAGE);
    }
    return unused;
}

SCENARIO(fork_while_a_thread_is_being_translated, 30)
{
    pthread_t thread = start_thread(keep_mapping_code, NULL);
    for (int i = 0; i < 30; i++) {
        pid_t child = fork();
        if (child == 0) {
            work(1);
            _exit(0);
        }
        REQUIRE(status_of(child) == 0);
    }
    done = true;
    pthread_join(thread, NULL);
}

SCENARIO(vfork_shares_memory, 122)
{
    static volatile int shared;
    for (volatile int execs = 0; execs < 2; execs++) {
        pid_t child = vfork();
        if (child == 0) {
            shared++;
            work(6);
            signal(SIGUSR1, SIG_IGN);
            if (execs)
                execv(arguments[0], SELF);
            _exit(5);
        }
        int status = status_of(child);
        printf("%d %x %d\n", shared, status, signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    }
    work(100);
}

SCENARIO(spawning, 30)
{
    pid_t child;
    for (int i = 0; i < 3; i++) {
        REQUIRE(posix_spawn(&child, arguments[0], NULL, NULL, SELF, environ) == 0);
        REQUIRE(status_of(child) == 0);
    }
    REQUIRE(posix_spawn(&child, "/no/such/file", NULL, NULL, SELF, environ) == ENOENT);
    REQUIRE(system("exit 7") == 7 << 8);
    REQUIRE(fgetc(popen("echo y", "r")) == 'y');
    wait(NULL);
}

static int cloned(void *counter)
{
    work(9);
    return ++*(int *)counter;
}

SCENARIO(raw_clones, 27)
{
    int counter = 0;
    int flags[] = {SIGCHLD, CLONE_VM | SIGCHLD, CLONE_VM | CLONE_FILES | CLONE_SIGHAND | SIGCHLD};
    for (int i = 0; i < 3; i++) {
        uint8_t *stack = map_pages(16, PROT_READ | PROT_WRITE) + 16 * PAGE;
        int status = status_of(clone(cloned, stack, flags[i], &counter));
        printf("%x %d\n", status, counter);
    }
}

static void ignore(int signal, siginfo_t *info, void *context)
{
}

SCENARIO(exec_keeps_the_mask_and_what_is_ignored, 15)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
        sigaddset(&blocked, signal);
    sigaddset(&blocked, SIGPROF);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGINT, SIG_IGN);
    signal(SIGSEGV, SIG_IGN);
    signal(SIGRTMAX, SIG_IGN);
    handle(SIGTERM, ignore, 0);
    open("/dev/null", O_RDONLY | O_CLOEXEC);
    open("/dev/null", O_RDONLY);
    work(5);
    execv(arguments[0], SELF);
}

SCENARIO(exec_with_no_environment, 10)
{
    clearenv();
    syscall(SYS_execve, arguments[0], SELF, NULL);
}

SCENARIO(exec_of_own_link, 10)
{
    execve("/proc/self/exe", SELF, (char *[]){"ONLY=this", NULL});
}

SCENARIO(exec_by_descriptor, 10)
{
    fexecve(open(arguments[0], O_RDONLY | O_CLOEXEC), SELF, environ);
}

SCENARIO(exec_of_scripts, 10)
{
    char line[4096];
    sprintf(line, "#! %s  describe_self \n", arguments[0]);
    write_file("inner", line, 0700);
    write_file("outer", "#!./inner one argument\n", 0700);
    execl("./outer", "name", "last", NULL);
}

static void *exec_self(void *unused)
{
    work(5);
    execv(arguments[0], SELF);
    return unused;
}

SCENARIO(exec_from_a_thread, 15)
{
    pthread_join(start_thread(exec_self, NULL), NULL);
}

SCENARIO(failed_execs, 11)
{
    static char huge[200000];
    write_file("text", "no program\n", 0700);
    write_file("private", "#!/bin/sh\n", 0600);
    write_file("orphan", "#!/no/such/interpreter\n", 0700);
    write_file("circular", "#!./circular\n", 0700);
    write_file("stub", "\177ELF\2\1\1", 0700);
    const char *paths[] = {"missing", "text", "private", "orphan", "circular",
                           "stub",    ".",    "",        NULL};
    for (int i = 0; i < 9; i++) {
        syscall(SYS_execve, paths[i], SELF, environ);
        printf("%s: %s\n", paths[i] ? paths[i] : "null", strerror(errno));
        work(1);
    }
    memset(huge, 'x', sizeof huge - 1);
    REQUIRE(execl(arguments[0], huge, NULL) < 0 && errno == E2BIG);
    REQUIRE(syscall(SYS_execve, arguments[0], 8, environ) < 0 && errno == EFAULT);
    print_descriptors();
    work(2);
}

SCENARIO(bad_pointers_in_system_calls, 0)
{
    long calls[][5] = {
        {SYS_rt_sigaction, SIGUSR1, 8, 0, 8},
        {SYS_rt_sigaction, SIGUSR1, 0, 8, 8},
        {SYS_rt_sigaction, 65, 0, 0, 8},
        {SYS_rt_sigaction, SIGUSR1, 0, 0, 4},
        {SYS_rt_sigprocmask, 0, 8, 0, 8},
        {SYS_rt_sigprocmask, 0, 0, 8, 8},
        {SYS_rt_sigprocmask, 9, (long)"12345678", 0, 8},
        {SYS_sigaltstack, 8},
        {SYS_sigaltstack, 0, 8},
        {SYS_rt_sigsuspend, 8, 8},
        {SYS_readlink, 8, 8, 8},
        {SYS_openat, AT_FDCWD, 8},
        {SYS_clone3, 8, 88},
        {SYS_munmap, 1, 1},
        {SYS_mprotect, PAGE, PAGE, PROT_EXEC},
        {9999},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        long *call = calls[i];
        long result = syscall(call[0], call[1], call[2], call[3], call[4]);
        // Kernels and containers may lack clone3, and so may the translator.
        REQUIRE(result < 0);
        printf("%ld: %d\n", call[0], call[0] == SYS_clone3 ? 0 : errno);
    }
}

static void *work_once(void *unused)
{
    work(1);
    return unused;
}

SCENARIO(all_descriptors_closed, 1002)
{
    closefrom(0);
    work(1000);
    pthread_join(start_thread(work_once, NULL), NULL);
    if (fork() == 0) {
        work(1);
        _exit(open("/dev/null", O_RDONLY));
    }
    int status;
    wait(&status);
    _exit(open("/dev/null", O_RDONLY) + WEXITSTATUS(status) + 40);
}

SCENARIO(thousands_of_short_threads, 3000)
{
    for (int batch = 0; batch < 750; batch++) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            threads[i] = start_thread(work_once, NULL);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
}

static pthread_barrier_t barrier;

static void *work_and_stay(void *unused)
{
    work(1);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

SCENARIO(exit_with_many_threads_alive, 200)
{
    pthread_barrier_init(&barrier, NULL, 201);
    for (int i = 0; i < 200; i++)
        start_thread(work_and_stay, NULL);
    pthread_barrier_wait(&barrier);
    exit(4);
}

static void *outlive(void *first)
{
    pthread_join((pthread_t)first, NULL);
    uint8_t *code = map_pages(1, PROT_READ | PROT_WRITE);
    *code = 0xc3;
    mprotect(code, PAGE, PROT_READ | PROT_EXEC);
    ((void (*)(void))code)();
    work(8);
    puts("last");
    return NULL;
}

SCENARIO(first_thread_ends_first, 8)
{
    start_thread(outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

SCENARIO(pool_workers_are_terminated, 4000)
{
    int ready[2];
    REQUIRE(pipe(ready) == 0);
    for (int i = 0; i < 4; i++) {
        pid_t worker = fork();
        char byte = 0;
        if (worker == 0) {
            work(1000);
            REQUIRE(write(ready[1], &byte, 1) == 1);
            for (;;)
                i % 2 ? pause() : 0;
        }
        REQUIRE(read(ready[0], &byte, 1) == 1);
        kill(worker, i < 3 ? SIGTERM : SIGKILL);
        printf("%x\n", status_of(worker));
    }
}
