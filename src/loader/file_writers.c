#include "loader/file_writers.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/statfs.h>

#include "base/raw_syscall.h"

// A read lease is refused while the file has a writer. Only its owner may ask, and network file
// systems refuse for other reasons too.
static bool lease_shows_writer(int fd)
{
    struct statfs system = {0};
    raw_syscall(SYS_fstatfs, fd, &system);
    if (system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC &&
        system.f_type != BTRFS_SUPER_MAGIC && system.f_type != TMPFS_MAGIC &&
        system.f_type != OVERLAYFS_SUPER_MAGIC)
        return false;
    // A writer that comes while we have the lease sends us a signal, and this one is ignored.
    raw_syscall(SYS_fcntl, fd, F_SETSIG, SIGURG);
    long result = raw_syscall(SYS_fcntl, fd, F_SETLEASE, F_RDLCK);
    if (result == 0)
        raw_syscall(SYS_fcntl, fd, F_SETLEASE, F_UNLCK);
    return result == -EAGAIN;
}

// An exec with an unreadable list of arguments cannot succeed.
static long try_exec_in_vain(int fd)
{
    return raw_syscall(SYS_execveat, fd, "", UINT64_MAX, NULL, AT_EMPTY_PATH);
}

// Most kernels open the file before they read the arguments, and so can be asked. Linux 5.9 to 6.7
// read them first, which shows in that they do not notice a bad descriptor.
bool file_has_writer(int fd)
{
    long result = try_exec_in_vain(fd);
    return result == -ETXTBSY || (try_exec_in_vain(-1) != -EBADF && lease_shows_writer(fd));
}
