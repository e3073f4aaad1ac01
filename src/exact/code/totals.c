#include "exact/code/totals.h"

#include "base/macros.h"
#include "exact/code/counters.h"
#include "exact/code/generated.h"
#include "exact/slot.h"
#include "ledger/flushed_totals.h"

enum {
    FIRST_INDEX_BITS = 10
};

// The instructions' totals are numbered from 1, and found through a hash table of those numbers.
static struct known_totals {
    struct ledger_instruction_totals **records;
    uint32_t count;
    uint32_t *index;
    unsigned index_bits;
} known;

static uint32_t flush_at_hand(void)
{
    return flush_step_completed(process.ledger.header->flush_step) + 1;
}

// Links a new record into one of the header's two lists.
// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes to it
static void enlist(const void *record, uint64_t *earlier, uint64_t *latest)
{
    *earlier = *latest;
    ledger_publish(&process.ledger);
    __atomic_store_n(latest, ledger_offset_of(&process.ledger, record), __ATOMIC_RELEASE);
}

static struct ledger_instruction_total *numbered(uint32_t number)
{
    return &known.records[(number - 1) / LEDGER_TOTALS_PER_RECORD]
                ->entries[(number - 1) % LEDGER_TOTALS_PER_RECORD];
}

// The place in the index that has the total with this key, or else is free for it.
static uint32_t *place_of(const struct ledger_instruction_total *key)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = ((uint64_t)key->module << 48 ^ (uint64_t)key->class << 32 ^ key->offset);
    size_t mask = ((size_t)1 << known.index_bits) - 1;
    for (size_t at = hash * golden_ratio >> (64 - known.index_bits);; at = (at + 1) & mask) {
        if (!known.index[at])
            return &known.index[at];
        const struct ledger_instruction_total *total = numbered(known.index[at]);
        if (total->offset == key->offset && total->module == key->module &&
            total->class == key->class && total->length == key->length)
            return &known.index[at];
    }
}

static void grow_index(void)
{
    unsigned bits = MAX_OF(known.index_bits + 1, (unsigned)FIRST_INDEX_BITS);
    known.index = heap_allocate(&lasting_heap, sizeof *known.index << bits);
    known.index_bits = bits;
    for (uint32_t number = 1; number <= known.count; number++)
        *place_of(numbered(number)) = number;
}

static uint32_t add_total(const struct ledger_instruction_total *key)
{
    if (known.count % LEDGER_TOTALS_PER_RECORD == 0) {
        size_t index = known.count / LEDGER_TOTALS_PER_RECORD;
        struct ledger_instruction_totals *record =
            process_append(LEDGER_RECORD_TOTALS, sizeof *record);
        enlist(record, &record->earlier, &process.ledger.header->latest_instruction_totals);
        known.records = heap_grow(&lasting_heap, known.records, index,
                                  sizeof(struct ledger_instruction_totals *));
        known.records[index] = record;
    }
    *numbered(++known.count) = *key;
    return known.count;
}

static bool has_own_totals(const struct superblock *superblock)
{
    return !superblock->piece || superblock->module_offset;
}

static struct ledger_instruction_total *total_at(struct position position)
{
    const struct superblock *superblock = position.superblock;
    struct ledger_instruction instruction = superblock->record->instructions[position.ordinal];
    struct ledger_instruction_total key = {.module = superblock->record->module,
                                           .class = instruction.class};
    if (has_own_totals(superblock)) {
        key.offset = superblock->module_offset + position.offset;
        key.length = instruction.length;
    }
    if (2 * (size_t)known.count + 1 >= (size_t)1 << known.index_bits)
        grow_index();
    uint32_t *place = place_of(&key);
    if (!*place)
        *place = add_total(&key);
    return numbered(*place);
}

static void add_to_instruction(struct position position, struct instruction_events events)
{
    struct ledger_instruction_total *total = total_at(position);
    if (total->flush != flush_at_hand()) {
        total->before = total->after;
        __atomic_store_n(&total->flush, flush_at_hand(), __ATOMIC_RELEASE);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
    }
    total->after.executions += events.executions;
    total->after.units += events.units;
}

static void add_to_slot(struct thread *thread)
{
    struct ledger_slot_total *total = thread->cache_user.slot_total;
    if (!total) {
        total = process_append(LEDGER_RECORD_TOTALS, sizeof *total);
        total->slot = thread->slot;
        enlist(total, &total->earlier, &process.ledger.header->latest_slot_total);
        thread->cache_user.slot_total = total;
    }
    total->before = total->after;
    __atomic_store_n(&total->flush, flush_at_hand(), __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    counters_add_up(thread, &total->after);
}

// What the counters of all slots say of one instruction.
struct edges {
    uint64_t arrivals;
    uint64_t departures;
    uint64_t units;
};

static void add_counter(void *context, uint32_t number, uint64_t value)
{
    struct edges *edges = context;
    const struct ledger_counter *counter = counters_record(number);
    uint64_t events = value * counter->weight;
    if (counter->kind == LEDGER_COUNTER_UNITS) {
        for (uint32_t left = counter->sharers; left; left &= left - 1)
            edges[counter->to + (uint32_t)__builtin_ctz(left)].units += events;
    }
    if (counter->kind == LEDGER_COUNTER_EDGE && counter->to != LEDGER_NONE)
        edges[counter->to].arrivals += events;
    if (counter->kind == LEDGER_COUNTER_EDGE && counter->from != LEDGER_NONE)
        edges[counter->from].departures += events;
}

static uint64_t executions_of(const struct superblock *superblock, const struct edges *edges)
{
    uint64_t flow = 0, sum = 0;
    for (uint32_t i = superblock->first; i < superblock->first + superblock->count; i++) {
        flow += edges[i].arrivals;
        sum += flow;
        flow -= edges[i].departures;
    }
    return sum;
}

static uint64_t units_of(struct position position, uint64_t executions, const struct edges *edges)
{
    struct instruction instruction = position_instruction(position);
    if (instruction.kind == INSTRUCTION_FOLLOWED_CONDITIONAL)
        return executions - edges->departures;
    return instruction_is_expected(instruction) ? 0 : edges->units + edges->departures;
}

// The solution that ledger/layout.h describes.
static void solve(struct superblock *superblock, struct edges *edges)
{
    if (superblock->piece)
        generated_choose_to_keep(superblock, executions_of(superblock, edges));
    uint64_t flow = 0;
    for (struct position at = {.superblock = superblock}; at.ordinal < superblock->count;
         at.offset += superblock->instructions[at.ordinal++].length) {
        const struct edges *own = &edges[position_number(at)];
        flow += own->arrivals;
        if (flow && !superblock->is_own)
            add_to_instruction(at, (struct instruction_events){flow, units_of(at, flow, own)});
        flow -= own->departures;
    }
    if (superblock->next.superblock)
        edges[position_number(superblock->next)].arrivals += flow;
}

void totals_add_counters(void)
{
    struct edges *edges =
        heap_allocate(&cache_heap, (superblocks_instruction_count() + (size_t)1) * sizeof *edges);
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (!thread->cache_user.has_counted)
            continue;
        add_to_slot(thread);
        slot_visit_counters(thread, add_counter, edges);
    }
    size_t count;
    struct superblock *const *superblocks = superblocks_all(&count);
    while (count-- > 0)
        solve(superblocks[count], edges);
}

struct ledger_instruction_total *totals_of_instruction(uint32_t number)
{
    struct position position = {.superblock = superblocks_numbered(number)};
    while (position_number(position) < number)
        position = position_next(position);
    return total_at(position);
}

// A thread that is killed in between is charged one instruction more in one place than in the
// other.
void totals_take_back(struct thread *thread, struct ledger_instruction_total *total)
{
    const struct instruction_class *class = counters_class(total->class);
    total->after.executions--;
    instruction_class_add(class, (uint64_t)-1, 0, &thread->cache_user.slot_total->after);
    instruction_class_add(class, (uint64_t)-1, 0, &thread->context.counts.totals);
}

struct exact_counts totals_of_slot(const struct thread *thread)
{
    const struct ledger_slot_total *total = thread->cache_user.slot_total;
    if (!total)
        return (struct exact_counts){0};
    return total->flush == flush_at_hand() ? total->before : total->after;
}

void totals_forget_all(struct thread *thread)
{
    known = (struct known_totals){0};
    generated_forget_kept();
    thread->cache_user.slot_total = NULL;
}
