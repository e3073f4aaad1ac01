// The kernel writes records to a ring that we map; its head and tail are in the first page. Each
// record is copied out, since it may wrap. A sample carries the event's running count, and stands
// for the difference from the one before, scaled up if the event had to share its counter
// meanwhile.
#include "collect/sampling/perf_stream.h"

#include <sys/mman.h>
#include <time.h>

#include "base/cleanup.h"

enum {
    STACK_SIZE = 16 << 10,
    // An ordinary user's rings share a budget of locked memory, so a ring settles for less.
    LARGEST_CLOCK_RING = 512 << 10,
    SMALLEST_CLOCK_RING = 64 << 10,
    EVENT_RING = 8 << 10,
    // A sample of a rare event spans several rounds. Each adds a wait, and some time on a counter.
    SHORTEST_TURN_NS = 4000000,
};

#if defined(__x86_64__)
// The kernel's order is ax bx cx dx si di bp sp, then from bit 16 on r8 to r15.
static const uint64_t REGISTER_MASK = 0xff00ff;
static const uint8_t DWARF_NUMBERS[] = {0, 3, 2, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#define DWARF_NUMBER(index) DWARF_NUMBERS[index]
#else
static const uint64_t REGISTER_MASK = UINT32_MAX;
#define DWARF_NUMBER(index) (index)
#endif

struct sample_record {
    struct perf_event_header header;
    uint64_t pc;
    uint64_t time_ns;
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    // With stacks: the registers' ABI, the registers, the stack's room, its bytes, and their size.
    uint64_t words[];
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id;
    uint64_t count;
};

static bool open_stream(struct perf_stream *stream, pid_t tid, struct perf_event_attr *attr,
                        size_t largest, size_t smallest, struct refusal *refusal)
{
    size_t page = (size_t)getpagesize();
    attr->size = sizeof *attr;
    attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_READ;
    attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    // The mapping keeps the event alive.
    CLEANUP_CLOSE int fd = perf_open(attr, tid, -1, -1);
    if (fd < 0) {
        *refusal = perf_explain(-fd, attr);
        return false;
    }
    for (size_t ring = largest; ring >= smallest; ring /= 2) {
        size_t size = page + MAX_OF(ring, page);
        void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (mapped != MAP_FAILED) {
            *stream = (struct perf_stream){mapped, size, .with_stacks = attr->sample_stack_user};
            return true;
        }
    }
    *refusal = (struct refusal){"there is no locked memory left for samples", "raise `ulimit -l`"};
    return false;
}

bool perf_stream_open_clock(struct perf_stream *stream, pid_t tid, uint64_t period_ns,
                            struct refusal *refusal)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = STACK_SIZE,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return open_stream(stream, tid, &attr, LARGEST_CLOCK_RING, SMALLEST_CLOCK_RING, refusal);
}

bool perf_stream_open_event(struct perf_stream *stream, pid_t tid, uint64_t period_ns,
                            const struct counter_term *term, struct refusal *refusal)
{
    struct perf_event_attr event = term->attr;
    event.freq = 1;
    event.sample_freq = perf_allowed_rate(MAX_OF(1000000000 / period_ns, 1));
    if (!open_stream(stream, tid, &event, EVENT_RING, EVENT_RING, refusal))
        return false;
    stream->longest_wait_ns = term->longest_wait_ns;
    return true;
}

void perf_stream_close(struct perf_stream *stream)
{
    if (stream->page)
        munmap(TAKE(stream->page), stream->size);
}

static void read_stack(const uint64_t *words, struct perf_sample *sample)
{
    struct stack_sample *stack = &sample->stack;
    int count = __builtin_popcountll(REGISTER_MASK);
    if (*words++ != PERF_SAMPLE_REGS_ABI_64)
        return;
    for (int i = 0; i < count; i++) {
        stack->sample.registers[DWARF_NUMBER(i)] = *words++;
        sample->known_registers |= 1U << DWARF_NUMBER(i);
    }
    uint64_t room = *words++;
    stack->windows[stack->window_count++] = (struct stack_window){
        .address = stack->sample.registers[SAMPLE_STACK_POINTER],
        .size = room ? words[room / sizeof *words] : 0,
        .bytes = (const char *)words,
    };
}

// The kernel's times do not tell a wait for a counter from a stay on another kind of core, where
// another stream counts. Only their lengths differ.
static double stretch(const struct perf_stream *stream, uint64_t enabled_ns, uint64_t running_ns)
{
    uint64_t rounds = 1 + running_ns / SHORTEST_TURN_NS;
    bool waited = running_ns && (enabled_ns - running_ns) / rounds <= stream->longest_wait_ns;
    return waited ? (double)enabled_ns / (double)running_ns : 1;
}

static void visit_sample(struct perf_stream *stream, const struct sample_record *record,
                         perf_visitor *visit, void *context)
{
    struct perf_sample sample = {
        .stack = {.sample = {.time_ns = record->time_ns, .pc = record->pc},
                  .after_gap = stream->gap},
        .events = (double)(record->count - stream->count),
    };
    sample.events *= stretch(stream, record->enabled_ns - stream->enabled_ns,
                             record->running_ns - stream->running_ns);
    if (stream->with_stacks)
        read_stack(record->words, &sample);
    stream->gap = false;
    stream->count = record->count;
    stream->enabled_ns = record->enabled_ns;
    stream->running_ns = record->running_ns;
    visit(context, &sample);
}

void perf_stream_drain(struct perf_stream *stream, perf_visitor *visit, void *context)
{
    struct perf_event_mmap_page *page = stream->page;
    if (!page)
        return;
    const char *ring = (const char *)page + page->data_offset;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = page->data_tail; tail < head;) {
        size_t at = tail % page->data_size;
        struct perf_event_header header = *(const struct perf_event_header *)(ring + at);
        size_t before_end = MIN_OF(header.size, page->data_size - at);
        CLEANUP_FREE void *record = memory_resize(NULL, header.size, 1);
        memcpy(record, ring + at, before_end);
        memcpy((char *)record + before_end, ring, header.size - before_end);
        tail += header.size;
        __atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
        if (header.type == PERF_RECORD_SAMPLE) {
            visit_sample(stream, record, visit, context);
        } else if (header.type == PERF_RECORD_LOST) {
            stream->lost += ((const struct lost_record *)record)->count;
            stream->gap = true;
        }
    }
}
