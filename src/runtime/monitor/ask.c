#include "runtime/monitor/ask.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/report_request.h"
#include "runtime/monitor/monitor.h"
#include "runtime/monitor/own_collector.h"

static struct stat first_stderr;

__attribute__((constructor(101))) static void remember_stderr(void)
{
    raw_syscall(SYS_fstat, STDERR_FILENO, &first_stderr);
}

// A program that has closed descriptor 2 may have opened its own data under that number.
static bool is_still_stderr(void)
{
    struct stat now = {0};
    raw_syscall(SYS_fstat, STDERR_FILENO, &now);
    return now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino;
}

// A closed pipe or a limit on file size must not end the program.
static void tell(const char *text, size_t size)
{
    if (!size || !is_still_stderr())
        return;
    uint64_t fatal = 1U << (SIGPIPE - 1) | 1U << (SIGXFSZ - 1), mask = 0;
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &fatal, &mask, sizeof mask);
    long written = 0;
    for (size_t at = 0; at < size && (written >= 0 || written == -EINTR);) {
        written = raw_syscall(SYS_write, STDERR_FILENO, text + at, size - at);
        at += (size_t)MAX_OF(written, 0);
    }
    if (written == -EPIPE || written == -EFBIG)
        raw_syscall(SYS_rt_sigtimedwait, &fatal, NULL, &(struct timespec){0}, sizeof fatal);
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

void ask_complain(const char *problem, int error_number)
{
    char line[512];
    struct raw_text text = RAW_TEXT(line);
    raw_text_add(&text, "fathom: ");
    raw_text_add(&text, problem);
    raw_text_add(&text, ": ");
    // A translation would be read into the program's heap. The C locale is a constant of libc.
    raw_text_add(&text, strerror_l(error_number, newlocale(LC_ALL_MASK, "C", NULL)));
    raw_text_add(&text, "\n");
    tell(line, text.length);
}

int ask_connect(const char *folder, const char *name)
{
    struct sockaddr_un address = {0};
    long folder_fd = -1;
    if (!request_address(&address, folder, -1, name)) {
        folder_fd = raw_syscall(SYS_openat, AT_FDCWD, folder, O_PATH | O_CLOEXEC);
        if (!request_address(&address, folder, (int)folder_fd, name))
            return (int)folder_fd;
    }
    long socket = raw_syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    long result = socket < 0 ? socket : -EINTR;
    while (result == -EINTR)
        result = raw_syscall(SYS_connect, socket, &address, sizeof address);
    if (folder_fd >= 0)
        raw_syscall(SYS_close, folder_fd);
    if (result < 0 && socket >= 0)
        raw_syscall(SYS_close, socket);
    return (int)(result < 0 ? result : socket);
}

void ask_send(int socket, const void *bytes, size_t size)
{
    long sent = 0;
    for (size_t at = 0; at < size && (sent >= 0 || sent == -EINTR); at += (size_t)MAX_OF(sent, 0))
        sent = raw_syscall(SYS_sendto, socket, (const char *)bytes + at, size - at, MSG_NOSIGNAL);
}

long ask_receive(int socket, char *answer, size_t capacity)
{
    raw_syscall(SYS_shutdown, socket, SHUT_WR);
    char bytes[1024] = {0};
    long length = -1;
    for (long size; (size = raw_syscall(SYS_read, socket, bytes, sizeof bytes));) {
        if (size < 0 && size != -EINTR)
            break;
        long at = 0;
        if (length < 0) {
            while (at < size && bytes[at])
                at++;
            tell(bytes, (size_t)at);
            length += at++ < size;
        }
        for (; at < size && (size_t)length + 1 < capacity; at++)
            answer[length++] = bytes[at];
    }
    raw_syscall(SYS_close, socket);
    if (length >= 0 && capacity)
        answer[length] = '\0';
    return length;
}

long monitor_ask(const struct question *question, char *answer, size_t capacity)
{
    const struct monitor_facts *monitor = monitor_attach();
    if (!monitor)
        return -1;
    int socket = ask_connect(monitor->folder, REQUEST_SOCKET);
    if (socket < 0) {
        ask_complain("cannot reach the collector", -socket);
        return -1;
    }
    const struct request_head head = {monitor->identity.pid, question->needs_profile,
                                      own_collector_usage()};
    ask_send(socket, &head, sizeof head);
    for (const char *const *word = question->words; *word; word++)
        ask_send(socket, *word, strlen(*word) + 1);
    return ask_receive(socket, answer, capacity);
}
