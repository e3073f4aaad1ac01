#include "collect/parallel/ancestry.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "collect/sampling/proc.h"

pid_t ancestry_parent(pid_t pid)
{
    char line[256];
    CLEANUP_CLOSE int fd = proc_open(pid, pid, "stat");
    const char *name_end = proc_read(fd, line, sizeof line) ? strrchr(line, ')') : NULL;
    return name_end ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;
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
