// The ring has one writer and one reader, and no lock. An entry holds the registers and copies of
// parts of the stack: its top, and windows at addresses that the reader has asked for because an
// earlier stack was too deep. An entry never wraps, and may take a third of the free room at most.
// Whenever the reader has caught up, the writer starts again at the ring's beginning, so that most
// of its pages are never touched.
#include "ledger/sample.h"

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "ledger/sample_ring.h"

enum {
    WORD = sizeof(uint64_t),
    SMALLEST_ENTRY = sizeof(struct sample_entry) + 1024,
    LARGEST_ENTRY = sizeof(struct sample_entry) + SAMPLE_TOP_WINDOW_SIZE +
                    (size_t)SAMPLE_HINT_COUNT * SAMPLE_HINT_WINDOW_SIZE +
                    SAMPLE_WINDOW_COUNT * sizeof(struct sample_window),
    // As the ring fills, stacks get shorter before samples get lost.
    SHARE_OF_FREE_SPACE = 3,
};

// An entry while it is written.
struct draft {
    struct sample_ring *ring;
    struct ledger *ledger;
    sample_copy_function *copy;
    char *end;
    char *limit;
    uint64_t copied_up_to; // an address on the stack
};

void sample_read_usage(struct sample *sample)
{
    struct rusage usage;
    if (raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
        return;
    // NOLINTBEGIN(clang-analyzer-core.*): the kernel has filled it in
    sample->page_faults = (uint64_t)usage.ru_minflt;
    sample->system_ns =
        (uint64_t)usage.ru_stime.tv_sec * 1000000000 + (uint64_t)usage.ru_stime.tv_usec * 1000;
    sample->peak_kb = (uint64_t)usage.ru_maxrss;
    // NOLINTEND(clang-analyzer-core.*)
}

struct sample_ring *sample_ring_init(struct ledger *ledger, struct ledger_slot *slot, void *area,
                                     uint64_t offset)
{
    struct sample_ring *ring = area;
    if (!ledger_commit(ledger, ring, ledger->page_size))
        return NULL;
    ring->committed = ledger->page_size;
    slot->samples_offset = offset;
    slot->samples_size = SAMPLE_AREA_SIZE;
    return ring;
}

// Makes the next `size` bytes of the draft safe to touch.
static bool commit(const struct draft *draft, uint64_t size)
{
    struct sample_ring *ring = draft->ring;
    uint64_t needed = (uint64_t)(draft->end - (char *)ring) + size;
    if (needed <= ring->committed)
        return true;
    needed = ALIGN_UP(needed, draft->ledger->page_size);
    if (!ledger_commit(draft->ledger, (char *)ring + ring->committed, needed - ring->committed))
        return false;
    ring->committed = needed;
    return true;
}

// Copies in steps, so that a short stack commits few pages.
static uint64_t copy_stack(struct draft *draft, uint64_t address, uint64_t size)
{
    uint64_t done = 0;
    while (done < size) {
        uint64_t safe = draft->ring->committed - (uint64_t)(draft->end - (char *)draft->ring);
        uint64_t step = MIN_OF(size - done, MAX_OF(safe, MAX_OF(done, 2048)));
        if (!commit(draft, step))
            break;
        uint64_t copied = ALIGN_DOWN(draft->copy(draft->end, address + done, step), WORD);
        draft->end += copied;
        done += copied;
        if (copied < step)
            break;
    }
    return done;
}

// Adds what the draft lacks of the stack from `start` to `end`. False if none could be read.
static bool add_window(struct draft *draft, uint64_t start, uint64_t end)
{
    struct sample_window *window = (struct sample_window *)draft->end;
    start = ALIGN_DOWN(MAX_OF(start, draft->copied_up_to), WORD);
    if (start >= end || draft->end + sizeof *window >= draft->limit ||
        !commit(draft, sizeof *window))
        return false;
    draft->end += sizeof *window;
    uint64_t size = MIN_OF(end - start, (uint64_t)(draft->limit - draft->end));
    *window = (struct sample_window){start, copy_stack(draft, start, ALIGN_DOWN(size, WORD))};
    if (!window->size) {
        draft->end = (char *)window;
        return false;
    }
    draft->copied_up_to = start + window->size;
    return true;
}

// The reader may be changing the hints, which at worst makes for a useless window.
static void add_stack(struct draft *draft, const struct sample *sample)
{
    const volatile struct sample_hints *hints = &draft->ring->feedback.hints;
    bool hinted = hints->thread == sample->thread;
    uint64_t pointer = sample->registers[SAMPLE_STACK_POINTER];
    uint64_t start = pointer - SAMPLE_BELOW_STACK;
    uint64_t end = start + SAMPLE_TOP_WINDOW_SIZE;
    uint64_t stack_end = hinted ? hints->stack_end : 0;
    if (stack_end > pointer)
        end = MIN_OF(end, stack_end);
    if (!add_window(draft, start, end))
        add_window(draft, pointer, end);
    for (int i = 0; hinted && i < SAMPLE_HINT_COUNT; i++) {
        uint64_t address = hints->addresses[i];
        if (address)
            add_window(draft, address, address + SAMPLE_HINT_WINDOW_SIZE);
    }
}

// It leaves half of the room to the stack.
static void add_annex(struct draft *draft, const struct sample_annex *annex)
{
    struct sample_window *head = (struct sample_window *)draft->end;
    uint64_t room = MIN_OF((uint64_t)(draft->limit - draft->end) / 2, annex->most_bytes);
    if (room < sizeof *head || !commit(draft, sizeof *head + room))
        return;
    *head = (struct sample_window){annex->kind, annex->write(annex->context, head + 1, room)};
    if (head->size)
        draft->end += sizeof *head + head->size;
}

static uint64_t next_lap(uint64_t position)
{
    return (position + SAMPLE_RING_CAPACITY - 1) / SAMPLE_RING_CAPACITY * SAMPLE_RING_CAPACITY;
}

// Finds where the next entry goes, and returns how large it may be.
static uint64_t find_room(struct draft *draft, uint64_t *position)
{
    struct sample_ring *ring = draft->ring;
    uint64_t tail = MAX_OF(__atomic_load_n(&ring->feedback.tail, __ATOMIC_ACQUIRE), ring->restart);
    *position = ring->head;
    // A ring that is drained in time keeps to its first pages.
    if (tail >= *position)
        tail = *position = ring->restart = next_lap(*position);
    uint64_t limit = tail + SAMPLE_RING_CAPACITY;
    uint64_t lap = next_lap(*position);
    if (lap > *position && lap - *position < LARGEST_ENTRY && limit > lap &&
        limit - lap > lap - *position) {
        draft->end = ring->bytes + *position % SAMPLE_RING_CAPACITY;
        if (!commit(draft, WORD))
            return 0;
        ((struct sample_entry *)draft->end)->size = 0;
        *position = lap;
    }
    uint64_t room = MIN_OF((limit - *position) / SHARE_OF_FREE_SPACE, LARGEST_ENTRY);
    return ALIGN_DOWN(MIN_OF(room, next_lap(*position + 1) - *position), WORD);
}

// While the reader frees pages, only the first is safe to write.
static uint64_t room_despite_trimming(const struct draft *draft, uint64_t room)
{
    struct sample_ring *ring = draft->ring;
    uint32_t trims = __atomic_load_n(&ring->trims, __ATOMIC_SEQ_CST);
    uint64_t page = draft->ledger->page_size, start = (uint64_t)(draft->end - (char *)ring);
    if (trims != ring->trims_seen)
        ring->committed = page;
    ring->trims_seen = trims;
    return trims % 2 ? MIN_OF(room, page - MIN_OF(start, page)) : room;
}

static void write_entry(struct sample_ring *ring, struct ledger *ledger,
                        const struct sample *sample, sample_copy_function *copy,
                        const struct sample_annex *annexes, size_t annex_count)
{
    struct draft draft = {.ring = ring, .ledger = ledger, .copy = copy};
    uint64_t position;
    uint64_t room = find_room(&draft, &position);
    draft.end = ring->bytes + position % SAMPLE_RING_CAPACITY;
    room = room_despite_trimming(&draft, room);
    draft.limit = draft.end + room;
    struct sample_entry *entry = (struct sample_entry *)draft.end;
    if (room < SMALLEST_ENTRY || !commit(&draft, sizeof *entry)) {
        __atomic_store_n(&ring->lost, ring->lost + 1, __ATOMIC_RELAXED);
        return;
    }
    __atomic_store_n(&ledger->last_sample_ns, sample->time_ns, __ATOMIC_RELAXED);
    entry->lost = ring->lost;
    entry->sample = *sample;
    draft.end += sizeof *entry;
    for (size_t i = 0; i < annex_count; i++)
        add_annex(&draft, &annexes[i]);
    add_stack(&draft, sample);
    entry->size = (uint64_t)(draft.end - (char *)entry);
    __atomic_store_n(&ring->head, position + entry->size, __ATOMIC_RELEASE);
}

void sample_ring_write(struct sample_ring *ring, struct ledger *ledger, const struct sample *sample,
                       sample_copy_function *copy, const struct sample_annex *annexes,
                       size_t annex_count)
{
    __atomic_store_n(&ring->writing, true, __ATOMIC_SEQ_CST);
    write_entry(ring, ledger, sample, copy, annexes, annex_count);
    __atomic_store_n(&ring->writing, false, __ATOMIC_RELEASE);
}
