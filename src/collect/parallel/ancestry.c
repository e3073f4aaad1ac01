#include "collect/parallel/ancestry.h"

#include "base/cleanup.h"
#include "collect/sampling/proc.h"

pid_t ancestry_parent(pid_t pid)
{
    char line[256];
    CLEANUP_CLOSE int fd = proc_open(pid, pid, "stat");
    const char *name_end = proc_read(fd, line, sizeof line) ? strrchr(line, ')') : NULL;
    return name_end ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;
}

bool ancestry_includes(pid_t pid, pid_t ancestor)
{
    while (pid && pid != ancestor)
        pid = ancestry_parent(pid);
    return pid;
}
