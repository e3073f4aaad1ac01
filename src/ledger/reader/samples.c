#include "ledger/reader/samples.h"

#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"

enum {
    WORD = sizeof(uint64_t),
    // Registers are saved just below the return address that was asked for.
    HINT_MARGIN = 256,
    SMALL_RING_SIZE = 16 << 10,
};

static struct error *damaged(void)
{
    return error_create("the ledger's samples are damaged");
}

static bool take_window(struct stack_sample *sample, const struct sample_window *window)
{
    const void *bytes = window + 1;
    if (window->address == SAMPLE_ANNEX_PYTHON)
        return (sample->python = python_stack_check(bytes, window->size)) != NULL;
    if (window->address == SAMPLE_ANNEX_FLOPS) {
        sample->flop_gains = bytes;
        sample->flop_gain_count = window->size / sizeof *sample->flop_gains;
        return true;
    }
    if (sample->window_count == SAMPLE_WINDOW_COUNT)
        return false;
    sample->windows[sample->window_count++] =
        (struct stack_window){window->address, window->size, bytes};
    return true;
}

static bool parse_entry(const struct sample_entry *entry, struct stack_sample *sample)
{
    const char *end = (const char *)entry + entry->size;
    *sample = (struct stack_sample){.sample = entry->sample};
    for (const char *at = (const char *)(entry + 1); at < end;) {
        const struct sample_window *window = (const struct sample_window *)at;
        if ((size_t)(end - at) < sizeof *window)
            return false;
        at += sizeof *window;
        if (window->size > (size_t)(end - at) || window->size % WORD ||
            !take_window(sample, window))
            return false;
        at += window->size;
    }
    return entry->sample.kind <= SAMPLE_BLOCKED;
}

static void extend_trail(struct sample_trail *trail, const struct stack_sample *stack_sample)
{
    const struct sample *sample = &stack_sample->sample;
    if (trail->thread != sample->thread)
        *trail = (struct sample_trail){.thread = sample->thread};
    if (sample->kind == SAMPLE_RUNNING)
        trail->addresses[trail->count++ % SAMPLE_TRAIL_LENGTH] = sample->pc;
    python_own_line(stack_sample->python, &trail->script);
}

// Visits the entries in `bytes`, which start at the tail and end at the head or the ring's end.
static struct error *visit_entries(struct sample_reader *samples, const char *bytes, size_t size,
                                   sample_visitor *visit, void *context)
{
    for (size_t at = 0; at < size;) {
        const struct sample_entry *entry = (const struct sample_entry *)(bytes + at);
        struct stack_sample sample;
        if (!entry->size) {
            samples->feedback.tail += size - at;
            break;
        }
        if (entry->size < sizeof *entry || entry->size > size - at || entry->size % WORD ||
            !parse_entry(entry, &sample))
            return damaged();
        sample.after_gap = samples->gap || entry->lost != samples->lost_before_tail;
        if (!visit(context, &sample))
            break;
        extend_trail(&samples->feedback.trail, &sample);
        samples->gap = false;
        samples->lost_before_tail = entry->lost;
        samples->feedback.tail += entry->size;
        at += entry->size;
    }
    return NULL;
}

static struct error *visit_up_to(struct sample_reader *samples, const struct ledger_reader *reader,
                                 uint64_t ring_offset, uint64_t head, sample_visitor *visit,
                                 void *context)
{
    while (samples->feedback.tail < head) {
        uint64_t tail = samples->feedback.tail;
        uint64_t at = tail % SAMPLE_RING_CAPACITY;
        size_t size = MIN_OF(head - tail, SAMPLE_RING_CAPACITY - at);
        CLEANUP_FREE char *bytes = memory_resize(NULL, size, 1);
        TRY(ledger_reader_read(reader, bytes, size, ring_offset + sizeof(struct sample_ring) + at));
        TRY(visit_entries(samples, bytes, size, visit, context));
        if (samples->feedback.tail < tail + size)
            break;
    }
    return NULL;
}

// A copy of the ring's head may mix two moments, so it counts only if it is the same twice.
static struct error *read_ring(struct sample_reader *samples, const struct ledger_reader *reader,
                               uint64_t offset, struct sample_ring *ring)
{
    uint64_t tail = samples->feedback.tail;
    samples->is_behind = false;
    TRY(ledger_reader_read(reader, ring, sizeof *ring, offset));
    if (ring->head == tail)
        return NULL;
    uint64_t head = ring->head;
    TRY(ledger_reader_read(reader, ring, sizeof *ring, offset));
    samples->is_behind = ring->head != head;
    if (samples->is_behind)
        ring->head = tail;
    return NULL;
}

struct error *sample_reader_drain(struct sample_reader *samples, const struct ledger_reader *reader,
                                  const struct ledger_slot *slot, sample_visitor *visit,
                                  void *context)
{
    struct sample_feedback *feedback = &samples->feedback;
    struct sample_ring ring;
    if (slot->samples_size != SAMPLE_AREA_SIZE)
        return slot->samples_size ? damaged() : NULL;
    TRY(read_ring(samples, reader, slot->samples_offset, &ring));
    if (!samples->started) {
        // A collector that died may have taken some.
        feedback->tail = ring.feedback.tail;
        samples->gap = feedback->tail != 0;
        samples->started = true;
    }
    samples->lost = ring.lost;
    uint64_t tail = MAX_OF(feedback->tail, ring.restart);
    if (ring.head <= tail)
        return NULL;
    if (ring.head - tail > SAMPLE_RING_CAPACITY || ring.head % WORD || tail % WORD)
        return damaged();
    feedback->tail = tail;
    TRY(visit_up_to(samples, reader, slot->samples_offset, ring.head, visit, context));
    samples->is_behind |= feedback->tail < ring.head;
    samples->is_large = ring.committed > SMALL_RING_SIZE;
    uint64_t offset = slot->samples_offset + offsetof(struct sample_ring, feedback);
    // With sanitizers, gcc takes `feedback` for a pointer to its first member alone.
    struct sample_feedback whole = *feedback;
    if (pwrite(reader->fd, &whole, sizeof whole, (off_t)offset) < 0)
        return error_from_errno(errno, "cannot write to the ledger");
    return NULL;
}

static bool step_trims(struct sample_reader *samples, const struct ledger_reader *reader,
                       const struct ledger_slot *slot)
{
    samples->trims++;
    ssize_t written = pwrite(reader->fd, &samples->trims, sizeof samples->trims,
                             (off_t)(slot->samples_offset + offsetof(struct sample_ring, trims)));
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return written == sizeof samples->trims;
}

// The writer stores the head before it clears its flag, so the flag is read first.
static bool is_at_rest(const struct sample_reader *samples, const struct ledger_reader *reader,
                       const struct ledger_slot *slot)
{
    struct sample_ring first, second;
    return pread(reader->fd, &first, sizeof first, (off_t)slot->samples_offset) == sizeof first &&
           !first.writing &&
           pread(reader->fd, &second, sizeof second, (off_t)slot->samples_offset) ==
               sizeof second &&
           second.head == samples->feedback.tail;
}

void sample_reader_trim(struct sample_reader *samples, const struct ledger_reader *reader,
                        const struct ledger_slot *slot)
{
    off_t page = getpagesize();
    if (step_trims(samples, reader, slot) && is_at_rest(samples, reader, slot))
        fallocate(reader->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)slot->samples_offset + page, SAMPLE_AREA_SIZE - page);
    step_trims(samples, reader, slot);
    samples->is_large = false;
}

static struct sample_hints *hints_for(struct sample_reader *samples,
                                      const struct stack_sample *sample)
{
    struct sample_hints *hints = &samples->feedback.hints;
    if (hints->thread != sample->sample.thread)
        *hints = (struct sample_hints){.thread = sample->sample.thread};
    return hints;
}

void sample_reader_hint_end(struct sample_reader *samples, const struct stack_sample *sample,
                            uint64_t stack_end)
{
    struct sample_hints *hints = hints_for(samples, sample);
    hints->stack_end = MAX_OF(hints->stack_end, stack_end);
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return COMPARE(first, second);
}

void sample_reader_hint_address(struct sample_reader *samples, const struct stack_sample *sample,
                                uint64_t address)
{
    struct sample_hints *hints = hints_for(samples, sample);
    uint64_t top = sample->sample.registers[SAMPLE_STACK_POINTER] - SAMPLE_BELOW_STACK;
    if (address < top + SAMPLE_TOP_WINDOW_SIZE && address >= hints->stack_end)
        hints->stack_end = 0;
    if (address < top + SAMPLE_TOP_WINDOW_SIZE)
        return;
    for (int i = 0; i < SAMPLE_HINT_COUNT; i++) {
        if (address - hints->addresses[i] < SAMPLE_HINT_WINDOW_SIZE)
            return;
    }
    // Unused hints sort first. With none left, the time picks one, so that no hint stays for good.
    size_t replaced = hints->addresses[0] ? sample->sample.time_ns / 1000 % SAMPLE_HINT_COUNT : 0;
    hints->addresses[replaced] = ALIGN_DOWN(address - HINT_MARGIN, WORD);
    qsort(hints->addresses, SAMPLE_HINT_COUNT, sizeof hints->addresses[0], compare_addresses);
}

bool stack_sample_read(const struct stack_sample *sample, uint64_t address, uint64_t *word)
{
    for (size_t i = 0; i < sample->window_count; i++) {
        const struct stack_window *window = &sample->windows[i];
        uint64_t at = address - window->address;
        if (at < window->size && window->size - at >= WORD) {
            memcpy(word, window->bytes + at, WORD);
            return true;
        }
    }
    return false;
}
