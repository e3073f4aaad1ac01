#include "launch/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

void descriptors_fill_standard(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            return;
    }
}

void descriptors_adopt(const char *variable)
{
    long fd = strtol(getenv(variable) ?: "", NULL, 10);
    if (fd > STDERR_FILENO && fd <= INT_MAX)
        fcntl((int)fd, F_SETFD, FD_CLOEXEC);
}

void descriptors_release_inherited(unsigned kept)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (!(kept & 1U << fd))
            close(fd);
    }
    DIR *folder = opendir("/proc/self/fd");
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));) {
            // All of our own close at exec, and none that came through an exec can.
            int fd = (int)strtol(entry->d_name, NULL, 10);
            if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
                close(fd);
        }
        closedir(folder);
    }
    descriptors_fill_standard();
}
