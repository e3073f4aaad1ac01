#include "launch/helper.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

struct error *helper_fork(struct helper *helper)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_from_errno(errno, "cannot start a process");
    helper->pid = fork();
    if (helper->pid < 0) {
        struct error *error = error_from_errno(errno, "cannot start a process");
        close(sockets[0]);
        close(sockets[1]);
        return error;
    }
    helper->socket = sockets[helper->pid == 0];
    close(sockets[helper->pid != 0]);
    return NULL;
}
