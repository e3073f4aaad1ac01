// The kernel restarts a call with its time left only if no handler has run. After one of ours, we
// make the call again with a shorter timeout. Some calls need nothing: select, ppoll and pselect6
// store the time left in their argument, and the waits of pthreads have absolute deadlines.
#include "exact/kernel/timeouts.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/socket.h>

#include "base/macros.h"
#include "base/old_systems.h"
#include "base/raw_syscall.h"

enum {
    NS_PER_US = 1000,
    NS_PER_MS = 1000000,
    NS_PER_SECOND = 1000000000,
};

static struct {
    uint64_t ticks;
    uint64_t ns;
} origin;

// Here and below, the two clocks are read in the order that makes a delay between them err towards
// a later time. A call may end late, but never early.
void timeouts_start_clock(void)
{
    origin.ticks = arch_ticks();
    origin.ns = raw_clock_ns(CLOCK_MONOTONIC);
}

uint64_t timeouts_time_of(uint64_t ticks)
{
    enum {
        FRACTION_BITS = 24,
        MOST_SLEW = 1024 // NTP changes the clock's rate by less than one part in this many
    };
    uint64_t since = arch_ticks();
    since -= MIN_OF(since, ticks);
    uint64_t all_ns = raw_clock_ns(CLOCK_MONOTONIC) - origin.ns;
    uint64_t all_ticks = arch_ticks() - origin.ticks;
    for (; all_ns >> (64 - FRACTION_BITS); all_ns /= 2)
        all_ticks /= 2;
    uint64_t ns_per_tick = (all_ns << FRACTION_BITS) / (all_ticks + 1);
    uint64_t since_ns = (uint64_t)((unsigned __int128)since * ns_per_tick >> FRACTION_BITS);
    uint64_t now = raw_clock_ns(CLOCK_MONOTONIC);
    return now - MIN_OF(now, since_ns - since_ns / MOST_SLEW);
}

// A plan while it is made.
struct draft {
    struct resumed_call *resumed;
    uint64_t address;
    uint64_t elapsed_ns;
    timeouts_reader *read;
};

static bool shorten_milliseconds(const struct draft *draft, uint64_t *argument)
{
    int milliseconds = (int)*argument;
    if (milliseconds <= 0)
        return false;
    *argument = (uint64_t)milliseconds - MIN_OF(draft->elapsed_ns / NS_PER_MS, milliseconds + 0UL);
    return true;
}

// Returns the address that the time left will have.
static uint64_t set_left(const struct draft *draft, struct timespec timeout)
{
    timeout.tv_sec -= (time_t)(draft->elapsed_ns / NS_PER_SECOND);
    timeout.tv_nsec -= (long)(draft->elapsed_ns % NS_PER_SECOND);
    if (timeout.tv_nsec < 0) {
        timeout.tv_nsec += NS_PER_SECOND;
        timeout.tv_sec--;
    }
    draft->resumed->left = timeout.tv_sec < 0 ? (struct timespec){0} : timeout;
    return draft->address + offsetof(struct resumed_call, left);
}

static bool shorten_timespec(const struct draft *draft, uint64_t *argument)
{
    struct timespec timeout;
    if (!*argument || !draft->read(&timeout, *argument, sizeof timeout))
        return false;
    *argument = set_left(draft, timeout);
    return true;
}

// `times` are the arguments for the time asked for and for the time left, which the kernel stores.
static bool shorten_sleep(const struct draft *draft, clockid_t clock, uint64_t times[2])
{
    if (times[1]) {
        bool differ = times[0] != times[1];
        times[0] = times[1];
        return differ;
    }
    bool counts_cpu_time = clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID;
    return !counts_cpu_time && shorten_timespec(draft, &times[0]);
}

static bool shorten_uring_wait(const struct draft *draft, uint64_t *arguments)
{
    enum {
        EXTENDED_ARGUMENT = 1 << 3,
        ABSOLUTE_TIME = 1 << 5,
        REGISTERED_ARGUMENT = 1 << 6,
    };
    struct uring_wait *wait = &draft->resumed->uring;
    if ((arguments[3] & (EXTENDED_ARGUMENT | ABSOLUTE_TIME | REGISTERED_ARGUMENT)) !=
            EXTENDED_ARGUMENT ||
        !draft->read(wait, arguments[4], sizeof *wait))
        return false;
    arguments[4] = draft->address + offsetof(struct resumed_call, uring);
    return shorten_timespec(draft, &wait->timeout);
}

// The timeout belongs to the socket, which others may be using, so we leave it and wait with ppoll.
static bool await_socket(const struct draft *draft, short events, int error)
{
    struct resumed_call *resumed = draft->resumed;
    int fd = (int)resumed->call.arguments[0];
    struct timeval timeout = {0};
    socklen_t size = sizeof timeout;
    raw_syscall(SYS_getsockopt, fd, SOL_SOCKET, events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO,
                &timeout, &size);
    if (!timeout.tv_sec && !timeout.tv_usec)
        return false;
    resumed->on_timeout = -error;
    resumed->socket = (struct pollfd){.fd = fd, .events = events};
    resumed->call = (struct syscall){
        SYS_ppoll,
        {draft->address + offsetof(struct resumed_call, socket), 1,
         set_left(draft, (struct timespec){timeout.tv_sec, timeout.tv_usec * NS_PER_US})}};
    return true;
}

bool timeouts_plan(struct resumed_call *resumed, uint64_t address, const struct syscall *original,
                   uint64_t began_ns, timeouts_reader *read)
{
    uint64_t now = raw_clock_ns(CLOCK_MONOTONIC);
    const struct draft draft = {resumed, address, now - MIN_OF(now, began_ns), read};
    *resumed = (struct resumed_call){.call = *original};
    uint64_t *arguments = resumed->call.arguments;
    switch (original->number) {
    case SYS_poll:
        return shorten_milliseconds(&draft, &arguments[2]);
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return shorten_milliseconds(&draft, &arguments[3]);
    case SYS_nanosleep:
        return shorten_sleep(&draft, CLOCK_MONOTONIC, &arguments[0]);
    case SYS_clock_nanosleep:
        return !(arguments[1] & TIMER_ABSTIME) &&
               shorten_sleep(&draft, (clockid_t)arguments[0], &arguments[2]);
    case SYS_futex:
        return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
               shorten_timespec(&draft, &arguments[3]);
    case SYS_rt_sigtimedwait:
        return shorten_timespec(&draft, &arguments[2]);
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return shorten_timespec(&draft, &arguments[3]);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return shorten_timespec(&draft, &arguments[4]);
    case SYS_io_uring_enter:
        return shorten_uring_wait(&draft, arguments);
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
        return await_socket(&draft, POLLIN, EAGAIN);
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
        return await_socket(&draft, POLLOUT, EAGAIN);
    case SYS_connect:
        return await_socket(&draft, POLLOUT, EINPROGRESS);
    default:
        return false;
    }
}

long timeouts_resume(const struct syscall *original, uint64_t began_ns, timeouts_reader *read,
                     long (*make)(long number, const uint64_t arguments[6]))
{
    struct resumed_call resumed;
    if (timeouts_plan(&resumed, (uint64_t)&resumed, original, began_ns, read)) {
        long result = make(resumed.call.number, resumed.call.arguments);
        if (!resumed.on_timeout || result < 0)
            return result;
        if (result == 0)
            return resumed.on_timeout;
    }
    return make(original->number, original->arguments);
}
