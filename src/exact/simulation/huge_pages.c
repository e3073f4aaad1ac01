#include "exact/simulation/huge_pages.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/process.h"
#include "exact/simulation/setup.h"

enum {
    MOST_RANGES = 256
};

// They are read without the lock. A range that changes meanwhile misplaces a few accesses.
static struct range ranges[MOST_RANGES];
static size_t count;

static void add(struct range range)
{
    range.start = ALIGN_UP(range.start, HUGE_PAGE_BYTES);
    range.end = ALIGN_DOWN(range.end, HUGE_PAGE_BYTES);
    if (range.start < range.end && count < MOST_RANGES)
        ranges[count++] = range;
}

static void take_out(struct range gone)
{
    for (size_t i = count; i-- > 0;) {
        struct range range = ranges[i];
        if (!ranges_overlap(range, gone))
            continue;
        ranges[i] = ranges[--count];
        add((struct range){range.start, gone.start});
        add((struct range){gone.end, range.end});
    }
}

long huge_pages_follow(const struct syscall *call, long result)
{
    const uint64_t *arguments = call->arguments;
    uint64_t start = call->number == SYS_mmap ? (uint64_t)result : arguments[0];
    struct range range = {start, start + arguments[1]};
    bool is_advice = call->number == SYS_madvise;
    bool adds = is_advice ? arguments[2] == MADV_HUGEPAGE && simulation.huge_pages
                          : call->number == SYS_mmap && (arguments[3] & MAP_HUGETLB);
    bool removes = is_advice ? arguments[2] == MADV_NOHUGEPAGE : call->number == SYS_munmap;
    if (!simulation.mode || raw_failed(result) || !(adds || (removes && count)))
        return result;
    process_lock();
    take_out(range);
    if (adds)
        add(range);
    process_unlock();
    return result;
}

bool huge_pages_hold(uint64_t address)
{
    for (size_t i = 0; i < count; i++) {
        if (range_holds(ranges[i], address))
            return true;
    }
    return simulation.huge_pages == HUGE_PAGES_ALWAYS;
}
