#include "collect/containers/answers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/descriptor_path.h"
#include "base/macros.h"
#include "base/proc.h"
#include "ledger/writer.h"

enum {
    DONE = INT32_MIN // an outcome with no descriptor
};

// `outcome` is a descriptor, DONE, or minus an error number.
static void send_answer(int socket, int outcome, const char *path)
{
    int32_t error = outcome < 0 && outcome != DONE ? -outcome : 0;
    struct iovec parts[] = {{&error, sizeof error}, {(void *)path, strlen(path) + 1}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    union {
        struct cmsghdr head;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {.room = ""};
    if (outcome >= 0) {
        control.head.cmsg_len = CMSG_LEN(sizeof outcome);
        control.head.cmsg_level = SOL_SOCKET;
        control.head.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.head), &outcome, sizeof outcome);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void answer_done(int socket)
{
    send_answer(socket, DONE, "");
}

static int or_errno(int fd)
{
    return fd < 0 ? -errno : fd;
}

// It starts with the sender's own id, so no process can reach another's ledger.
static char *name_ledger(const struct channel_message *message, const char *suffix)
{
    const struct ledger_identity *identity = &message->request.identity;
    return text_format("%d-%" PRIu64 "-%u" CHANNEL_LEDGER_MARK "%s", message->sender.pid,
                       identity->start_ns, identity->generation, suffix);
}

static int handle_ledger(const struct channel_message *message, struct registry *registry,
                         int folder)
{
    const int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
    CLEANUP_FREE char *draft = name_ledger(message, ".draft");
    CLEANUP_FREE char *name = name_ledger(message, LEDGER_SUFFIX);
    switch (message->request.question) {
    case CHANNEL_DRAFT_LEDGER: {
        int fd = or_errno(openat(folder, draft, flags | O_CREAT | O_EXCL, 0600));
        fchmod(fd, 0600); // whatever the umask
        return fd;
    }
    case CHANNEL_PUBLISH_LEDGER:
        if (faccessat(folder, draft, F_OK, 0) != 0)
            return -errno;
        registry_admit(registry, name, message->sender, message->fds[CHANNEL_ROOT]);
        return renameat(folder, draft, folder, name) == 0 ? DONE : -errno;
    case CHANNEL_DISCARD_LEDGER:
        return unlinkat(folder, draft, 0) == 0 ? DONE : -errno;
    default:
        return or_errno(openat(folder, name, flags));
    }
}

// It is the ledger that native_leave_note would leave, but with the ids that hold outside.
static void leave_note(const struct channel_message *message, const char *folder)
{
    const struct channel_request *request = &message->request;
    const struct ledger_identity identity = {message->sender.pid, message->sender.parent_pid,
                                             request->identity.start_ns,
                                             request->identity.generation, false};
    struct ledger ledger;
    if (request->cause >= LEDGER_NOTE_KIND_COUNT ||
        ledger_create(&ledger, folder, &identity, LEDGER_MODE_NATIVE, (uint64_t)getpagesize()) != 0)
        return;
    ledger_add_program(&ledger, request->name);
    struct ledger_note *note =
        ledger_add_note(&ledger, (enum ledger_note_kind)request->cause, 0, request->name);
    if (note)
        note->pid = identity.pid;
    ledger_end(&ledger, LEDGER_END_EXEC, 0);
    ledger_unmap(&ledger);
}

static void name_file(const struct channel_message *message)
{
    char path[PATH_MAX];
    int outcome = descriptor_path(message->fds[CHANNEL_FILE], path) ? DONE : -errno;
    struct container *container =
        container_create(fcntl(message->fds[CHANNEL_ROOT], F_DUPFD_CLOEXEC, 0), 0);
    send_answer(message->fds[CHANNEL_ANSWER_SOCKET], outcome,
                container_inner_path(container, path));
    container_destroy(container);
}

static bool is_host_root(int root)
{
    struct stat theirs, ours;
    return fstat(root, &theirs) == 0 && stat("/", &ours) == 0 && theirs.st_dev == ours.st_dev &&
           theirs.st_ino == ours.st_ino;
}

static int carry_out(const struct channel_message *message, struct registry *registry,
                     struct own_files *files)
{
    switch (message->request.question) {
    case CHANNEL_DRAFT_LEDGER:
    case CHANNEL_PUBLISH_LEDGER:
    case CHANNEL_DISCARD_LEDGER:
    case CHANNEL_OPEN_LEDGER:
        return handle_ledger(message, registry, files->folder->fd);
    case CHANNEL_OPEN_FILE:
        return own_files_open(files, message->request.name);
    case CHANNEL_OPEN_AGENT:
        return own_files_open_agent(files, message->fds[CHANNEL_FILE]);
    case CHANNEL_OPEN_MAPS:
        return or_errno(proc_open(proc_live_thread(message->sender.pid), 0, "maps"));
    case CHANNEL_HAS_HOST_ROOT:
        return is_host_root(message->fds[CHANNEL_ROOT]) ? DONE : -EXDEV;
    case CHANNEL_EXIT:
        return DONE;
    default:
        return -EINVAL;
    }
}

void answer_request(const struct channel_message *message, struct registry *registry,
                    struct own_files *files)
{
    if (message->request.question == CHANNEL_NOTE) {
        leave_note(message, files->folder->path);
    } else if (message->request.question == CHANNEL_NAME_FILE) {
        name_file(message);
    } else {
        CLEANUP_CLOSE int outcome = carry_out(message, registry, files);
        send_answer(message->fds[CHANNEL_ANSWER_SOCKET], outcome, "");
    }
}
