// A record is a few numbers of seven bits to a byte, the first of which holds its type. Times and
// the fields of items are stored as changes from what the writer expected, so the decoder keeps the
// same `trace_coder` and makes the same guesses. A call's items come before the call itself. The
// stream is read from the profile a buffer at a time, and ends at the first thing that cannot be
// right.
#include "analysis/trace/decoder.h"

enum {
    MOST_ITEMS = 1 << 21 // of one call
};

struct decoder *decoder_create(struct trace_source *source, const struct stream *stream)
{
    struct decoder *decoder = memory_zeroed(1, sizeof *decoder);
    decoder->source = source;
    decoder->stream = stream;
    decoder->at = decoder->end = decoder->bytes;
    return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
    if (decoder)
        array_deinit(&decoder->items);
    free(decoder);
}

static int64_t span_ns(const struct program *program, int64_t ticks)
{
    double ns = (double)ticks * program->clock->ns_per_tick;
    return (int64_t)MAX_OF(MIN_OF(ns, 0x1p60), -0x1p60);
}

uint64_t program_instant_ns(const struct program *program, uint64_t ticks)
{
    const struct profile_trace *clock = program->clock;
    int64_t ns = (int64_t)MIN_OF(clock->origin_ns, UINT64_C(1) << 60) +
                 span_ns(program, (int64_t)(ticks - clock->origin_ticks));
    return (uint64_t)MAX_OF(ns, 0);
}

static bool refill(struct decoder *decoder)
{
    const struct stream *stream = decoder->stream;
    while (decoder->chunk < stream->chunk_count &&
           decoder->offset == stream->chunks[decoder->chunk].size) {
        decoder->chunk++;
        decoder->offset = 0;
    }
    if (decoder->chunk == stream->chunk_count)
        return false;
    const struct profile_trace_chunk *chunk = &stream->chunks[decoder->chunk];
    size_t size = MIN_OF(chunk->size - decoder->offset, sizeof decoder->bytes);
    struct trace_source *source = decoder->source;
    struct error *error =
        stored_trace_read(&source->stored, chunk, decoder->offset, decoder->bytes, size);
    if (error && !source->read_error)
        source->read_error = error->number;
    decoder->damaged |= error != NULL;
    error_destroy(error);
    decoder->offset += size;
    decoder->at = decoder->bytes;
    decoder->end = decoder->bytes + size;
    return !decoder->damaged;
}

static inline bool has_more(struct decoder *decoder)
{
    return decoder->at < decoder->end || refill(decoder);
}

static inline uint64_t take(struct decoder *decoder)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && has_more(decoder); shift += 7) {
        uint8_t byte = *decoder->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    decoder->damaged = true;
    return 0;
}

static struct numbered numbered(const struct decoder *decoder, uint64_t number)
{
    const struct program *program = decoder->stream->program;
    return number < program->names.count && program->names.items[number].name
               ? program->names.items[number]
               : (struct numbered){.thread = decoder->stream->thread};
}

static void take_item(struct decoder *decoder, uint64_t changes)
{
    const struct program *program = decoder->stream->program;
    struct trace_item *expected = trace_expect_item(&decoder->coder);
    decoder->damaged |= changes >> TRACE_ITEM_FIELDS || decoder->items.count == MOST_ITEMS;
    for (; changes && !decoder->damaged; changes &= changes - 1) {
        uint64_t *field = &expected->fields[__builtin_ctzll(changes)];
        *field = trace_changed(*field, take(decoder));
    }
    // Its group is missing if the ledger was damaged.
    if (expected->group && (uint64_t)expected->group >= program->groups.count)
        return;
    struct trace_item *item = array_push(&decoder->items);
    *item = *expected;
    item->group = item->group ? program->groups.items[item->group] : 0;
    item->origin = numbered(decoder, (uint64_t)item->origin).name;
    item->posted = MAX_OF(span_ns(program, item->posted), 0);
    if (item->kind == TRACE_ITEM_TEAM_BARRIER)
        item->amount = MAX_OF(span_ns(program, item->amount), 0);
}

static void take_call(struct decoder *decoder, uint64_t head)
{
    struct trace_coder *coder = &decoder->coder;
    const struct program *program = decoder->stream->program;
    uint32_t number = (uint32_t)(head >> 1);
    uint64_t began = trace_changed(coder->ticks, take(decoder)), ended = began + take(decoder);
    struct trace_sizes *sizes = &coder->sizes[number % TRACE_PLACES];
    if (head & 1) {
        sizes->sent = take(decoder);
        sizes->received = take(decoder);
    }
    trace_pass_call(coder, number, ended);
    struct numbered name = numbered(decoder, number);
    struct step *step = &decoder->step;
    *step = (struct step){
        .type = number ? STEP_CALL : STEP_INSTANT,
        .name = name.name,
        .item_count = (uint32_t)decoder->items.count,
        .began = program_instant_ns(program, began),
        .ended = program_instant_ns(program, ended),
        .sizes = *sizes,
    };
    decoder->damaged |= step->ended < step->began;
    decoder->thread = name.thread;
    bool is_own = name.thread == decoder->stream->thread;
    decoder->out_of_order = !is_own || step->began < decoder->latest_ns;
    if (is_own)
        decoder->latest_ns = MAX_OF(decoder->latest_ns, step->ended);
}

static void take_mark(struct decoder *decoder, enum step_type type, uint64_t number)
{
    uint64_t ticks = decoder->coder.ticks = trace_changed(decoder->coder.ticks, take(decoder));
    uint64_t ns = program_instant_ns(decoder->stream->program, ticks);
    ns = decoder->latest_ns = MAX_OF(decoder->latest_ns, ns);
    decoder->step = (struct step){
        .type = type, .name = numbered(decoder, number).name, .began = ns, .ended = ns};
    decoder->thread = decoder->stream->thread;
    decoder->out_of_order = false;
}

bool decoder_next(struct decoder *decoder)
{
    // A signal handler's region may lie between a call's items and the call.
    if (decoder->step.item_count)
        decoder->items.count = 0;
    while (!decoder->damaged && has_more(decoder)) {
        uint64_t head = take(decoder), rest = head >> TRACE_TYPE_BITS;
        enum trace_record_type type = head % (1 << TRACE_TYPE_BITS);
        if (type == TRACE_RECORD_ITEM) {
            take_item(decoder, rest);
            continue;
        }
        if (type == TRACE_RECORD_CALL)
            take_call(decoder, rest);
        else
            take_mark(decoder, type == TRACE_RECORD_BEGIN ? STEP_BEGIN : STEP_END, rest);
        return !decoder->damaged;
    }
    return false;
}
