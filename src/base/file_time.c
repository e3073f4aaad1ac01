#include "base/file_time.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"

enum {
    NS_PER_SECOND = 1000000000
};

// Opening a file makes NFS ask the server, as stat does not.
int64_t file_time_ns(const char *path)
{
    struct stat status;
    CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    int64_t ns = 0;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_mtime < INT64_MAX / NS_PER_SECOND &&
        status.st_mtime >= 0)
        ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
    return ns;
}

void file_time_set(const char *path, int64_t time_ns)
{
    const struct timespec time = {time_ns / NS_PER_SECOND, time_ns % NS_PER_SECOND};
    utimensat(AT_FDCWD, path, (const struct timespec[]){time, time}, 0);
}
