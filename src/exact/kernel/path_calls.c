#include "exact/kernel/path_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "exact/kernel/memory_calls.h"
#include "exact/kernel/proc_files.h"
#include "exact/program_memory.h"

static int32_t newest_child;

void path_calls_note_child(int32_t pid)
{
    newest_child = process.kernel_has_program ? pid : 0;
}

// The kernel wakes the parent of a vfork just before the child leaves its memory.
static bool is_starting(int32_t child)
{
    char link[32];
    struct raw_text text = RAW_TEXT(link);
    raw_text_add(&text, "/proc/");
    raw_text_add_number(&text, (uint64_t)child);
    raw_text_add(&text, "/exe");
    struct stat running = {0}, translator = {0};
    // A filter might kill the process for so unusual a call.
    if (raw_syscall(SYS_prctl, PR_GET_SECCOMP) == 0 &&
        raw_syscall(SYS_kcmp, process.identity.pid, child, KCMP_VM) == 0)
        return true;
    if (raw_syscall(SYS_newfstatat, AT_FDCWD, link, &running, 0) != 0) {
        __atomic_compare_exchange_n(&newest_child, &child, 0, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
        return false;
    }
    raw_syscall(SYS_newfstatat, AT_FDCWD, process.translator_path, &translator, 0);
    return running.st_dev == translator.st_dev && running.st_ino == translator.st_ino;
}

// A parent learns of its child's exec a moment before the new translator has made the program the
// executable. It must not see the translator there, or find the program's file writable.
static void await_newest_child(void)
{
    enum {
        TRIES = 10000
    };
    for (int i = 0; newest_child && is_starting(newest_child); i++) {
        if (i == TRIES)
            newest_child = 0;
        raw_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 100000}, NULL);
    }
}

static bool writes(const struct syscall *call)
{
    const int flags = O_WRONLY | O_RDWR | O_TRUNC;
    return call->number == SYS_creat || call->number == SYS_truncate ||
           call->number == SYS_openat2 ||
           (call->number == SYS_open && (call->arguments[1] & flags)) ||
           (call->number == SYS_openat && (call->arguments[2] & flags));
}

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
    bool path_first = call->number == SYS_open || call->number == SYS_stat ||
                      call->number == SYS_readlink || call->number == SYS_creat ||
                      call->number == SYS_truncate;
    uint64_t *path = &call->arguments[path_first ? 0 : 1];
    char text[64];
    // Rust probes for statx with a null path, and a fault is slow.
    bool is_short = *path && program_read_text(text, *path, sizeof text);
    if (newest_child && (writes(call) || (is_short && strcmp(path_file_name(text), "exe") == 0)))
        await_newest_child();
    const char *entry = is_short ? proc_own_entry(text) : NULL;
    if (entry && strcmp(entry, "mem") == 0)
        memory_watch_writes();
    if (entry && strcmp(entry, "exe") == 0 && !process.kernel_has_program &&
        process.program_path[0] && proc_is_mounted()) {
        if (call->number == SYS_readlink || call->number == SYS_readlinkat)
            return read_own_link(path[1], (int)path[2]);
        if (follows_links(call))
            *path = (uint64_t)process.program_path;
    }
    return syscall_pass(thread, call);
}
