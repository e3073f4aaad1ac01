// Preloaded into fathom: SQLite's reads and writes of files whose paths hold $FAILING_NAME fail
// with the error number $FAILING_ERROR: at the offset $FAILING_OFFSET, or at any if that is -1.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *setting(const char *name)
{
    return getenv(name) ?: "";
}

static bool fails(int fd, off_t offset)
{
    char link[32], path[PATH_MAX] = "";
    off_t failing = strtol(setting("FAILING_OFFSET"), NULL, 10);
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, setting("FAILING_NAME")) ||
        (failing >= 0 && offset != failing))
        return false;
    errno = (int)strtol(setting("FAILING_ERROR"), NULL, 10);
    return true;
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    return fails(fd, offset) ? -1 : syscall(SYS_pread64, fd, buf, nbytes, offset);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return fails(fd, offset) ? -1 : syscall(SYS_pwrite64, fd, buf, n, offset);
}
