#include "collect/containers/server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/report_request.h"
#include "collect/containers/answers.h"

enum {
    MOST_EVENTS = 64,
    LAST_TURNS = 4, // in which a new connection is accepted and its note is read
    STACK_SIZE = 512 << 10,
};

struct leaver {
    int socket;
    struct container *container;
};

struct server {
    int listener;
    struct registry *registry; // NULL until the first connection
    struct own_files files;
    int epoll;
    int stop;       // an event that ends the thread
    int leavers[2]; // a pipe of them, from the thread to the main one
    bool has_thread;
    pthread_t thread;
    ARRAY(int) channels;
    ARRAY(struct leaver) attended;
};

// The kernel then adds its sender's ids to each message.
static bool ask_for_senders(int socket)
{
    return setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0;
}

struct server *server_create(const struct job_folder *folder, translator_finder *find_translator)
{
    struct server *server = memory_zeroed(1, sizeof *server);
    *server = (struct server){
        .listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
        .files = {.folder = folder, .find_translator = find_translator},
        .epoll = -1,
        .stop = -1,
        .leavers = {-1, -1},
    };
    struct sockaddr_un address = {0};
    request_address(&address, folder->path, folder->fd, CHANNEL_SOCKET);
    if (!ask_for_senders(server->listener) ||
        bind(server->listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(server->listener, SOMAXCONN) != 0) {
        cleanup_close(&server->listener);
        server->listener = -1;
    }
    return server;
}

static bool watch_descriptor(const struct server *server, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return epoll_ctl(server->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

// A copy of the collector may have the socket too, so closing it would not be enough.
static void hang_up(int socket)
{
    shutdown(socket, SHUT_RDWR);
    close(socket);
}

// Takes `socket`.
static void add_channel(struct server *server, int socket)
{
    if (ask_for_senders(socket) && watch_descriptor(server, socket))
        *array_push(&server->channels) = socket;
    else if (socket >= 0)
        hang_up(socket);
}

static void drop_channel(struct server *server, int socket)
{
    epoll_ctl(server->epoll, EPOLL_CTL_DEL, socket, NULL);
    hang_up(socket);
    array_for_each (channel, &server->channels) {
        if (*channel == socket)
            *channel = server->channels.items[--server->channels.count];
    }
}

// Gives the size of what came. The caller closes the descriptors, whatever that is.
static ssize_t receive(int socket, struct channel_message *message)
{
    union {
        struct cmsghdr head;
        char room[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof message->fds)];
    } control;
    struct msghdr received = {
        .msg_iov = &(struct iovec){&message->request, sizeof message->request},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    *message = (struct channel_message){.fds = {-1, -1, -1}};
    ssize_t size = recvmsg(socket, &received, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    for (struct cmsghdr *part = size < 0 ? NULL : CMSG_FIRSTHDR(&received); part;
         part = CMSG_NXTHDR(&received, part)) {
        const int *numbers = (const int *)CMSG_DATA(part);
        size_t count = (part->cmsg_len - CMSG_LEN(0)) / sizeof *numbers;
        if (part->cmsg_type == SCM_CREDENTIALS)
            message->sender.pid = ((const struct ucred *)numbers)->pid;
        for (size_t i = 0; part->cmsg_type == SCM_RIGHTS && i < count; i++) {
            if (i < COUNT_OF(message->fds))
                message->fds[i] = numbers[i];
            else
                close(numbers[i]);
        }
    }
    message->request.name[sizeof message->request.name - 1] = '\0';
    return size;
}

// Returns whether the main thread will answer.
static bool pass_on_leaver(struct server *server, struct channel_message *message)
{
    struct leaver leaver = {message->fds[CHANNEL_ANSWER_SOCKET],
                            registry_container_led_by(server->registry, message->sender)};
    if (!leaver.container || write(server->leavers[1], &leaver, sizeof leaver) != sizeof leaver)
        return false;
    message->fds[CHANNEL_ANSWER_SOCKET] = -1;
    return true;
}

static void serve_request(struct server *server, struct channel_message *message)
{
    message->sender = registry_meet(server->registry, message->sender.pid);
    if (message->request.question == CHANNEL_EXIT && pass_on_leaver(server, message))
        return;
    // It must be ready for the sender's next request before that has its answer.
    if (message->request.question == CHANNEL_DRAFT_LEDGER)
        add_channel(server, fcntl(message->fds[CHANNEL_ANSWER_SOCKET], F_DUPFD_CLOEXEC, 0));
    answer_request(message, server->registry, &server->files);
}

static void serve_channel(struct server *server, int socket)
{
    struct channel_message message;
    ssize_t size = receive(socket, &message);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        drop_channel(server, socket);
    if (size == sizeof message.request && message.sender.pid > 0)
        serve_request(server, &message);
    for (size_t i = 0; i < COUNT_OF(message.fds); i++)
        cleanup_close(&message.fds[i]);
}

// Returns false once it has been told to stop.
static bool take_turn(struct server *server, int timeout_ms)
{
    struct epoll_event events[MOST_EVENTS];
    bool goes_on = true;
    for (int i = 0, count = epoll_wait(server->epoll, events, MOST_EVENTS, timeout_ms); i < count;
         i++) {
        int fd = events[i].data.fd;
        if (fd == server->stop)
            goes_on = false;
        else if (fd == server->listener)
            add_channel(server, accept4(fd, NULL, NULL, SOCK_CLOEXEC));
        else
            serve_channel(server, fd);
    }
    return goes_on;
}

static void *serve(void *server)
{
    while (take_turn(server, -1)) {
    }
    for (int i = 0; i < LAST_TURNS; i++)
        take_turn(server, 0);
    return NULL;
}

static bool start_thread(struct server *server)
{
    server->epoll = epoll_create1(EPOLL_CLOEXEC);
    server->stop = eventfd(0, EFD_CLOEXEC);
    if (pipe2(server->leavers, O_CLOEXEC | O_NONBLOCK) != 0 ||
        !watch_descriptor(server, server->stop) || !watch_descriptor(server, server->listener))
        return false;
    registry_prepare_for_threads();
    sigset_t all, usual;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    bool started = pthread_create(&server->thread, &attributes, serve, server) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

int server_descriptor(const struct server *server)
{
    return server->has_thread ? server->leavers[0] : server->listener;
}

void server_attend(struct server *server, struct registry *registry)
{
    for (struct leaver leaver;
         server->has_thread && read(server->leavers[0], &leaver, sizeof leaver) == sizeof leaver;)
        *array_push(&server->attended) = leaver;
    if (server->registry)
        return;
    server->registry = registry;
    server->has_thread = start_thread(server);
    if (server->has_thread)
        return;
    // Those who wait then go on as if there were no channel.
    hang_up(server->listener);
    server->listener = -1;
}

void server_dismiss(struct server *server, void (*keep_files)(void *, struct container *),
                    void *context)
{
    array_for_each (leaver, &server->attended) {
        if (keep_files)
            keep_files(context, leaver->container);
        answer_done(leaver->socket);
        cleanup_close(&leaver->socket);
    }
    server->attended.count = 0;
}

void server_destroy(struct server *server, struct registry *registry)
{
    // A note needs no answer, so its sender may have ended before it was seen to connect.
    if (!server->registry && poll(&(struct pollfd){server->listener, POLLIN, 0}, 1, 0) > 0)
        server_attend(server, registry);
    if (server->has_thread) {
        eventfd_write(server->stop, 1);
        pthread_join(server->thread, NULL);
        server_attend(server, registry);
        server_dismiss(server, NULL, NULL);
    }
    array_for_each (channel, &server->channels)
        hang_up(*channel);
    const int fds[] = {server->listener, server->epoll, server->stop, server->leavers[0],
                       server->leavers[1]};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        cleanup_close(&fds[i]);
    own_files_deinit(&server->files);
    array_deinit(&server->channels);
    array_deinit(&server->attended);
    free(server);
}
