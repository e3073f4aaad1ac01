#include "launch/process_handle.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/old_systems.h"
#include "base/proc.h"

enum {
    LOOK_EVERY_MS = 50
};

struct process_handle process_handle_open(pid_t pid)
{
    struct process_handle handle = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .pid = pid};
    // A container's filter may answer a call that it does not know with EPERM.
    if (handle.fd >= 0 || (errno != ENOSYS && errno != EPERM) || pid <= 0)
        return handle;
    struct proc_stat stat;
    handle.start_ticks = proc_read_stat(pid, pid, &stat) ? stat.fields[STAT_START_TIME] : 0;
    handle.is_timer = true;
    handle.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    const struct timespec period = {.tv_nsec = LOOK_EVERY_MS * 1000000L};
    timerfd_settime(handle.fd, 0, &(struct itimerspec){period, period}, NULL);
    return handle;
}

void process_handle_close(struct process_handle *handle)
{
    cleanup_close(&handle->fd);
    handle->fd = -1;
}

bool process_handle_has_ended(const struct process_handle *handle)
{
    if (!handle->is_timer)
        return poll(&(struct pollfd){.fd = handle->fd, .events = POLLIN}, 1, 0) > 0;
    uint64_t expirations;
    (void)!read(handle->fd, &expirations, sizeof expirations);
    struct proc_stat stat;
    if (!handle->start_ticks || !proc_read_stat(handle->pid, handle->pid, &stat))
        return kill(handle->pid, 0) != 0 && errno == ESRCH;
    // A main thread that has ended before the others is a zombie too.
    return stat.fields[STAT_START_TIME] != handle->start_ticks ||
           (stat.state == 'Z' && stat.fields[STAT_THREADS] <= 1);
}

bool process_handle_kill(const struct process_handle *handle, int most_ms)
{
    if (process_handle_has_ended(handle))
        return true;
    long result = handle->is_timer ? kill(handle->pid, SIGKILL)
                                   : syscall(SYS_pidfd_send_signal, handle->fd, SIGKILL, NULL, 0);
    if (result != 0)
        return errno == ESRCH;
    for (int waited_ms = 0;
         (most_ms < 0 || waited_ms < most_ms) && !process_handle_has_ended(handle);
         waited_ms += LOOK_EVERY_MS)
        poll(&(struct pollfd){.fd = handle->fd, .events = POLLIN}, 1, LOOK_EVERY_MS);
    return true;
}
