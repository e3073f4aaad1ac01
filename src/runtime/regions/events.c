#include "runtime/regions/events.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/select.h>

#include "runtime/clock/ticks.h"

enum {
    NAP_NS = 50000,
    MOST_NAPS = 3,
};

static struct perf_event_mmap_page no_page;
// On Arm, a page claims it even where the system forbids it.
static bool user_space_may_read;

// The program's own descriptors get the numbers that they would have had.
static long move_out_of_the_way(long fd)
{
    struct rlimit limit = {0};
    raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    long moved =
        raw_syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, MIN_OF(limit.rlim_cur / 2, FD_SETSIZE));
    raw_syscall(SYS_close, fd);
    return moved;
}

void thread_event_open(struct thread_event *event)
{
    event->page = &no_page;
    event->fd = perf_page_open_event(event->attr);
    if (!raw_failed(event->fd))
        event->fd = move_out_of_the_way(event->fd);
    if (raw_failed(event->fd)) {
        *event->error = (uint64_t)-event->fd;
        return;
    }
    event->opened_cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    event->waiting.ticks = 0;
    raw_syscall(SYS_ioctl, event->fd, PERF_EVENT_IOC_ID, &event->id);
    event->page = perf_page_map(event->fd) ?: &no_page;
    if (event->page->index)
        __atomic_store_n(&user_space_may_read, true, __ATOMIC_RELAXED);
}

// The number may by now be one of the program's, which must not be read or closed.
static bool has_descriptor(const struct thread_event *event)
{
    uint64_t id = 0;
    return !raw_failed(event->fd) &&
           raw_syscall(SYS_ioctl, event->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == event->id;
}

void thread_event_close(struct thread_event *event)
{
    if (has_descriptor(event))
        raw_syscall(SYS_close, event->fd);
    if (event->page != &no_page)
        perf_page_unmap(event->page);
    event->fd = -EBADF;
    event->page = &no_page;
}

// The mapping has kept the event counting, and shows its count after each context switch.
static void replace(struct thread_event *event)
{
    perf_page *page = event->page;
    if (page == &no_page) {
        *event->error = EBADF;
        return;
    }
    uint32_t sequence = page->lock;
    for (int naps = 0; page->lock == sequence && naps < MOST_NAPS; naps++)
        raw_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    struct region_event_words last;
    if (!perf_page_read(page, &last.count, &last.missed_ns)) {
        // One that waits for a counter may show nothing new.
        uint64_t enabled_ns = page->lock == sequence
                                  ? raw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - event->opened_cpu_ns
                                  : page->time_enabled;
        last.count = (uint64_t)page->offset;
        last.missed_ns = enabled_ns - MIN_OF(enabled_ns, page->time_running);
    }
    event->base.count = MAX_OF(event->base.count + last.count, event->words->count);
    event->base.missed_ns = MAX_OF(event->base.missed_ns + last.missed_ns, event->words->missed_ns);
    *event->words = event->base;
    thread_event_close(event);
    thread_event_open(event);
}

static void ask_kernel(struct thread_event *event)
{
    struct {
        uint64_t count, enabled_ns, running_ns;
    } raw = {0};
    bool may_read = __atomic_load_n(&user_space_may_read, __ATOMIC_RELAXED), waits = false;
    if (may_read || event->is_readable) {
        event->waiting.sequence = event->page->lock;
        event->waiting.switches = event->switches ? event->switches->lock : 0;
        event->is_readable |= event->page->cap_user_rdpmc;
        waits = event->switches && event->is_readable && !event->page->index;
    }
    // A pinned event that has lost its counter reads as an empty file.
    if (raw_syscall(SYS_read, event->fd, &raw, sizeof raw) != sizeof raw) {
        *event->error = EBUSY;
        return;
    }
    event->waiting.ticks = waits ? ticks_now() : 0;
    event->waiting.missed_ns = raw.enabled_ns - raw.running_ns;
    thread_event_note(event, raw.count, event->waiting.missed_ns);
}

// Whether the event has had no counter since the kernel was last asked. It has then counted
// nothing, and missed all of that time.
static bool still_waits(const struct thread_event *event)
{
    return event->waiting.ticks && event->page->lock == event->waiting.sequence &&
           event->switches->lock == event->waiting.switches;
}

void thread_event_read_slowly(struct thread_event *event)
{
    if (*event->error)
        return;
    uint64_t now = event->waiting.ticks ? ticks_now() : 0;
    if (still_waits(event))
        thread_event_note(event, event->words->count - event->base.count,
                          event->waiting.missed_ns + ticks_to_ns(now - event->waiting.ticks));
    else if (has_descriptor(event))
        ask_kernel(event);
    else
        replace(event);
}
