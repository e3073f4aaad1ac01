#include "runtime/agent/containers.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "ledger/channel.h"
#include "runtime/agent/agent.h"
#include "runtime/agent/patch.h"
#include "runtime/agent/threads.h"

static long mode_before_sandbox; // of seccomp

static int conclude(long result)
{
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}

// In a sandbox, even the call that recognises the channel might be forbidden.
static int close_unless_channel(int fd)
{
    pthread_testcancel();
    return conclude(!agent.sandboxed && channel_is((uint64_t)fd) ? -EBADF
                                                                 : raw_syscall(SYS_close, fd));
}

static int close_around_channel(unsigned first, unsigned last, unsigned flags)
{
    return conclude(agent.sandboxed ? raw_syscall(SYS_close_range, first, last, flags)
                                    : channel_close_range(first, last, flags));
}

// The C library is patched only now, so that a process with no channel pays nothing. That is not
// safe while another thread may be in the same code, and only a process that records knows its
// threads.
static void guard_channel(void)
{
    static bool is_guarded;
    if (is_guarded || !agent_is_recording() || threads_count() > 1)
        return;
    is_guarded = true;
    patch_libc("close", (void (*)(void))close_unless_channel);
    if (!patch_libc("close_range", (void (*)(void))close_around_channel))
        dlerror(); // an older library lacks it, and the program must not find our error
}

void containers_adopt_channel(void)
{
    channel_adopt((int)agent.handoff.channel);
    agent.handoff.channel = 0;
    channel_set_inherited(false);
}

void containers_finish_start(void)
{
    if (!agent.handoff.checked_fd_plus_1)
        return;
    raw_syscall(SYS_close, agent.handoff.checked_fd_plus_1 - 1);
    agent.handoff.checked_fd_plus_1 = 0;
    guard_channel();
}

bool containers_is_cut_off(bool has_same_loader)
{
    return (channel_number || !has_same_loader) && !channel_find() &&
           raw_syscall(SYS_faccessat, AT_FDCWD, agent.handoff.folder, W_OK | X_OK) != 0;
}

void containers_prepare_sandbox(void)
{
    mode_before_sandbox = raw_syscall(SYS_prctl, PR_GET_SECCOMP);
}

// Starters give up privileges long before they install a filter, which may forbid sockets.
static void open_channel(void)
{
    if (agent.sandboxed && raw_syscall(SYS_prctl, PR_GET_SECCOMP) != mode_before_sandbox)
        return;
    if (agent.handoff.folder && channel_open(agent.handoff.folder))
        guard_channel();
}

INTERPOSED int unshare(int flags)
{
    if (flags & (CLONE_NEWNS | CLONE_NEWPID))
        open_channel();
    return NEXT_DEFINITION(unshare)(flags);
}

INTERPOSED int setns(int fd, int type)
{
    open_channel();
    return NEXT_DEFINITION(setns)(fd, type);
}

INTERPOSED int chroot(const char *path)
{
    open_channel();
    return NEXT_DEFINITION(chroot)(path);
}

// A starter may make its namespaces with a raw clone, and call pivot_root as a raw system call too.
// But it has to mount something between the two.
INTERPOSED int mount(const char *file, const char *dir, const char *type, unsigned long flag,
                     const void *data)
{
    open_channel();
    return NEXT_DEFINITION(mount)(file, dir, type, flag, data);
}
