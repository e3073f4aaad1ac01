// Memory stays bounded: whenever there are too many blocks, time is cut into cells twice as long as
// before, and the short calls that start in one cell are summed.
#include "analysis/outline.h"

#include "base/cleanup.h"

enum {
    MOST_NAMES_IN_A_CELL = 8,
    FINEST_CELL_NS = 64,
    MOST_AWAITED = 1000, // messages that are kept beside the even sample
};

#define STILL_OPEN UINT64_MAX

struct opening {
    size_t depth;
    size_t blocks[OUTLINE_MOST_DEPTH]; // the indexes of the open ones
};

struct builder {
    struct outline *outline;
    struct opening *openings; // by lane
    uint64_t origin_ns;
    size_t tolerated;     // so many blocks
    struct links awaited; // the messages again, ranked by the wait for them
};

static bool is_short(const struct block *block, uint64_t cell_ns)
{
    return block->end_ns != STILL_OPEN && block->end_ns - block->start_ns < cell_ns;
}

struct cell {
    struct {
        uint32_t name;
        uint64_t ns;
    } sums[MOST_NAMES_IN_A_CELL];
    size_t count;
};

static void cell_add(struct cell *cell, const struct block *block)
{
    size_t i = 0;
    while (i < cell->count && cell->sums[i].name != block->name)
        i++;
    if (i == MOST_NAMES_IN_A_CELL)
        cell->sums[--i].name = OUTLINE_MIXED;
    else if (i == cell->count)
        cell->sums[cell->count++].name = block->name;
    cell->sums[i].ns += block->end_ns - block->start_ns;
}

// Sums the short calls that follow each other from `at`, and skips the calls inside them. It gives
// the index of the first block that is left.
static size_t cell_fill(struct cell *cell, const struct builder *builder, const block_list *lane,
                        size_t at)
{
    uint64_t cell_ns = builder->outline->summed_below_ns;
    const struct block *first = &lane->items[at];
    uint64_t number = (first->start_ns - builder->origin_ns) / cell_ns;
    for (; at < lane->count && lane->items[at].depth >= first->depth; at++) {
        const struct block *block = &lane->items[at];
        if (block->depth > first->depth)
            continue;
        if (!is_short(block, cell_ns) || (block->start_ns - builder->origin_ns) / cell_ns != number)
            break;
        cell_add(cell, block);
    }
    return at;
}

// The sums lie end to end and leave the gaps after them, so each name keeps its share of the time.
static void coarsen_lane(struct builder *builder, block_list *lane, struct opening *opening)
{
    size_t kept = 0;
    for (size_t at = 0; at < lane->count;) {
        struct block block = lane->items[at];
        if (!is_short(&block, builder->outline->summed_below_ns)) {
            if (block.end_ns == STILL_OPEN)
                opening->blocks[block.depth] = kept;
            lane->items[kept++] = lane->items[at++];
            continue;
        }
        struct cell cell = {0};
        at = cell_fill(&cell, builder, lane, at);
        for (size_t i = 0; i < cell.count; i++) {
            block.name = cell.sums[i].name;
            block.end_ns = block.start_ns + cell.sums[i].ns;
            lane->items[kept++] = block;
            block.start_ns = block.end_ns;
        }
    }
    builder->outline->block_count -= lane->count - kept;
    lane->count = kept;
}

static void coarsen(struct builder *builder, size_t most)
{
    struct outline *outline = builder->outline;
    for (outline->summed_below_ns = outline->summed_below_ns ?: FINEST_CELL_NS;;
         outline->summed_below_ns *= 2) {
        for (size_t lane = 0; lane < outline->lane_count; lane++)
            coarsen_lane(builder, &outline->lanes[lane], &builder->openings[lane]);
        if (outline->block_count <= most || outline->summed_below_ns > UINT64_MAX / 2)
            break;
    }
    builder->tolerated = outline->block_count + OUTLINE_MOST_BLOCKS / 2;
}

static struct error *on_event(void *context, const struct trace_event *event)
{
    struct builder *builder = context;
    struct outline *outline = builder->outline;
    if (event->thread >= outline->lane_count)
        return NULL;
    block_list *lane = &outline->lanes[event->thread];
    struct opening *opening = &builder->openings[event->thread];
    if (event->kind == TRACE_LEAVE && --opening->depth < OUTLINE_MOST_DEPTH)
        lane->items[opening->blocks[opening->depth]].end_ns = event->ns;
    if (event->kind != TRACE_ENTER)
        return NULL;
    size_t depth = opening->depth++;
    if (depth >= OUTLINE_MOST_DEPTH) {
        outline->too_deep++;
        return NULL;
    }
    opening->blocks[depth] = lane->count;
    *array_push(lane) = (struct block){event->ns, STILL_OPEN, event->name, (uint32_t)depth};
    if (++outline->block_count > builder->tolerated)
        coarsen(builder, OUTLINE_MOST_BLOCKS * 3 / 4);
    return NULL;
}

static int compare_ranks(const void *first, const void *second)
{
    return COMPARE(((const struct link *)second)->rank, ((const struct link *)first)->rank);
}

static int compare_starts(const void *first, const void *second)
{
    return COMPARE(((const struct link *)first)->start_ns, ((const struct link *)second)->start_ns);
}

static void links_thin(struct links *links)
{
    array_sort(&links->kept, compare_ranks);
    links->kept.count = MIN_OF(links->kept.count, (size_t)OUTLINE_MOST_LINKS);
}

static void links_add(struct links *links, const struct outline *outline, struct link link)
{
    if (link.from >= outline->lane_count || link.to >= outline->lane_count)
        return;
    bool was_thinned = links->seen++ >= (uint64_t)2 * OUTLINE_MOST_LINKS;
    if (was_thinned && link.rank <= links->kept.items[OUTLINE_MOST_LINKS - 1].rank)
        return;
    *array_push(&links->kept) = link;
    if (links->kept.count == (size_t)2 * OUTLINE_MOST_LINKS)
        links_thin(links);
}

// Multiples of the golden ratio are spread evenly, and fall in with no period of the program.
static struct error *on_message(void *context, const struct trace_message *message)
{
    struct builder *builder = context;
    struct outline *outline = builder->outline;
    struct link link = {.rank = outline->messages.seen * 0x9e3779b97f4a7c15,
                        .start_ns = message->send.ns,
                        .end_ns = message->receive.ns,
                        .bytes = message->bytes,
                        .from = message->send.thread,
                        .to = message->receive.thread};
    links_add(&outline->messages, outline, link);
    link.rank = message->awaited_ns;
    if (link.rank)
        links_add(&builder->awaited, outline, link);
    return NULL;
}

static bool holds_message(const struct links *links, const struct link *link)
{
    array_for_each (other, &links->kept)
        if (other->start_ns == link->start_ns && other->end_ns == link->end_ns &&
            other->from == link->from && other->to == link->to)
            return true;
    return false;
}

// An even sample would most likely lack the messages that ended the longest waits.
static void add_awaited(struct links *messages, struct links *awaited)
{
    if (messages->kept.count == messages->seen)
        return;
    links_thin(awaited);
    for (size_t i = 0; i < MIN_OF(awaited->kept.count, (size_t)MOST_AWAITED); i++)
        if (!holds_message(messages, &awaited->kept.items[i]))
            *array_push(&messages->kept) = awaited->kept.items[i];
}

static struct error *on_wait(void *context, const struct trace_wait *wait)
{
    struct outline *outline = ((struct builder *)context)->outline;
    links_add(&outline->waits, outline,
              (struct link){.rank = wait->ns,
                            .start_ns = wait->waiter.ns,
                            .end_ns = wait->waiter.ns + wait->ns,
                            .from = wait->waiter.thread,
                            .name = wait->waiter.name,
                            .kind = wait->kind});
    return NULL;
}

static void finish(struct builder *builder, uint64_t end_ns)
{
    struct outline *outline = builder->outline;
    for (size_t lane = 0; lane < outline->lane_count; lane++)
        array_for_each (block, &outline->lanes[lane])
            if (block->end_ns == STILL_OPEN)
                block->end_ns = MAX_OF(block->start_ns, end_ns);
    if (outline->summed_below_ns)
        coarsen(builder, OUTLINE_MOST_BLOCKS);
    links_thin(&outline->messages);
    add_awaited(&outline->messages, &builder->awaited);
    array_deinit(&builder->awaited.kept);
    links_thin(&outline->waits);
    array_sort(&outline->messages.kept, compare_starts);
    array_sort(&outline->waits.kept, compare_starts);
}

struct error *outline_init(struct outline *outline, const struct trace *trace)
{
    size_t lanes = MIN_OF(trace->threads.count, (size_t)OUTLINE_MOST_LANES);
    *outline = (struct outline){memory_zeroed(lanes, sizeof(block_list)), .lane_count = lanes};
    CLEANUP_FREE struct opening *openings = memory_zeroed(lanes, sizeof *openings);
    struct builder builder = {outline, openings, trace->start_ns, .tolerated = OUTLINE_MOST_BLOCKS};
    struct trace_visitor visitor = {&builder, on_event, on_message, on_wait};
    struct error *error = trace_replay(trace, &visitor, NULL);
    finish(&builder, trace->end_ns);
    return error;
}

void outline_deinit(struct outline *outline)
{
    for (size_t lane = 0; lane < outline->lane_count; lane++)
        array_deinit(&outline->lanes[lane]);
    free(outline->lanes);
    array_deinit(&outline->messages.kept);
    array_deinit(&outline->waits.kept);
}
