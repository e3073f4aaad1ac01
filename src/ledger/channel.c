// The channel has a high number, so that the program's descriptors get the numbers that they would
// in a bare run. The program may still close it unseen, and open something else under its number.
// So the socket carries a mark, which is checked before each use.
#include "ledger/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include "base/hash.h"
#include "base/macros.h"
#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "base/report_request.h"
#include "base/text.h"

enum {
    // The mark is the socket's F_SETSIG, which is never sent, and which glibc keeps programs from
    // using. Reading it takes only fcntl, which a filter that forbids sockets still allows.
    MARK = 32,
    CHANNEL_NUMBERS = 16,  // the channel has one of this many, from `channel_number` downwards
    HIGHEST_NUMBER = 1023, // a higher one would make every fork copy a larger table
    PATIENCE_SECONDS = 30, // with a collector that has been stopped
    NAME_BITS = 16,
};

int channel_number;
static long seccomp_mode;

static bool is_marked(int fd)
{
    return raw_syscall(SYS_fcntl, fd, F_GETSIG) == MARK;
}

static void prepare(long socket)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    raw_syscall(SYS_fcntl, socket, F_SETSIG, MARK);
    raw_syscall(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    raw_syscall(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

// It is searched for, since the child of a vfork shares this memory but not the descriptors.
int channel_find(void)
{
    for (int fd = channel_number; fd > MAX_OF(channel_number - CHANNEL_NUMBERS, 0); fd--) {
        if (is_marked(fd))
            return fd;
    }
    return 0;
}

bool channel_is(uint64_t argument)
{
    uint32_t fd = (uint32_t)argument;
    return fd && (uint32_t)channel_number - fd < CHANNEL_NUMBERS && (uint32_t)channel_find() == fd;
}

long channel_close_range(uint32_t first, uint32_t last, uint32_t flags)
{
    uint32_t channel = (uint32_t)channel_find();
    if (!channel || channel < first || channel > last)
        return raw_syscall(SYS_close_range, first, last, flags);
    // An empty range still tells whether the kernel has the call, and knows the flags.
    long result = first < channel ? raw_syscall(SYS_close_range, first, channel - 1, flags)
                                  : raw_syscall(SYS_close_range, UINT32_MAX, UINT32_MAX, flags);
    if (result == 0 && channel < last)
        result = raw_syscall(SYS_close_range, channel + 1, last, flags);
    return result;
}

// Gives the number of a copy at or a little below `highest`, or 0.
static int copy_below(long socket, int highest)
{
    for (int fd = highest; fd > MAX_OF(highest - CHANNEL_NUMBERS, 2); fd--) {
        long copy = raw_syscall(SYS_fcntl, socket, F_DUPFD_CLOEXEC, fd);
        if (copy == fd)
            return fd;
        if (copy >= 0)
            raw_syscall(SYS_close, copy);
    }
    return 0;
}

static bool connect_to_collector(long socket, const char *folder)
{
    struct sockaddr_un address = {0};
    long folder_fd = raw_syscall(SYS_openat, AT_FDCWD, folder, O_PATH | O_CLOEXEC);
    long result = folder_fd < 0 ? folder_fd : -EINTR;
    request_address(&address, folder, (int)folder_fd, CHANNEL_SOCKET);
    while (result == -EINTR)
        result = raw_syscall(SYS_connect, socket, &address, sizeof address);
    raw_syscall(SYS_close, folder_fd);
    return result == 0;
}

bool channel_open(const char *folder)
{
    if (channel_find())
        return true;
    long socket = raw_syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (socket < 0)
        return false;
    prepare(socket);
    struct rlimit limit = {0};
    raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    int fd = connect_to_collector(socket, folder)
                 ? copy_below(socket, (int)MIN_OF(limit.rlim_cur - 1, HIGHEST_NUMBER))
                 : 0;
    raw_syscall(SYS_close, socket);
    channel_adopt(fd);
    return fd != 0;
}

void channel_adopt(int fd)
{
    if (!fd)
        return;
    channel_number = fd;
    seccomp_mode = raw_syscall(SYS_prctl, PR_GET_SECCOMP);
}

int channel_set_inherited(bool is_inherited)
{
    int fd = channel_find();
    if (fd)
        raw_syscall(SYS_fcntl, fd, F_SETFD, is_inherited ? 0 : FD_CLOEXEC);
    return fd;
}

void channel_move(void)
{
    int fd = channel_find();
    if (fd && copy_below(fd, channel_number))
        raw_syscall(SYS_close, fd);
}

bool channel_is_filtered(void)
{
    return raw_syscall(SYS_prctl, PR_GET_SECCOMP) != seccomp_mode;
}

union descriptors {
    struct cmsghdr head;
    char room[CMSG_SPACE(CHANNEL_MOST_DESCRIPTORS * sizeof(int))];
};

static long send_request(int channel, const struct channel_request *request, int answer_socket,
                         int file)
{
    long root = raw_syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
    if (root < 0)
        return root;
    const int fds[CHANNEL_MOST_DESCRIPTORS] = {answer_socket, (int)root, file};
    size_t size = sizeof fds - (file < 0 ? sizeof file : 0);
    union descriptors control = {.room = ""};
    control.head.cmsg_len = CMSG_LEN(size);
    control.head.cmsg_level = SOL_SOCKET;
    control.head.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.head), fds, size);
    const struct msghdr message = {
        .msg_iov = &(struct iovec){(void *)request, sizeof *request},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = CMSG_SPACE(size),
    };
    long result = -EINTR;
    while (result == -EINTR)
        result = raw_syscall(SYS_sendmsg, channel, &message, MSG_NOSIGNAL);
    raw_syscall(SYS_close, root);
    return result;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel fills it
static long receive_answer(int socket, char *path)
{
    int32_t error = 0;
    int fd = 0;
    union descriptors control = {.room = ""};
    struct iovec parts[] = {{&error, sizeof error}, {path, path ? PATH_MAX : 0}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = COUNT_OF(parts),
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    long size = -EINTR;
    while (size == -EINTR)
        size = raw_syscall(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC);
    if (size < (long)sizeof error)
        return size < 0 ? size : -EPIPE;
    if (message.msg_flags & MSG_CTRUNC)
        return -EMFILE;
    if (control.head.cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(&control.head), sizeof fd);
    return error ? -error : fd;
}

static long exchange(const struct channel_request *request, int file, char *path)
{
    int channel = channel_find(), sockets[2] = {-1, -1};
    long result =
        channel ? raw_syscall(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets)
                : -ENOTCONN;
    if (result < 0)
        return result;
    prepare(sockets[0]);
    result = send_request(channel, request, sockets[1], file);
    raw_syscall(SYS_close, sockets[1]);
    if (result >= 0)
        result = receive_answer(sockets[0], path);
    if (result >= 0 && request->question == CHANNEL_DRAFT_LEDGER)
        raw_syscall(SYS_dup3, sockets[0], channel, O_CLOEXEC);
    raw_syscall(SYS_close, sockets[0]);
    return result;
}

long channel_ask(enum channel_question question, int file)
{
    return channel_number ? exchange(&(struct channel_request){.question = question}, file, NULL)
                          : -ENOTCONN;
}

long channel_ask_for_ledger(enum channel_question question, const struct ledger_identity *identity)
{
    if (!channel_number)
        return -ENOTCONN;
    return exchange(&(struct channel_request){.question = question, .identity = *identity}, -1,
                    NULL);
}

long channel_open_file(const char *path, int flags)
{
    if (channel_number) {
        struct channel_request request = {.question = CHANNEL_OPEN_FILE};
        raw_text_add(&RAW_TEXT(request.name), path_file_name(path));
        long fd = exchange(&request, -1, NULL);
        if (fd >= 0 || fd == -ENOENT || path[0] != '/')
            return fd;
    }
    return raw_syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC);
}

bool channel_name_file(int fd, char path[PATH_MAX])
{
    return channel_number && fd >= 0 &&
           exchange(&(struct channel_request){.question = CHANNEL_NAME_FILE}, fd, path) == 0;
}

bool channel_send_note(const struct ledger_identity *identity, enum ledger_note_kind cause,
                       const char *program)
{
    int channel = channel_find();
    if (!channel)
        return false;
    struct channel_request request = {CHANNEL_NOTE, cause, *identity, ""};
    raw_text_add(&RAW_TEXT(request.name),
                 strlen(program) < sizeof request.name ? program : path_file_name(program));
    // Unlike a stream, this kind of socket raises no SIGPIPE if the collector has gone.
    return raw_syscall(SYS_write, channel, &request, sizeof request) > 0;
}

void channel_library_path(struct raw_text *path, long fd, const char *name)
{
    uint64_t hash = 0;
    while (*name)
        hash = hash_mix(hash, (unsigned char)*name++);
    raw_text_add(path, CHANNEL_LIBRARY_PREFIX);
    for (int bit = 1; bit <= NAME_BITS; bit++)
        raw_text_add(path, hash >> (64 - bit) & 1 ? "./" : "/");
    raw_text_add_number(path, (uint64_t)fd);
}

bool channel_restore_path(char *path)
{
    static const char prefix[] = "/memfd:" CHANNEL_COPY_PREFIX;
    if (!starts_with(path, prefix) || !path_is_deleted(path))
        return false;
    size_t length = strlen(path) - strlen(prefix) - strlen(" (deleted)");
    memmove(path, path + strlen(prefix), length);
    path[length] = '\0';
    return true;
}
