#include "top/watch/address_ring.h"

#include <sys/mman.h>

#include "base/cleanup.h"

const struct refusal refusal_no_locked_memory = {
    "there is too little locked memory to sample every task",
    "raise ulimit -l or kernel.perf_event_mlock_kb",
};

struct address_record {
    struct perf_event_header header;
    uint64_t address;
};

// The control page, and one of records.
static size_t ring_size(void)
{
    return 2 * (size_t)getpagesize();
}

struct refusal address_ring_open(struct address_ring *ring, pid_t tid, uint64_t period_ns)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_IP,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    CLEANUP_CLOSE int fd = perf_open(&attr, tid, -1, -1);
    if (fd < 0)
        return perf_explain(-fd, &attr);
    // The mapping keeps the event alive. Being read-only, it has the oldest records overwritten.
    void *page = mmap(NULL, ring_size(), PROT_READ, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return refusal_no_locked_memory;
    *ring = (struct address_ring){.page = page};
    return (struct refusal){0};
}

void address_ring_close(struct address_ring *ring)
{
    if (ring->page)
        munmap((void *)TAKE(ring->page), ring_size());
}

// The only other records, those of throttling, are twice as long, so all stay aligned.
void address_ring_drain(struct address_ring *ring, address_list *addresses)
{
    const struct perf_event_mmap_page *page = ring->page;
    const char *data = (const char *)page + page->data_offset;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    uint64_t at = head - MIN_OF(head - ring->taken, page->data_size);
    for (; at < head; at += sizeof(struct address_record)) {
        const struct address_record *record = (const void *)(data + at % page->data_size);
        if (record->header.type == PERF_RECORD_SAMPLE && record->header.size == sizeof *record)
            *array_push(addresses) = record->address;
    }
    ring->taken = head;
}
