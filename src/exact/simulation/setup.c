#include "exact/simulation/setup.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/raw_syscall.h"
#include "exact/process.h"
#include "ledger/channel.h"
#include "loader/memory_limits.h"

struct simulation_setup simulation;

void simulation_read_setup(void)
{
    static struct simulation_setup read;
    char path[PATH_MAX];
    struct raw_text text = RAW_TEXT(path);
    raw_text_add(&text, process.handoff.folder);
    raw_text_add(&text, "/" SIMULATION_SETUP_FILE);
    long fd = channel_open_file(path, O_RDONLY);
    if (fd < 0)
        return;
    if (raw_syscall(SYS_read, fd, &read, sizeof read) == sizeof read)
        simulation = read;
    raw_syscall(SYS_close, fd);
}

// Under a limit, the program and the exact counts need the room more.
void *simulation_map(size_t size)
{
    enum {
        SHARE_OF_LIMIT = 32
    };
    static uint64_t mapped;
    if (mapped + size > memory_limits_bytes() / SHARE_OF_LIMIT)
        return NULL;
    long memory = process_map(size, MAP_NORESERVE);
    mapped += raw_failed(memory) ? 0 : size;
    return raw_failed(memory) ? NULL : (void *)memory;
}
