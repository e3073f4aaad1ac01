#include "runtime/regions/events.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/select.h>

#include "base/macros.h"
#include "base/raw_syscall.h"

enum {
    NAP_NS = 1000,
    MOST_NAPS = 100,
};

static struct perf_event_mmap_page no_page;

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
    raw_syscall(SYS_ioctl, event->fd, PERF_EVENT_IOC_ID, &event->id);
    event->page = perf_page_map(event->fd) ?: &no_page;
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
    uint32_t turn = page->lock;
    for (int naps = 0; page->lock == turn && naps < MOST_NAPS; naps++)
        raw_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    struct region_event_words last;
    if (!perf_page_read(page, &last.count, &last.missed_ns))
        last = (struct region_event_words){(uint64_t)page->offset,
                                           page->time_enabled - page->time_running};
    event->base.count = MAX_OF(event->base.count + last.count, event->words->count);
    event->base.missed_ns = MAX_OF(event->base.missed_ns + last.missed_ns, event->words->missed_ns);
    *event->words = event->base;
    thread_event_close(event);
    thread_event_open(event);
}

void thread_event_ask_kernel(struct thread_event *event)
{
    if (*event->error)
        return;
    if (!has_descriptor(event)) {
        replace(event);
        return;
    }
    struct {
        uint64_t count, enabled_ns, running_ns;
    } tally = {0};
    // A pinned event that has lost its counter reads as an empty file.
    if (raw_syscall(SYS_read, event->fd, &tally, sizeof tally) != sizeof tally) {
        *event->error = EBUSY;
        return;
    }
    event->words->count = event->base.count + tally.count;
    event->words->missed_ns = event->base.missed_ns + tally.enabled_ns - tally.running_ns;
}
