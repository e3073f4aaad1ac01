#include "launch/parallel/address.h"

#include <errno.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/map.h"

static socklen_t fill_name(struct sockaddr_un *name, const char *address)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(name->sun_path + 1, sizeof name->sun_path - 1, "fathom-%u-%016jx",
                          geteuid(), (uintmax_t)map_key_of_text(address));
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static int give_up(int fd, int number)
{
    cleanup_close(&fd);
    errno = number;
    return -1;
}

static int check_peer(int fd)
{
    struct ucred peer;
    if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return give_up(fd, errno);
    return peer.uid == geteuid() ? fd : give_up(fd, EPERM);
}

int address_listen(const char *address)
{
    struct sockaddr_un name;
    socklen_t size = fill_name(&name, address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&name, size) != 0 || listen(fd, SOMAXCONN) != 0)
        return give_up(fd, errno);
    return fd;
}

int address_connect(const char *address)
{
    struct sockaddr_un name;
    socklen_t size = fill_name(&name, address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&name, size) != 0)
        return give_up(fd, errno);
    return check_peer(fd);
}

int address_accept(int listener)
{
    return check_peer(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
}
