#include "launch/parallel/ancestry.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/proc.h"

pid_t ancestry_parent(pid_t pid)
{
    struct proc_stat stat;
    return proc_read_stat(pid, pid, &stat) ? (pid_t)stat.fields[STAT_PARENT] : 0;
}

// A container has a host name of its own, but its machine's boot id.
char *ancestry_name(pid_t pid)
{
    char boot[64];
    CLEANUP_CLOSE int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    proc_read(fd, boot, sizeof boot);
    return text_format("%d@%.*s", pid, (int)strcspn(boot, "\n"), boot);
}

bool ancestry_includes(const char *name)
{
    pid_t ancestor = name ? (pid_t)strtol(name, NULL, 10) : 0;
    CLEANUP_FREE char *here = ancestor ? ancestry_name(ancestor) : NULL;
    pid_t pid = here && strcmp(here, name) == 0 ? getppid() : 0;
    while (pid && pid != ancestor)
        pid = ancestry_parent(pid);
    return pid;
}
