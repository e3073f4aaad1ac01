#include "exact/kernel/path_calls.h"

#include <errno.h>
#include <fcntl.h>

#include "base/raw_syscall.h"
#include "exact/kernel/memory_calls.h"
#include "exact/kernel/proc_files.h"
#include "exact/program_memory.h"

static long read_own_link(uint64_t buffer, int capacity)
{
    if (capacity <= 0)
        return -EINVAL;
    size_t length = MIN_OF(strlen(process.program_path), (size_t)capacity);
    return program_write(buffer, process.program_path, length) ? (long)length : -EFAULT;
}

static bool follows_links(const struct syscall *call)
{
    switch (call->number) {
    case SYS_open:
        return !(call->arguments[1] & O_NOFOLLOW);
    case SYS_openat:
        return !(call->arguments[2] & O_NOFOLLOW);
    case SYS_newfstatat:
        return !(call->arguments[3] & AT_SYMLINK_NOFOLLOW);
    case SYS_statx:
        return !(call->arguments[2] & AT_SYMLINK_NOFOLLOW);
    default:
        return true;
    }
}

long path_call(struct thread *thread, struct syscall *call)
{
    bool path_first =
        call->number == SYS_open || call->number == SYS_stat || call->number == SYS_readlink;
    uint64_t *path = &call->arguments[path_first ? 0 : 1];
    char text[64];
    // Rust probes for statx with a null path, and a fault is slow.
    const char *entry =
        *path && program_read_text(text, *path, sizeof text) ? proc_own_entry(text) : NULL;
    if (entry && strcmp(entry, "mem") == 0)
        memory_watch_writes();
    if (entry && strcmp(entry, "exe") == 0 && !process.kernel_has_program &&
        process.program_path[0]) {
        if (call->number == SYS_readlink || call->number == SYS_readlinkat)
            return read_own_link(path[1], (int)path[2]);
        if (follows_links(call))
            *path = (uint64_t)process.program_path;
    }
    return syscall_pass(thread, call);
}
