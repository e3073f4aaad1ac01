// When code is first reached in a private writable mapping, its page is made read-only. A store to
// the page then faults: the page's translations are dropped, it becomes writable again, and the
// store is repeated without the program's knowledge. A page that is written to several times in
// quick succession is left writable, and its code is volatile. When the sampling timer finds a
// thread in such code, the page gets another try, after a wait that doubles each time. A page that
// has been left alone for a while starts afresh: a JVM patches its hottest pages now and then, and
// translating one again costs far less than a tick of running it volatile.
//
// The kernel does not fault, but fails the call. So pages are released before a call that would
// lose something by failing, and are not watched while a thread is in one. Any other call that
// fails with EFAULT is made again.
#include "exact/code/write_watch.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/superblocks.h"
#include "exact/kernel/call_outputs.h"
#include "exact/native.h"

enum {
    TOLERATED_WRITES = 4,
    QUIET_NS = 4000000,
    FIRST_WAIT_NS = 1000000,
    MOST_DOUBLINGS = 10,
    // Each watched page can cost two of the 65,530 mappings that a process may have.
    MOST_WATCHED_PAGES = 8192,
};

struct code_page {
    uint64_t address;
    uint64_t changed_ns; // when it was last watched or released
    uint8_t protection;  // the program's
    uint8_t writes;
    bool is_watched;
};

// In order of address.
static struct code_page *pages;
static size_t page_count;
static size_t most_pages;
static size_t watched_count;
static bool has_ended;
// Holds all pages that were ever watched. It is read without the lock.
static struct range hull = {UINT64_MAX, 0};

static const struct range everything = {0, UINT64_MAX};

static struct range page_around(uint64_t address)
{
    return (struct range){ALIGN_DOWN(address, PAGE), ALIGN_DOWN(address, PAGE) + PAGE};
}

static size_t first_ending_after(uint64_t address)
{
    size_t low = 0, high = page_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (pages[middle].address + PAGE > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static struct code_page *page_at(uint64_t address)
{
    size_t index = first_ending_after(address);
    if (index < page_count && pages[index].address <= address)
        return &pages[index];
    if (page_count == most_pages)
        pages = heap_grow(&lasting_heap, pages, most_pages++, sizeof *pages);
    memmove(&pages[index + 1], &pages[index], (page_count++ - index) * sizeof *pages);
    pages[index] = (struct code_page){.address = page_around(address).start};
    return &pages[index];
}

static bool has_waited(const struct code_page *page)
{
    if (page->writes < TOLERATED_WRITES)
        return true;
    int doublings = MIN_OF(page->writes - TOLERATED_WRITES, (int)MOST_DOUBLINGS);
    return raw_clock_ns(CLOCK_MONOTONIC) - page->changed_ns > (uint64_t)FIRST_WAIT_NS << doublings;
}

static bool overlaps(struct range output, void *page)
{
    return ranges_overlap(output, *(const struct range *)page);
}

// The kernel writes to a stack at times that no call announces, such as the end of its thread.
static bool is_written_by_kernel(const struct mapping *mapping, struct range page)
{
    for (const struct thread *thread = threads; thread; thread = thread->next) {
        if (!thread->busy)
            continue;
        struct syscall call = arch_syscall(&thread->context.registers);
        if (range_holds(mapping->range, thread->context.registers.of[STACK_POINTER]) ||
            (__atomic_load_n(&thread->resume, __ATOMIC_RELAXED) == RESUME_AT_SYSCALL &&
             call_outputs_any(&call, overlaps, &page)))
            return true;
    }
    return false;
}

static void note_write(struct code_page *page)
{
    uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
    if (page->is_watched && now_ns - page->changed_ns > QUIET_NS)
        page->writes = 0;
    page->writes += page->writes < UINT8_MAX;
    page->changed_ns = now_ns;
    page->is_watched = false;
}

bool write_watch_cover(const struct mapping *mapping, uint64_t address)
{
    if (has_ended)
        return false;
    struct code_page *page = page_at(address);
    if (page->is_watched || watched_count == MOST_WATCHED_PAGES || !has_waited(page))
        return page->is_watched;
    // A thread that begins a call now either sees the new hull, or is seen to be in its call.
    struct range range = page_around(address);
    __atomic_store_n(&hull.start, MIN_OF(hull.start, range.start), __ATOMIC_RELAXED);
    __atomic_store_n(&hull.end, MAX_OF(hull.end, range.end), __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    page->protection = mapping->protection;
    page->is_watched = !is_written_by_kernel(mapping, range) &&
                       !raw_syscall(SYS_mprotect, range.start, PAGE,
                                    (mapping->protection & ~PROT_WRITE) | PROT_READ);
    watched_count += page->is_watched;
    if (page->is_watched)
        page->changed_ns = raw_clock_ns(CLOCK_MONOTONIC);
    else
        note_write(page);
    return page->is_watched;
}

// Neighbours are released in one call, since freeing one alone may need a mapping more.
static size_t release_neighbours(size_t first, uint64_t limit)
{
    size_t end = first;
    struct range range = {pages[first].address, pages[first].address};
    for (; end < page_count && range.end < limit && pages[end].is_watched &&
           pages[end].address == range.end && pages[end].protection == pages[first].protection;
         end++, range.end += PAGE) {
        note_write(&pages[end]);
        watched_count--;
    }
    superblocks_discard(range);
    thread_recall_others();
    raw_syscall(SYS_mprotect, range.start, range.end - range.start, pages[first].protection);
    return end;
}

bool write_watch_release(struct range range)
{
    size_t before = watched_count;
    for (size_t i = first_ending_after(range.start);
         watched_count && i < page_count && pages[i].address < range.end;)
        i = pages[i].is_watched ? release_neighbours(i, range.end) : i + 1;
    return watched_count < before;
}

void write_watch_forget(struct range range)
{
    size_t first = first_ending_after(range.start), end = first;
    for (; end < page_count && pages[end].address < range.end; end++)
        watched_count -= pages[end].is_watched;
    if (end > first)
        memmove(&pages[first], &pages[end], (page_count - end) * sizeof *pages);
    page_count -= end - first;
}

void write_watch_end(void)
{
    has_ended = true;
    write_watch_release(everything);
}

// Another thread may have released the page since the fault, so the mapping decides.
bool write_watch_take_fault(struct thread *thread)
{
    const siginfo_t *info = &thread->signals.fault.info;
    uint64_t address = (uint64_t)info->si_addr;
    if (info->si_signo != SIGSEGV || info->si_code != SEGV_ACCERR || !range_holds(hull, address) ||
        !arch_fault_is_write(&thread->signals.fault.details))
        return false;
    const struct mapping *mapping = mappings_known_at(address);
    if (!mapping || !mapping_can_be_watched(mapping))
        return false;
    struct range page = page_around(address);
    if (write_watch_release(page) ||
        !raw_syscall(SYS_mprotect, page.start, PAGE, mapping->protection))
        return true;
    // The process has run out of mappings, and our pages give theirs back.
    bool was_watching = !has_ended;
    write_watch_end();
    return was_watching;
}

void write_watch_renew(uint64_t address)
{
    const struct mapping *mapping = mappings_known_at(address);
    if (mapping && (mapping_can_be_watched(mapping) ? write_watch_cover(mapping, address)
                                                    : mappings_forgive_rewrites(address)))
        superblocks_discard_volatile(page_around(address));
}

static struct range present_hull(void)
{
    return (struct range){__atomic_load_n(&hull.start, __ATOMIC_RELAXED),
                          __atomic_load_n(&hull.end, __ATOMIC_RELAXED)};
}

static bool release_output(struct range output, void *unused)
{
    (void)unused;
    if (ranges_overlap(output, present_hull())) {
        process_lock();
        write_watch_release(output);
        process_unlock();
    }
    return false;
}

void write_watch_prepare_call(const struct syscall *call)
{
    if (call_outputs_are_unknown(call) && !__atomic_load_n(&has_ended, __ATOMIC_RELAXED)) {
        process_lock();
        write_watch_end();
        process_unlock();
    }
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (present_hull().end)
        call_outputs_any(call, release_output, NULL);
}

bool write_watch_release_all(void)
{
    if (!present_hull().end)
        return false;
    process_lock();
    bool any = write_watch_release(everything);
    process_unlock();
    return any;
}

bool write_watch_write(uint64_t to, const void *from, size_t size)
{
    struct range range = {to, to + size};
    if (!ranges_overlap(range, present_hull()))
        return false;
    bool had_lock = thread_self()->holds_lock;
    if (!had_lock)
        process_lock();
    write_watch_release(range);
    bool is_written = context_copy((void *)to, from, size) == 0;
    if (!had_lock)
        process_unlock();
    return is_written;
}
