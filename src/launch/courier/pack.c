#include "launch/courier/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "launch/courier/format.h"

static struct error *append(int to, const char *from, struct stat *status)
{
    CLEANUP_CLOSE int fd = open(from, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, status) != 0)
        return error_from_errno(errno, "cannot read %s", from);
    for (off_t at = 0; at < status->st_size;) {
        ssize_t size = sendfile(to, fd, &at, (size_t)(status->st_size - at));
        if (size <= 0)
            return error_from_errno(size ? errno : EIO, "cannot copy %s", from);
    }
    return NULL;
}

struct error *courier_pack(const char *program, const char *path)
{
    struct courier_label label = {0};
    if (!realpath(program, label.original))
        return error_from_errno(errno, "cannot find %s", program);
    CLEANUP_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRWXU);
    if (fd < 0)
        return error_from_errno(errno, "cannot write %s", path);
    CLEANUP_FREE char *courier = install_path(COURIER_PATH);
    struct stat status = {0};
    TRY(append(fd, courier, &status));
    TRY(append(fd, program, &status));
    label.size = status.st_size;
    label.modified_seconds = status.st_mtim.tv_sec;
    label.modified_ns = status.st_mtim.tv_nsec;
    label.mode = status.st_mode & ACCESSPERMS;
    if (write(fd, &label, sizeof label) != sizeof label || fsync(fd) != 0)
        return error_from_errno(errno, "cannot write %s", path);
    return NULL;
}
