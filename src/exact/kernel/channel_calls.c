#include "exact/kernel/channel_calls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/sched.h>
#include <sys/statfs.h>

#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "exact/adapters.h"
#include "exact/kernel/syscalls.h"
#include "exact/program_memory.h"
#include "ledger/channel.h"

void channel_prepare_clone(uint64_t flags)
{
    if (flags & (CLONE_NEWNS | CLONE_NEWPID))
        channel_open(process.handoff.folder);
}

// A folder with that name is a process.
static bool names_channel(const struct dirent64 *entry)
{
    const char *name = entry->d_name;
    uint64_t number = raw_text_read_number(&name, 10);
    return entry->d_type != DT_DIR && !*name && channel_is(number);
}

// The kernel has just written these entries, so they can be touched directly.
static long drop_channel_entry(char *entries, long size)
{
    for (long at = 0; at < size;) {
        long length = ((const struct dirent64 *)(entries + at))->d_reclen;
        if (names_channel((const struct dirent64 *)(entries + at))) {
            memmove(entries + at, entries + at + length, (size_t)(size - at - length));
            return size - length;
        }
        at += length;
    }
    return size;
}

static long list_without_channel(struct thread *thread, const struct syscall *call)
{
    for (;;) {
        struct statfs folder = {0};
        long size = syscall_pass(thread, call);
        if (size <= 0 || raw_syscall(SYS_fstatfs, call->arguments[0], &folder) != 0 ||
            folder.f_type != PROC_SUPER_MAGIC)
            return size;
        // An empty answer would mean the end of the folder.
        if ((size = drop_channel_entry((char *)call->arguments[1], size)))
            return size;
    }
}

// The program's dynamic loader opens an adapter by channel_library_path, even without a /proc.
static bool open_library(uint64_t path_address, long *result)
{
    char path[64];
    if (!adapters_are_loading() || !program_read_text(path, path_address, sizeof path) ||
        !starts_with(path, CHANNEL_LIBRARY_PREFIX))
        return false;
    const char *number = path_file_name(path);
    *result = raw_syscall(SYS_fcntl, raw_text_read_number(&number, 10), F_DUPFD_CLOEXEC, 0);
    return true;
}

static bool guard_channel(struct thread *thread, const struct syscall *call, long *result)
{
    // This is how libfathom finds the channel, and its calls come here as the program's do.
    if (call->number == SYS_fcntl && (int)call->arguments[1] == F_GETSIG)
        return false;
    switch (call->number) {
    case SYS_dup2:
    case SYS_dup3:
        if (channel_is(call->arguments[1]))
            channel_move();
        // fall through
    case SYS_dup:
    case SYS_close:
    case SYS_fcntl:
    case SYS_fstat:
    case SYS_ioctl:
        *result = -EBADF;
        return channel_is(call->arguments[0]);
    case SYS_close_range:
        *result = channel_close_range((uint32_t)call->arguments[0], (uint32_t)call->arguments[1],
                                      (uint32_t)call->arguments[2]);
        return true;
    case SYS_getdents64:
        *result = list_without_channel(thread, call);
        return true;
    case SYS_open:
    case SYS_openat:
        return open_library(call->arguments[call->number == SYS_openat], result);
    default:
        return false;
    }
}

bool channel_call(struct thread *thread, const struct syscall *call, long *result)
{
    if (call->number == SYS_unshare)
        channel_prepare_clone(call->arguments[0]);
    if (call->number == SYS_setns || call->number == SYS_chroot || call->number == SYS_pivot_root)
        channel_open(process.handoff.folder);
    return channel_number && guard_channel(thread, call, result);
}
