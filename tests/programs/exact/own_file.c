// What a program finds of its own file. Each scenario runs as ./program, which it may destroy, in
// a folder of its own.
#include "scenario.h"

#include <limits.h>
#include <spawn.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

static char *const SELF[] = {"other name", "greet", NULL};

static void show(const char *what, long result)
{
    printf("%s: %s\n", what, result < 0 ? strerror(errno) : "done");
}

static int copy_to(int to, const char *from)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    REQUIRE(to >= 0 && source >= 0 && sendfile(to, source, NULL, INT_MAX) > 0);
    close(source);
    return to;
}

// The copy stays open for writing.
static int copy(const char *from, const char *to)
{
    return copy_to(open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755), from);
}

static void try_writing(const char *path)
{
    show("write", open(path, O_WRONLY));
    show("update", open(path, O_RDWR | O_APPEND));
    show("open to truncate", open(path, O_RDONLY | O_TRUNC));
    show("creat", creat(path, 0755));
    show("truncate", truncate(path, 0));
}

static void exec_in_child(int folder, const char *path, int flags)
{
    pid_t child = fork();
    if (!child) {
        show("exec", syscall(SYS_execveat, folder, path, SELF, environ, flags));
        _exit(1);
    }
    printf("status %d\n", status_of(child));
}

// By every name, the link leads to the same file.
static void visit_all_names(void)
{
    char by_pid[64], by_task[64], relative[64], target[PATH_MAX];
    sprintf(by_pid, "/proc/%d/exe", getpid());
    sprintf(by_task, "/proc/%d/task/%d/exe", getpid(), gettid());
    sprintf(relative, "%d/exe", getpid());
    unlink("link");
    REQUIRE(symlink("/proc/self/exe", "link") == 0);
    int proc = open("/proc", O_PATH | O_CLOEXEC), self = open("/proc/self", O_PATH | O_CLOEXEC);
    const struct {
        int folder;
        const char *path;
    } names[] = {
        {AT_FDCWD, "/proc/self/exe"},
        {AT_FDCWD, "/proc/thread-self/exe"},
        {AT_FDCWD, by_pid},
        {AT_FDCWD, by_task},
        {AT_FDCWD, "//proc/./self/fd/../exe"},
        {AT_FDCWD, "/proc/self/root/proc/self/exe"},
        {AT_FDCWD, "link"},
        {proc, relative},
        {self, "exe"},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct stat named, opened;
        ssize_t length = readlinkat(names[i].folder, names[i].path, target, sizeof target);
        REQUIRE(length > 0 && fstatat(names[i].folder, names[i].path, &named, 0) == 0);
        REQUIRE(fstat(openat(names[i].folder, names[i].path, O_CLOEXEC), &opened) == 0);
        REQUIRE(named.st_ino == opened.st_ino);
        printf("%.*s has %ld bytes\n", (int)length, target, (long)named.st_size);
        exec_in_child(names[i].folder, names[i].path, 0);
    }
    exec_in_child(open("/proc/self/exe", O_PATH | O_CLOEXEC), "", AT_EMPTY_PATH);
}

SCENARIO(greet, 0)
{
    char target[PATH_MAX] = "";
    REQUIRE(readlink("/proc/self/exe", target, sizeof target - 1) > 0);
    printf("this is %s\n", target);
}

SCENARIO(names, 0)
{
    visit_all_names();
}

SCENARIO(unlinked, 0)
{
    REQUIRE(unlink("program") == 0);
    visit_all_names();
}

SCENARIO(replaced, 0)
{
    REQUIRE(system("install /bin/echo program") == 0);
    visit_all_names();
}

SCENARIO(renamed, 0)
{
    REQUIRE(rename("program", "moved") == 0);
    close(copy("/bin/echo", "program"));
    visit_all_names();
    try_writing("moved");
}

SCENARIO(from_memory, 0)
{
    int fd = copy_to(memfd_create("image", MFD_CLOEXEC), "program");
    fexecve(fd, (char *[]){"image", "names", NULL}, environ);
    REQUIRE(false);
}

SCENARIO(from_descriptor, 0)
{
    int fd = open("program", O_RDONLY | O_CLOEXEC);
    REQUIRE(unlink("program") == 0);
    fexecve(fd, (char *[]){"image", "names", NULL}, environ);
    REQUIRE(false);
}

SCENARIO(seen_by_others, 0)
{
    REQUIRE(system("readlink /proc/$PPID/exe; cmp /proc/$PPID/exe program") == 0);
}

SCENARIO(written, 0)
{
    REQUIRE(link("program", "second") == 0);
    try_writing("program");
    try_writing("second");
    try_writing("/proc/self/exe");
    printf("status %d\n", system("cp /bin/echo program; : >program"));
}

SCENARIO(stand_by, 0)
{
    char byte;
    puts("ready");
    REQUIRE(read(STDIN_FILENO, &byte, 1) == 0);
    work(1000);
    puts("finished");
}

static void write_while_running(const char *path, const char *file)
{
    int in[2], out[2];
    char text[16];
    REQUIRE(pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0);
    pid_t child = fork();
    if (!child) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        execl(path, path, "stand_by", NULL);
        _exit(BROKEN);
    }
    close(out[1]);
    REQUIRE(read(out[0], text, sizeof text) > 0);
    try_writing(file);
    close(in[1]);
    printf("status %d\n", status_of(child));
    show("write afterwards", open(file, O_WRONLY | O_CLOEXEC));
}

static int write_script(const char *name, const char *text)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0755);
    REQUIRE(write(fd, text, strlen(text)) > 0);
    return fd;
}

SCENARIO(later_program_written, 0)
{
    close(copy("program", "later"));
    write_while_running("./later", "later");
}

SCENARIO(written_as_soon_as_it_has_started, 0)
{
    close(copy("program", "later"));
    for (int i = 0; i < 6; i++) {
        pid_t child;
        char link[64], target[PATH_MAX] = "";
        REQUIRE(posix_spawn(&child, "later", NULL, NULL, (char *[]){"later", "rest", NULL},
                            environ) == 0);
        // Natively too, the parent goes on a little before the link changes.
        sprintf(link, "/proc/%d/exe", child);
        while (i % 2 && readlink(link, target, sizeof target - 1) > 0 && strstr(target, "/program"))
            memset(target, 0, sizeof target);
        puts(target);
        show("write", open("later", O_WRONLY));
        kill(child, SIGKILL);
        status_of(child);
    }
}

SCENARIO(rest, 0)
{
    pause();
}

SCENARIO(interpreter_written, 0)
{
    close(copy("program", "interpreter"));
    close(write_script("script", "#!./interpreter stand_by\n"));
    write_while_running("./script", "interpreter");
}

SCENARIO(free_after_exec, 0)
{
    execlp("cp", "cp", "/bin/echo", "program", NULL);
}

SCENARIO(exec_of_open_files, 0)
{
    int program = copy("program", "later"), script = write_script("script", "#!./later greet\n");
    exec_in_child(AT_FDCWD, "later", 0);
    exec_in_child(program, "", AT_EMPTY_PATH);
    pid_t child;
    printf("spawn: %s\n", strerror(posix_spawn(&child, "./later", NULL, NULL, SELF, environ)));
    close(script);
    exec_in_child(AT_FDCWD, "script", 0);
    close(program);
    exec_in_child(AT_FDCWD, "script", 0);
    REQUIRE(open("script", O_WRONLY) >= 0);
    exec_in_child(AT_FDCWD, "script", 0);
}

SCENARIO(show_inheritance, 0)
{
    sigset_t blocked, pending;
    siginfo_t info = {0};
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    printf("blocked %lx, pending %lx\n", blocked.__val[0], pending.__val[0]);
    printf("next descriptor %d\n", dup(0));
    for (int i = 0; i < 2; i++)
        show("wait", waitid(P_ALL, 0, &info, WEXITED | __WALL));
    show("wait", waitid(P_ALL, 0, &info, WEXITED | WNOHANG | __WALL));
}

static void exec_with_child_signal_blocked(bool has_ended_child)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    pid_t child = has_ended_child ? fork() : -1;
    if (!child)
        _exit(0);
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    execl("program", "program", "show_inheritance", NULL);
}

// Whatever helps fathom to start leaves no child, signal or descriptor behind.
SCENARIO(no_stray_children, 0)
{
    exec_with_child_signal_blocked(false);
}

SCENARIO(own_child_is_kept, 0)
{
    exec_with_child_signal_blocked(true);
}
