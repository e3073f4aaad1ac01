// Each sample brings the exact FLOPs that each superblock has done since the thread's last one.
// What is not known is which line asked for them. It may be the line at either end of that
// interval, or one that alternates with those faster than the samples come.
//
// So the FLOPs are first added up by superblock and by the two ends, and shared out later, when the
// samples have shown which lines use that superblock. A line's share follows how often its samples
// fell into the superblock. Where none did, samples elsewhere in the same function count a little,
// and those in the same module a little less. That keeps the tail of a matrix product off the loop
// in the interpreter that comes after it, and a loop's arithmetic off its `for` line.
//
// Threads that run no Python, such as a BLAS library's, have no ends. Their FLOPs go the same way
// as those that Python's threads did in the same superblock.
#include "collect/sampling/script_work.h"

#include "collect/sampling/image.h"

// What a line counts for if all of its samples fell into the function or the module, in samples.
#define FUNCTION_EVIDENCE 0.2
#define MODULE_EVIDENCE 0.02
#define ARITHMETIC_EVIDENCE 0.3 // for each that fell into other arithmetic of the interpreter's
#define LEAST_EVIDENCE 1e-6     // for the ends of intervals that keep coming
#define NEIGHBOUR_WEIGHT 0.25

enum {
    MOST_NEIGHBOURS = 8,
    OFTEN = 3,            // so many times are no longer the mere end of a phase
    MOST_BATCHES = 50000, // they are then shared out by what is known so far
};

// The places that a sample may have in common with a superblock, from the narrowest.
enum level {
    LEVEL_BLOCK,
    LEVEL_FUNCTION,
    LEVEL_MODULE,
    LEVELS
};

struct line {
    uint32_t samples;    // on the CPU
    uint32_t arithmetic; // those in a superblock of the interpreter that does FLOPs
    struct neighbour {
        uint32_t context;
        uint32_t meetings; // times that one's sample came just before or after the other's
    } neighbours[MOST_NEIGHBOURS];
};

struct block {
    uint32_t places[LEVELS]; // each a PC that stands for all of the place
    bool is_interpreters;
    double flops_of_lines;
    double flops_of_helpers;
};

struct batch {
    uint32_t block;
    uint32_t ends[2]; // contexts; one may be CONTEXT_NONE
    uint32_t intervals;
    double flops;
};

struct script_work {
    ARRAY(struct line) lines;  // by context
    context_work_list settled; // likewise
    ARRAY(struct block) blocks;
    ARRAY(struct batch) batches;
    struct map block_by_pc;
    struct map batch_by_key;
    struct map hits[LEVELS]; // samples, by place and context
};

struct candidate {
    uint32_t context;
    double weight;
};

void script_work_destroy(struct script_work *work)
{
    if (!work)
        return;
    array_deinit(&work->lines);
    array_deinit(&work->settled);
    array_deinit(&work->blocks);
    array_deinit(&work->batches);
    map_deinit(&work->block_by_pc);
    map_deinit(&work->batch_by_key);
    for (int level = 0; level < LEVELS; level++)
        map_deinit(&work->hits[level]);
    free(work);
}

static uint64_t pair(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | second;
}

static double hits_of(const struct script_work *work, const struct block *block, enum level level,
                      uint32_t context)
{
    const uint64_t *hits = map_find(&work->hits[level], pair(block->places[level], context));
    return hits ? (double)*hits : 0;
}

// In proportion to the share of the line's time that the superblock has.
static double use_of(const struct script_work *work, const struct block *block, uint32_t context)
{
    double samples = work->lines.items[context].samples;
    if (!samples)
        return 0;
    double nearby = FUNCTION_EVIDENCE * hits_of(work, block, LEVEL_FUNCTION, context) +
                    MODULE_EVIDENCE * hits_of(work, block, LEVEL_MODULE, context);
    double hits = hits_of(work, block, LEVEL_BLOCK, context);
    // Each kind of operation is so small a part of the interpreter that it alone gets few samples.
    if (block->is_interpreters)
        hits += ARITHMETIC_EVIDENCE * work->lines.items[context].arithmetic;
    return (hits + nearby / samples) / samples;
}

static size_t find_candidates(const struct script_work *work, const struct batch *batch,
                              struct candidate *candidates)
{
    const struct block *block = &work->blocks.items[batch->block];
    size_t count = 0;
    for (int i = 0; i < 2; i++) {
        uint32_t end = batch->ends[i];
        if (end == CONTEXT_NONE)
            continue;
        const struct line *line = &work->lines.items[end];
        double least = batch->intervals >= OFTEN ? LEAST_EVIDENCE : 0;
        candidates[count++] = (struct candidate){end, use_of(work, block, end) + least};
        for (int n = 0; n < MOST_NEIGHBOURS; n++) {
            struct neighbour other = line->neighbours[n];
            double presence = NEIGHBOUR_WEIGHT * other.meetings / (2.0 * line->samples + 1);
            if (other.meetings >= OFTEN)
                candidates[count++] = (struct candidate){
                    other.context, presence * use_of(work, block, other.context)};
        }
    }
    return count;
}

static void share_out(const struct script_work *work, struct context_work *contexts)
{
    array_for_each (batch, &work->batches) {
        const struct block *block = &work->blocks.items[batch->block];
        struct candidate candidates[2 * (1 + MOST_NEIGHBOURS)];
        size_t count = find_candidates(work, batch, candidates);
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += candidates[i].weight;
        double flops = batch->flops * (1 + block->flops_of_helpers / block->flops_of_lines);
        for (size_t i = 0; i < count && sum > 0; i++)
            contexts[candidates[i].context].flops += flops * candidates[i].weight / sum;
    }
}

static void settle(struct script_work *work)
{
    share_out(work, work->settled.items);
    work->batches.count = 0;
    map_deinit(&work->batch_by_key);
    array_for_each (block, &work->blocks) {
        block->flops_of_helpers = block->flops_of_lines > 0 ? 0 : block->flops_of_helpers;
        block->flops_of_lines = 0;
    }
}

static void find_places(struct pc_table *pcs, uint32_t pc, uint32_t places[LEVELS])
{
    struct pc_entry entry = pcs->all.items[pc];
    uint64_t start;
    places[LEVEL_BLOCK] = places[LEVEL_FUNCTION] = places[LEVEL_MODULE] = pc;
    if (!entry.module)
        return;
    places[LEVEL_MODULE] = pc_table_intern(pcs, entry.module, 0);
    if (module_function_start(entry.module, entry.offset, &start))
        places[LEVEL_FUNCTION] = pc_table_intern(pcs, entry.module, start);
}

static uint32_t block_at(struct script_work *work, struct pc_table *pcs, uint32_t pc)
{
    bool added;
    uint64_t *index = map_insert(&work->block_by_pc, pc, &added);
    if (added) {
        *index = work->blocks.count;
        find_places(pcs, pc, array_push(&work->blocks)->places);
    }
    return (uint32_t)*index;
}

static void add_flops(struct script_work *work, uint32_t block, uint32_t from, uint32_t to,
                      double flops)
{
    if (from == CONTEXT_NONE && to == CONTEXT_NONE) {
        work->blocks.items[block].flops_of_helpers += flops;
        return;
    }
    work->blocks.items[block].flops_of_lines += flops;
    uint64_t key = pair(MIN_OF(from, to), MAX_OF(from, to)) + block * UINT64_C(0x9e3779b97f4a7c15);
    bool added;
    uint64_t *index = map_insert(&work->batch_by_key, key, &added);
    if (added) {
        *index = work->batches.count;
        *array_push(&work->batches) = (struct batch){block, {from, to}, 0, 0};
    }
    work->batches.items[*index].intervals++;
    work->batches.items[*index].flops += flops;
}

// A full list gives up a neighbour that was met only once.
static void meet(struct line *line, uint32_t context)
{
    struct neighbour *rarest = line->neighbours;
    for (struct neighbour *other = rarest; other < line->neighbours + MOST_NEIGHBOURS; other++) {
        if (other->context == context) {
            other->meetings++;
            return;
        }
        rarest = other->meetings < rarest->meetings ? other : rarest;
    }
    if (rarest->meetings <= 1)
        *rarest = (struct neighbour){context, 1};
}

static void count_sample(struct script_work *work, struct sampler *sampler, uint32_t before)
{
    uint32_t context = sampler->script.context, places[LEVELS];
    work->lines.items[context].samples++;
    find_places(&sampler->pcs, sampler->script.native_pc, places);
    for (int level = LEVEL_FUNCTION; level < LEVELS; level++)
        ++*map_insert(&work->hits[level], pair(places[level], context), NULL);
    if (before != CONTEXT_NONE && before != context) {
        meet(&work->lines.items[context], before);
        meet(&work->lines.items[before], context);
    }
}

static void take_gains(struct script_work *work, struct sampled_image *image, uint32_t before,
                       const struct stack_sample *sample)
{
    uint32_t context = image->sampler->script.context;
    for (size_t i = 0; i < sample->flop_gain_count; i++) {
        const struct flop_gain *gain = &sample->flop_gains[i];
        uint32_t pc = image_pc(image, gain->address, sample->sample.time_ns);
        uint32_t block = block_at(work, &image->sampler->pcs, pc);
        bool is_interpreters = range_holds(image->live->reader->header.python.code, gain->address);
        work->blocks.items[block].is_interpreters = is_interpreters;
        if (gain->flops)
            add_flops(work, block, before, context, (double)gain->flops);
        if (gain->is_running && context != CONTEXT_NONE) {
            ++*map_insert(&work->hits[LEVEL_BLOCK], pair(pc, context), NULL);
            work->lines.items[context].arithmetic += is_interpreters;
        }
    }
    if (work->batches.count > MOST_BATCHES)
        settle(work);
}

static void add_interval(struct context_work *sum, const struct sample *before,
                         const struct sample *after, bool has_one_line)
{
    if (has_one_line) {
        sum->filtered_accesses += excess_ns(after->filtered_accesses, before->filtered_accesses);
        sum->filtered_misses += excess_ns(after->filtered_misses, before->filtered_misses);
    }
    if (after->page_faults > before->page_faults && after->peak_kb <= before->peak_kb) {
        sum->repeated_faults += after->page_faults - before->page_faults;
        sum->repeated_faults_ns += excess_ns(after->system_ns, before->system_ns);
    }
}

void script_work_add(struct sampled_image *image, struct script_trail *trail,
                     const struct stack_sample *stack_sample)
{
    struct sampler *sampler = image->sampler;
    const struct sample *sample = &stack_sample->sample;
    struct script_work *work = sampler->script_work =
        sampler->script_work ?: memory_zeroed(1, sizeof *work);
    uint32_t context = sampler->script.context;
    while (work->lines.count <= context) {
        array_push(&work->lines);
        array_push(&work->settled);
    }
    if (sample->kind != SAMPLE_RUNNING)
        return;
    if (sample->thread_start_ns != trail->sample.thread_start_ns)
        trail->context = CONTEXT_NONE;
    if (context != CONTEXT_NONE)
        count_sample(work, sampler, trail->context);
    if (context != CONTEXT_NONE && trail->context != CONTEXT_NONE)
        add_interval(&work->settled.items[context], &trail->sample, sample,
                     context == trail->context);
    take_gains(work, image, trail->context, stack_sample);
    *trail = (struct script_trail){context, *sample};
}

context_work_list script_work_by_context(const struct script_work *work)
{
    context_work_list contexts = {0};
    if (!work)
        return contexts;
    array_for_each (settled, &work->settled)
        *array_push(&contexts) = *settled;
    if (contexts.items)
        share_out(work, contexts.items);
    return contexts;
}

context_work_list script_work_so_far(struct script_work *work)
{
    if (work)
        settle(work);
    return script_work_by_context(work);
}

void script_work_subtract(struct script_work *work, const context_work_list *so_far)
{
    for (size_t i = 0; i < so_far->count; i++) {
        struct context_work *sum = &work->settled.items[i];
        sum->flops -= so_far->items[i].flops;
        sum->filtered_accesses -= so_far->items[i].filtered_accesses;
        sum->filtered_misses -= so_far->items[i].filtered_misses;
        sum->repeated_faults -= so_far->items[i].repeated_faults;
        sum->repeated_faults_ns -= so_far->items[i].repeated_faults_ns;
    }
}
