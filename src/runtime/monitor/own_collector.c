#include "runtime/monitor/own_collector.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/raw_syscall.h"
#include "base/report_request.h"
#include "base/usage.h"
#include "loader/native_exec.h"
#include "runtime/monitor/ask.h"
#include "runtime/monitor/unseen.h"

#define NOT_MEASURED "this program is not measured"

static char prefix[PATH_MAX]; // of the installation, with its last slash
static const char *chosen_tool;

static struct {
    long pid; // of the process that has started one
    void (*before_end)(int exit_status);
    struct rusage first_usage;
    struct own_collector collector;
    char answer[PATH_MAX + HANDOFF_CAPACITY];
} started;

// Now, since the library's path may be relative and the program may change its folder.
__attribute__((constructor(101))) static void find_prefix(void)
{
    int saved_errno = errno;
    Dl_info library;
    if (!prefix[0] && dladdr(prefix, &library) && realpath(library.dli_fname, prefix)) {
        *strrchr(prefix, '/') = '\0';
        (strrchr(prefix, '/') ?: prefix)[1] = '\0';
    }
    errno = saved_errno;
}

void own_collector_choose_tool(const char *tool)
{
    chosen_tool = chosen_tool ?: tool;
}

static bool is_turned_off(void)
{
    const char *value = getenv("FATHOM_DISABLE");
    // The caller of a set-uid program would choose the files that it writes.
    return (value && *value && strcmp(value, "0") != 0) || getuid() != geteuid() ||
           getgid() != getegid();
}

const char *own_collector_prefix(void)
{
    return is_turned_off() ? NULL : prefix;
}

// A preloaded library that uses ours would have the collector start a collector.
static void copy_environment(char **copy, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environ[i], NATIVE_PRELOAD_PREFIX, strlen(NATIVE_PRELOAD_PREFIX)) != 0)
            *copy++ = environ[i];
    }
}

// Returns the length of the answer, or minus the error number; 0 if all has been said.
static long run_collector(char **environment)
{
    static char program[PATH_MAX];
    struct raw_text path = RAW_TEXT(program);
    raw_text_add(&path, prefix);
    raw_text_add(&path, chosen_tool ? REQUEST_HELPER_PREFIX : "bin/");
    raw_text_add(&path, chosen_tool ?: "fathom");
    char pid[24];
    raw_text_add_number(&RAW_TEXT(pid), (uint64_t)raw_syscall(SYS_getpid));
    char *const argv[] = {program, OWN_COLLECTOR_OPTION, pid, NULL};

    int sockets[2] = {0};
    long result = raw_syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets);
    if (result < 0)
        return result;
    result = unseen_start(argv, environment, sockets[1]);
    raw_syscall(SYS_close, sockets[1]);
    long length = ask_receive(sockets[0], started.answer, sizeof started.answer);
    return length > 0 ? length : result;
}

static long obtain_answer(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    size_t size = (count + 1) * sizeof(char *);
    long room =
        raw_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw_failed(room))
        return room;
    copy_environment((char **)room, count);
    long result = run_collector((char **)room);
    raw_syscall(SYS_munmap, room, size);
    return result;
}

// Adds, or with a `sign` of -1 subtracts, the use of this process and its children.
static void add_usage(struct rusage *total, long sign)
{
    const int whose[] = {RUSAGE_SELF, RUSAGE_CHILDREN};
    for (size_t i = 0; i < 2; i++) {
        struct rusage usage = {0};
        raw_syscall(SYS_getrusage, whose[i], &usage);
        usage_add(total, &usage, sign);
    }
}

const struct own_collector *own_collector_start(void (*before_end)(int exit_status))
{
    if (is_turned_off())
        return NULL;
    find_prefix();
    long length = obtain_answer();
    if (length < 0)
        ask_complain(NOT_MEASURED ": cannot start its collector", (int)-length);
    char *translator = started.answer;
    if (length <= (long)strlen(translator) ||
        !handoff_read(&started.collector.handoff, translator + strlen(translator) + 1))
        return NULL;
    started.collector.translator = *translator ? translator : NULL;
    started.before_end = before_end;
    started.pid = raw_syscall(SYS_getpid);
    started.first_usage = (struct rusage){0};
    add_usage(&started.first_usage, -1);
    return &started.collector;
}

struct rusage own_collector_usage(void)
{
    bool is_ours = started.pid == raw_syscall(SYS_getpid);
    struct rusage usage = is_ours ? started.first_usage : (struct rusage){0};
    add_usage(&usage, 1);
    return usage;
}

static void await_profile(int exit_status, void *unused)
{
    (void)unused;
    if (started.pid != raw_syscall(SYS_getpid))
        return;
    if (started.before_end)
        started.before_end(exit_status);
    const struct request_end request = {.exit_status = exit_status & 0xff,
                                        .usage = own_collector_usage()};
    int socket = ask_connect(started.collector.handoff.folder, END_SOCKET);
    if (socket == -ECONNREFUSED)
        ask_complain("the collector has died, and `fathom recover` writes the profile", -socket);
    // In any other case it will see the process end, and write the profile then.
    if (socket >= 0) {
        ask_send(socket, &request, sizeof request);
        ask_receive(socket, NULL, 0);
    }
}

// A handler that is added while destructors run is called after the last of them.
__attribute__((destructor)) static void plan_end(void)
{
    on_exit(await_profile, NULL);
}
