#include "exact/simulation/setup.h"

#include <fcntl.h>

#include "base/raw_syscall.h"
#include "exact/process.h"

struct simulation_setup simulation;

void simulation_read_setup(void)
{
    static struct simulation_setup read;
    char path[PATH_MAX];
    struct raw_text text = RAW_TEXT(path);
    raw_text_add(&text, process.handoff.folder);
    raw_text_add(&text, "/" SIMULATION_SETUP_FILE);
    long fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (raw_syscall(SYS_read, fd, &read, sizeof read) == sizeof read)
        simulation = read;
    raw_syscall(SYS_close, fd);
}
