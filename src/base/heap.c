// The faults of fresh pages are a sixth of the collector's time. glibc can ask for huge pages
// itself, but only by a setting in the environment, which the measured program would inherit.
#include "base/heap.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SMALL_HEAP = 2 << 20, // a short run would only lose by clearing a huge page
    STEP = 8 << 20,
    LARGEST_IN_HEAP = 4 << 20, // larger arrays can grow without being copied
};

static atomic_uintptr_t start; // 0 unless growth is expected
static atomic_uintptr_t followed_end;

void heap_expect_growth(void)
{
    start = start ?: (uintptr_t)sbrk(0) & -(uintptr_t)getpagesize();
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    mallopt(M_TRIM_THRESHOLD, 4 * STEP);
}

void heap_follow_growth(void)
{
    uintptr_t end = start ? (uintptr_t)sbrk(0) : 0;
    if (end < start + SMALL_HEAP || end == followed_end)
        return;
    followed_end = end;
    mallopt(M_TOP_PAD, STEP);
    madvise((void *)start, end - start, MADV_HUGEPAGE);
}
