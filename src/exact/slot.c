// The array of counters is a hole in the file until it is written, and reading a page would fill
// it, so `mincore` is asked first which pages there are. An idle thread's counters are packed into
// a short list, and the array's pages are given back. A counter's value is its entry in the list
// plus that in the array. The list has two buffers, and one word says which holds it, so that a
// reader finds whole counts even if the process dies while packing.
#include "exact/slot.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/counters.h"
#include "exact/code/tracking.h"
#include "ledger/packed_counters.h"
#include "ledger/sample_ring.h"
#include "ledger/slots.h"

enum {
    BEFORE_COUNTERS = SAMPLE_AREA_SIZE + PACKED_AREA_SIZE,
    COUNTERS_PER_PAGE = PAGE / sizeof(uint64_t),
    COUNTERS_PER_GROUP = 8,
    GROUPS_PER_PAGE = COUNTERS_PER_PAGE / COUNTERS_PER_GROUP,
    FIRST_CAPACITY = 32 * COUNTERS_PER_PAGE,
    LEAST_LIMIT = 1 << 17,
    MOST_COUNTERS = 1 << 22,
    FEW_PAGES = 4, // are not worth a system call to skip or to free
};

_Static_assert(CONTEXT_COUNTERS == CONTEXT_SIZE + BEFORE_COUNTERS, "");

uint32_t slots_counter_limit = MOST_COUNTERS;
uint32_t slots_counter_capacity = FIRST_CAPACITY;

static struct slot_numbering slots;

static char *area_of(struct thread *thread)
{
    return (char *)thread + CONTEXT_SIZE;
}

static uint64_t *packed_state_of(struct thread *thread)
{
    return (uint64_t *)(area_of(thread) + SAMPLE_AREA_SIZE);
}

static uint64_t size_for(uint64_t counter_count)
{
    return BEFORE_COUNTERS + counter_count * sizeof(uint64_t);
}

// The whole span is part of the file, and for a moment twice part of the address space.
uint64_t slot_span(void)
{
    enum {
        SHARE_OF_FILE = 512,
        SHARE_OF_ADDRESSES = 128
    };
    struct rlimit addresses = {0};
    raw_syscall(SYS_prlimit64, 0, RLIMIT_AS, NULL, &addresses);
    uint64_t bytes =
        MIN_OF(addresses.rlim_cur / SHARE_OF_ADDRESSES, process.ledger.file_size / SHARE_OF_FILE);
    uint64_t count = MIN_OF(ALIGN_DOWN(bytes, PAGE) / sizeof(uint64_t), slots_counter_limit);
    return size_for(MAX_OF(count, MAX_OF(slots_counter_capacity, LEAST_LIMIT)));
}

bool slot_create(struct thread *thread, uint64_t span)
{
    struct ledger *ledger = &process.ledger;
    uint64_t offset, size = size_for(slots_counter_capacity);
    bool mapped = ledger_map_area(ledger, area_of(thread), span, &offset);
    if (span > size)
        raw_syscall(SYS_munmap, area_of(thread) + size, span - size);
    if (!mapped)
        return false;
    struct ledger_slot areas = {
        .packed_offset = offset + SAMPLE_AREA_SIZE,
        .counters_offset = offset + BEFORE_COUNTERS,
        .counters_size = span - BEFORE_COUNTERS,
    };
    if (process.handoff.sample_period_ns)
        thread->sampler.ring = sample_ring_init(ledger, &areas, area_of(thread), offset);
    thread->slot = slots.count;
    if (!(thread->activity = slots_append(ledger, &slots, areas)))
        return false;
    ledger_publish(ledger);
    thread->packed_state = 0;
    thread->context.counts =
        (struct count_source){.changed = END_OF_CHANGED, .counters = thread_counters(thread)};
    slots_counter_limit = MIN_OF(slots_counter_limit, areas.counters_size / sizeof(uint64_t));
    return true;
}

void slot_unmap(struct thread *thread)
{
    raw_syscall(SYS_munmap, area_of(thread),
                size_for(MAX_OF(thread->counter_capacity, slots_counter_capacity)));
}

void slots_restart(void)
{
    slots = (struct slot_numbering){0};
}

bool slots_make_room(uint32_t count)
{
    if (count <= slots_counter_capacity)
        return true;
    if (count > slots_counter_limit)
        return false;
    uint32_t capacity = MIN_OF(ALIGN_UP(count + slots_counter_capacity / 2, COUNTERS_PER_PAGE),
                               slots_counter_limit);
    for (struct thread *thread = threads; thread; thread = thread->next) {
        uint32_t present = MAX_OF(thread->counter_capacity, slots_counter_capacity);
        if (present >= capacity)
            continue;
        // Only the last page is named, since a full file system may have split the mapping.
        uint64_t *last_page = thread_counters(thread) + present - COUNTERS_PER_PAGE;
        uint64_t size = PAGE + (capacity - present) * sizeof(uint64_t);
        if (raw_failed(raw_syscall(SYS_mremap, last_page, PAGE, size, 0)))
            return false;
        thread->counter_capacity = capacity;
    }
    slots_counter_capacity = capacity;
    return true;
}

// A page that is not in memory is known to be a hole only where there is no disk for it to be on.
static bool pages_stay_in_memory(void)
{
    static struct statfs folder;
    struct sysinfo machine = {0};
    if (!folder.f_type)
        raw_syscall(SYS_statfs, process.handoff.folder, &folder);
    return folder.f_type == TMPFS_MAGIC && raw_syscall(SYS_sysinfo, &machine) == 0 &&
           machine.freeswap == machine.totalswap;
}

static size_t pages_in_use(void)
{
    return ALIGN_UP(counters_in_use(), COUNTERS_PER_PAGE) / COUNTERS_PER_PAGE;
}

// Reading a hole would fill it, so only the pages that are marked here are read.
static uint8_t is_filled[MOST_COUNTERS / COUNTERS_PER_PAGE];

// Marks the pages that are in memory, and returns their number.
static size_t find_resident_pages(struct thread *thread)
{
    size_t count = pages_in_use(), resident = 0;
    bool known = count > FEW_PAGES &&
                 raw_syscall(SYS_mincore, thread_counters(thread), count * PAGE, is_filled) == 0;
    for (size_t page = 0; page < count; page++) {
        is_filled[page] = !known || (is_filled[page] & 1);
        resident += is_filled[page];
    }
    return resident;
}

// The same, but also marks those that may be on a disk.
static size_t find_filled_pages(struct thread *thread)
{
    size_t resident = find_resident_pages(thread);
    if (resident < pages_in_use() && !pages_stay_in_memory())
        memset(is_filled, true, pages_in_use());
    return resident;
}

// Lists the places in a page whose values are not zero, and gives their number. They are few and
// scattered, so a branch on each value, or on each group, would often be mispredicted.
static unsigned find_nonzero(const uint64_t *values, uint16_t places[COUNTERS_PER_PAGE])
{
    uint16_t groups[GROUPS_PER_PAGE];
    unsigned group_count = 0, count = 0;
    for (unsigned first = 0; first < COUNTERS_PER_PAGE; first += COUNTERS_PER_GROUP) {
        const uint64_t *at = values + first;
        groups[group_count] = (uint16_t)first;
        group_count += (at[0] | at[1] | at[2] | at[3] | at[4] | at[5] | at[6] | at[7]) != 0;
    }
    for (unsigned group = 0; group < group_count; group++) {
        for (unsigned i = 0; i < COUNTERS_PER_GROUP; i++) {
            places[count] = (uint16_t)(groups[group] + i);
            count += values[groups[group] + i] != 0;
        }
    }
    return count;
}

// Merges the list and the filled pages, in order of number.
static void visit_in_order(struct thread *thread, counter_visitor *visit, void *context)
{
    const uint8_t *at = (uint8_t *)packed_state_of(thread) + packed_offset(thread->packed_state);
    const uint8_t *end = at + (thread->packed_state & PACKED_SIZE_MASK);
    struct packed_entry packed = {0};
    bool has_packed = packed_take(&at, end, &packed);
    const uint64_t *values = thread_counters(thread);
    uint16_t places[COUNTERS_PER_PAGE];
    for (uint32_t first = 0, count = counters_in_use(); first < count; first += COUNTERS_PER_PAGE) {
        unsigned found =
            is_filled[first / COUNTERS_PER_PAGE] ? find_nonzero(values + first, places) : 0;
        for (unsigned i = 0; i < found; i++) {
            uint32_t number = first + places[i];
            uint64_t value = values[number];
            if (number >= count || tracking_is_spare(number))
                continue;
            for (; has_packed && packed.number <= number;
                 has_packed = packed_take(&at, end, &packed)) {
                if (packed.number == number)
                    value += packed.value;
                else
                    visit(context, (uint32_t)packed.number, packed.value);
            }
            if (value)
                visit(context, number, value);
        }
    }
    for (; has_packed; has_packed = packed_take(&at, end, &packed))
        visit(context, (uint32_t)packed.number, packed.value);
}

void slot_visit_counters(struct thread *thread, counter_visitor *visit, void *context)
{
    find_filled_pages(thread);
    visit_in_order(thread, visit, context);
}

void slot_visit_large_counters(struct thread *thread, uint64_t least, counter_visitor *visit,
                               void *context)
{
    const int64_t *values = (const int64_t *)thread_counters(thread);
    find_resident_pages(thread);
    for (uint32_t page = 0, count = (uint32_t)pages_in_use(); page < count; page++) {
        uint32_t first = page * COUNTERS_PER_PAGE;
        uint32_t end = is_filled[page] ? first + COUNTERS_PER_PAGE : first;
        for (uint32_t number = first; number < end; number++) {
            if (values[number] >= (int64_t)least)
                visit(context, number, (uint64_t)values[number]);
        }
    }
}

static void set_packed_state(struct thread *thread, uint64_t state)
{
    thread->packed_state = state;
    __atomic_store_n(packed_state_of(thread), state, __ATOMIC_SEQ_CST);
}

// Some file systems cannot make holes.
static void zero_array(struct thread *thread)
{
    if (raw_syscall(SYS_madvise, thread_counters(thread), pages_in_use() * PAGE, MADV_REMOVE) != 0)
        memset(thread_counters(thread), 0, counters_in_use() * sizeof(uint64_t));
}

void slot_clear_counters(struct thread *thread)
{
    if (thread->packed_state)
        set_packed_state(thread, ALIGN_DOWN(thread->packed_state, PACKED_STEP) + PACKED_STEP);
    zero_array(thread);
    activity_note(thread->activity);
}

struct packing {
    uint8_t *start;
    uint8_t *at;
    uint64_t last_number;
    bool overflowed;
};

static void pack_counter(void *context, uint32_t number, uint64_t value)
{
    struct packing *packing = context;
    packing->overflowed |= packing->at - packing->start > PACKED_CAPACITY - PACKED_LONGEST_ENTRY;
    if (packing->overflowed)
        return;
    packing->at =
        packed_put(packing->at, packing->last_number, (struct packed_entry){number, value});
    packing->last_number = number;
}

static uint8_t *packing_room(void)
{
    static long room;
    if (!room || raw_failed(room))
        room = process_map(PACKED_BUFFER_SIZE, 0);
    return raw_failed(room) ? NULL : (uint8_t *)room;
}

void slot_pack_counters(struct thread *thread)
{
    if (process.ledger.header->lost_data || find_filled_pages(thread) <= FEW_PAGES)
        return;
    struct packing packing = {.start = packing_room()};
    packing.at = packing.start;
    if (!packing.start || !tracking_update_totals(thread))
        return;
    visit_in_order(thread, pack_counter, &packing);
    uint64_t old = thread->packed_state, size = (uint64_t)(packing.at - packing.start);
    uint64_t state = ALIGN_DOWN(old, PACKED_STEP) + PACKED_STEP + size;
    if (old & PACKED_SIZE_MASK)
        state |= ~old & PACKED_IN_SECOND;
    char *area = (char *)packed_state_of(thread), *list = area + packed_offset(state);
    char *first_page = (char *)ALIGN_DOWN((uint64_t)list, PAGE);
    if (packing.overflowed || !ledger_commit(&process.ledger, first_page,
                                             ALIGN_UP((uint64_t)(list + size - first_page), PAGE)))
        return;
    memcpy(list, packing.start, size);
    set_packed_state(thread, state | PACKED_HAS_ALL);
    flop_gains_before_packing(thread);
    zero_array(thread);
    set_packed_state(thread, state);
    // The first page of the first buffer also has the state.
    if (old & PACKED_IN_SECOND)
        raw_syscall(SYS_madvise, area + PACKED_BUFFER_SIZE, PACKED_BUFFER_SIZE, MADV_REMOVE);
    else if (old & PACKED_SIZE_MASK)
        raw_syscall(SYS_madvise, area + PAGE, PACKED_BUFFER_SIZE - PAGE, MADV_REMOVE);
}
