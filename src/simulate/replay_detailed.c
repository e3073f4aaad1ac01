// Takes every access of a trace through L1, the TLB and L2, and every branch through the predictor.
// What misses L2 waits in the model's requests for the last level.
//
// The TLB is asked only when L1 misses. It stands for the CPU's largest, which reaches far more
// memory than L1 holds, so a line that is in L1 is nearly always in one of its pages.
#include "simulate/replay.h"

enum {
    // A full simulation watches the patterns of one trace in so many.
    TRACES_PER_WATCHED = 16,
    USES_PER_SIGHTING = 61,
    LONGEST_FORWARDING = 512, // in accesses; about what a CPU has in flight
};

// One TLB holds pages of both sizes, so huge pages are numbered from above the last small page.
// The numbers still fit a tag.
static const uint64_t FIRST_HUGE_PAGE = UINT64_C(1) << 35;

static unsigned count_bits(uint64_t bits)
{
    bits -= bits >> 1 & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
    bits = (bits + (bits >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return (unsigned)(bits * UINT64_C(0x0101010101010101) >> 56);
}

static bool misses_tlb(struct model *model, const struct access_counts *counts, uint64_t line)
{
    uint64_t address = line * LINE_BYTES;
    uint64_t page = model->owner->is_in_huge_page(address)
                        ? FIRST_HUGE_PAGE + address / HUGE_PAGE_BYTES
                        : address / SMALL_PAGE_BYTES;
    unsigned outcome = cache_access(&model->tlb, page, true);
    bool is_old_hit = outcome == (CACHE_HIT | CACHE_DIRTIED);
    model->tlb_evictions += outcome == CACHE_DIRTIED;
    model->tlb_old_hits += is_old_hit;
    // The TLB still holds the pages of the last burst. Random accesses hit those as often as they
    // would hit the true contents. A regular sweep that overflows the TLB would have evicted its
    // own pages since then, so its hits on old pages count as misses.
    const struct observed_pattern *pattern = &counts->detailed.pattern;
    return !(outcome & CACHE_HIT) ||
           (is_old_hit && model->tlb_overflows && 2 * pattern->regular_steps > pattern->steps);
}

static void access_l2(struct model *model, struct access_counts *counts, uint64_t line,
                      enum request_kind kind)
{
    unsigned outcome = cache_access(&model->l2, line, kind != REQUEST_READ);
    bool is_certain = model->is_exact || !(outcome & CACHE_HAD_ROOM);
    if (outcome & CACHE_HIT) {
        kind = REQUEST_WRITE;
    } else if (kind != REQUEST_WRITE && is_certain) {
        counts->detailed.l2_misses++;
        replay_detailed_totals(model)->l2_misses++;
        if (model->is_exact && sighting_is_due(counts->detailed.l2_misses))
            replay_sight_line(model, counts, line, SIGHTING_L2_MISS);
    }
    if (kind != REQUEST_WRITE || (outcome & CACHE_DIRTIED))
        replay_request(model, (struct request){line, kind, false, is_certain, counts});
}

static struct first_level_line *find_line(struct model *model, struct block_counts *block,
                                          unsigned number, uint64_t address, bool writes)
{
    uint64_t line = address / LINE_BYTES;
    struct first_level_line *found = first_level_search(&model->l1, line);
    if (found->line == line + 1)
        return found;
    if (found->fetcher) {
        struct access_counts *fetcher = (void *)(model->blocks.pool + found->fetcher);
        fetcher->detailed.pattern.lines++;
        fetcher->detailed.pattern.used_bytes += count_bits(found->used);
    }
    struct access_counts *counts = &block->accesses[number];
    struct observed_thread *totals = replay_detailed_totals(model);
    uint32_t name = (uint32_t)((uint8_t *)counts - model->blocks.pool);
    counts->detailed.pattern.l1_conflicts += first_level_fill(&model->l1, found, line, name);
    found->is_dirty = writes;
    bool missed_tlb = misses_tlb(model, counts, line);
    counts->detailed.tlb_misses += missed_tlb;
    totals->tlb_misses += missed_tlb;
    totals->l1_misses++;
    if (sighting_is_due(++counts->detailed.l1_misses))
        replay_sight(model, counts, address, SIGHTING_L1_MISS);
    if (missed_tlb && sighting_is_due(counts->detailed.tlb_misses))
        replay_sight(model, counts, address, SIGHTING_TLB_MISS);
    access_l2(model, counts, line, writes ? REQUEST_READ_TO_WRITE : REQUEST_READ);
    return found;
}

// `bytes` has a bit for each byte of the line that is used.
ALWAYS_INLINE void touch_line(struct model *model, struct block_counts *block, unsigned number,
                              uint64_t address, uint64_t bytes, bool writes)
{
    uint64_t line = address / LINE_BYTES;
    struct first_level_line *found =
        first_level_guess(&model->l1, line) ?: find_line(model, block, number, address, writes);
    found->last_use = ++model->l1.now;
    found->used |= bytes;
    if (__builtin_expect(writes > found->is_dirty, false)) {
        found->is_dirty = true;
        access_l2(model, &block->accesses[number], line, REQUEST_WRITE);
    }
}

static inline uint64_t bytes_in_line(uint64_t address, uint64_t size)
{
    return UINT64_MAX >> (LINE_BYTES - size) << address % LINE_BYTES;
}

// A non-temporal store goes straight to memory, and the caches lose their copies of the line.
static void stream(struct model *model, struct access_counts *counts, uint64_t address,
                   uint64_t size)
{
    uint64_t line = address / LINE_BYTES;
    counts->detailed.written_bytes += size;
    replay_detailed_totals(model)->written_bytes += size;
    if (line == model->streamed_line)
        return;
    model->streamed_line = line;
    bool missed_tlb = misses_tlb(model, counts, line);
    counts->detailed.tlb_misses += missed_tlb;
    replay_detailed_totals(model)->tlb_misses += missed_tlb;
    first_level_invalidate(&model->l1, line);
    cache_invalidate(&model->l2, line);
    replay_request(model, (struct request){line, REQUEST_INVALIDATE, false, true, counts});
}

static void touch(struct model *model, struct block_counts *block, unsigned number,
                  uint64_t address, uint64_t size)
{
    unsigned flags = block->block->accesses[number].flags;
    if (flags & ACCESS_STREAMS) {
        stream(model, &block->accesses[number], address, size);
        return;
    }
    for (uint64_t part; size; address += part, size -= part) {
        part = MIN_OF(size, LINE_BYTES - address % LINE_BYTES);
        touch_line(model, block, number, address, bytes_in_line(address, part),
                   flags & ACCESS_WRITES);
    }
}

static void watch_step(struct model *model, struct block_counts *block, unsigned number,
                       uint64_t address)
{
    const struct traced_access *access = &block->block->accesses[number];
    struct observed_pattern *pattern = &block->accesses[number].detailed.pattern;
    uint64_t name = 2 * (block->block->address + access->offset) + access->operand;
    struct last_step *last =
        &model->last_steps[name * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LAST_STEP_BITS)];
    int64_t step = (int64_t)(address - last->address);
    if (last->access == name) {
        pattern->steps++;
        pattern->regular_steps += step == last->step;
        majority_add(&pattern->stride, step, 1);
    }
    *last = (struct last_step){name, address, step};
}

// A load that reads what a store has just written depends on it, as if through a register.
static void watch_forwarding(struct model *model, struct block_counts *block, unsigned number,
                             uint64_t address)
{
    const struct traced_access *access = &block->block->accesses[number];
    struct observed_pattern *pattern = &block->accesses[number].detailed.pattern;
    struct recent_store *store = &model->stores[(address >> 2 ^ address >> 10) % RECENT_STORES];
    uint64_t instruction = block->block->address + access->offset;
    uint32_t distance = model->sequence - store->sequence;
    if ((access->flags & ACCESS_READS) && store->address == address &&
        distance <= LONGEST_FORWARDING) {
        pattern->forwarded++;
        majority_add(&pattern->store, (int64_t)(store->instruction - instruction), 1);
        majority_add(&pattern->store_distance, distance, 1);
    }
    if (access->flags & ACCESS_WRITES)
        *store = (struct recent_store){address, instruction, model->sequence};
}

static void watch(struct model *model, struct block_counts *block, unsigned number,
                  uint64_t address, uint64_t size)
{
    struct access_counts *counts = &block->accesses[number];
    unsigned flags = block->block->accesses[number].flags;
    model->sequence++;
    counts->detailed.pattern.split += address % LINE_BYTES + size > LINE_BYTES;
    watch_step(model, block, number, address);
    watch_forwarding(model, block, number, address);
    if ((flags & (ACCESS_WRITES | ACCESS_ON_STACK)) == ACCESS_WRITES && size <= LINE_BYTES)
        written_lines_add(&model->written, address / LINE_BYTES, bytes_in_line(address, size),
                          counts);
    if (!(flags & ACCESS_ON_STACK) && !counts->object_countdown--) {
        counts->object_countdown = USES_PER_SIGHTING - 1;
        replay_sight(model, counts, address, SIGHTING_USE);
    }
}

static void watch_and_touch(struct model *model, struct block_counts *block, unsigned number,
                            uint64_t address, uint64_t size)
{
    watch(model, block, number, address, size);
    touch(model, block, number, address, size);
}

static uint64_t replay_any_block(struct model *model, struct block_counts *block,
                                 const uint64_t *words, bool watches)
{
    uint64_t accesses = 0;
    for (unsigned number = 0; number < block->block->access_count; number++) {
        const struct traced_access *access = &block->block->accesses[number];
        uint64_t elements = replay_each_piece(
            model, block, number, words, model->is_exact ? UINT64_MAX : REPLAY_MOST_DETAILED_BYTES,
            watches ? watch_and_touch : touch);
        block->accesses[number].detailed.elements += elements;
        block->accesses[number].elements += elements;
        accesses += access->form == ACCESS_REPEATED ? elements : 1;
        words += access->words;
    }
    return accesses;
}

ALWAYS_INLINE void replay_plain_block(struct model *model, struct block_counts *block,
                                      const struct traced_block *description,
                                      const uint64_t *addresses, bool watches)
{
    for (unsigned number = 0, count = description->access_count; number < count; number++) {
        const struct traced_access *access = &description->accesses[number];
        uint64_t address = addresses[number], size = access->size;
        if (watches)
            watch(model, block, number, address, size);
        if (address % LINE_BYTES + size > LINE_BYTES)
            touch(model, block, number, address, size);
        else
            touch_line(model, block, number, address, bytes_in_line(address, size),
                       access->flags & ACCESS_WRITES);
    }
}

ALWAYS_INLINE void replay(struct model *model, const uint64_t *trace, const uint64_t *end,
                          bool watches)
{
    uint64_t accesses = 0, predictions = 0, mispredictions = 0;
    struct block_counts *block = NULL;
    const struct traced_block *previous = NULL;
    while (trace < end) {
        const struct traced_block *description = trace_header_block(*trace);
        bool taken = trace_header_taken(*trace++);
        if (model->jumped_from) {
            const struct traced_block *from = model->jumped_from->block;
            bool missed = predictor_indirect(&model->predictor, from->address + from->last_offset,
                                             description->address);
            model->jumped_from->mispredictions += missed;
            model->jumped_from = NULL;
            mispredictions += missed;
            predictions++;
        }
        if (!block || description != previous)
            block = replay_counts_of(model, previous = description);
        block->executions++;
        block->detailed_executions++;
        if (description->is_plain) {
            replay_plain_block(model, block, description, trace, watches);
            accesses += description->access_count;
        } else {
            accesses += replay_any_block(model, block, trace, watches);
        }
        accesses += description->more_accesses;
        trace += description->words;
        if (description->ending == BLOCK_BRANCHES) {
            bool missed = predictor_conditional(
                &model->predictor, description->address + description->last_offset, taken);
            block->mispredictions += missed;
            mispredictions += missed;
            predictions++;
        } else if (description->ending == BLOCK_JUMPS_INDIRECTLY) {
            model->jumped_from = block;
        }
    }
    struct observed_thread *totals = replay_detailed_totals(model);
    model->totals->accesses += accesses;
    totals->detailed += accesses;
    totals->predictions += predictions;
    totals->mispredictions += mispredictions;
}

void replay_detailed(struct model *model, const uint64_t *trace, const uint64_t *end)
{
    if (model->is_exact && model->replays % TRACES_PER_WATCHED)
        replay(model, trace, end, false);
    else
        replay(model, trace, end, true);
}
