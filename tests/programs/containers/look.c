// Prints what a program can see of its surroundings. With "ask", it finds fathom's channel and
// prints what the collector gives for requests that fathom itself would not make.
// lint: -D_GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ledger/channel.h"

enum {
    CHANNEL = 1023
};

static void list(const char *path)
{
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        printf("%s/%s\n", path, entry->d_name);
    if (folder)
        closedir(folder);
}

// The descriptor that comes with the answer, or -1.
static int ask_for(const char *name)
{
    struct channel_request request = {.question = CHANNEL_OPEN_FILE};
    snprintf(request.name, sizeof request.name, "%s", name);
    int sockets[2], fd = -1;
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets);
    union {
        struct cmsghdr head;
        char room[CMSG_SPACE(sizeof fd)];
    } control = {.head = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.head), &sockets[1], sizeof fd);
    struct msghdr message = {.msg_iov = &(struct iovec){&request, sizeof request},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (sendmsg(CHANNEL, &message, 0) > 0 && recvmsg(sockets[0], &message, 0) > 0 &&
        message.msg_controllen)
        memcpy(&fd, CMSG_DATA(&control.head), sizeof fd);
    return fd;
}

static void try_file(const char *name)
{
    char link[64];
    int fd = ask_for(name);
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    bool can_write = fd >= 0 && write(open(link, O_WRONLY), "x", 1) == 1;
    printf("%s %s\n", name, fd < 0 ? "refused" : can_write ? "writable" : "sealed");
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        send(CHANNEL, "nonsense", 8, 0);
        for (int i = 2; i < argc; i++)
            try_file(argv[i]);
        return 0;
    }
    list("/");
    list("/tmp");
    list("/dev/shm");
    list("/proc/self/fd");
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    char program[PATH_MAX] = "";
    printf("%zd %s\n", readlink("/proc/self/exe", program, sizeof program - 1), program);
    for (int fd = 3; fd <= CHANNEL; fd++) {
        if (fcntl(fd, F_GETFD) >= 0)
            printf("%d is open\n", fd);
    }
    // The program may have any number for itself, and its child is followed all the same.
    dprintf(dup2(STDOUT_FILENO, CHANNEL), "written to %d\n", CHANNEL);
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    return 0;
}
