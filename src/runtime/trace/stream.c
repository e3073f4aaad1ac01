#include "runtime/trace/stream.h"

#include "runtime/clock/ticks.h"
#include "runtime/monitor/monitor.h"

enum {
    NAP_NS = 1000000,
    MOST_NAPS = 5000,
};

static void stop(struct trace_setup *setup, enum trace_stop cause)
{
    uint32_t none = TRACE_GOES_ON;
    __atomic_compare_exchange_n(&setup->stop, &none, cause, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

struct stream *stream_create(struct trace_setup *setup)
{
    if (!ticks_start())
        return NULL;
    monitor_lock();
    struct stream *stream = monitor_allocate(sizeof *stream);
    struct ledger_trace *record =
        stream ? monitor_append(LEDGER_RECORD_TRACE, sizeof *record) : NULL;
    if (record) {
        monitor_meet_thread();
        record->tid = (int32_t)raw_syscall(SYS_gettid);
        record->in_nanoseconds = ticks_are_nanoseconds;
    } else {
        stop(setup, TRACE_NO_MEMORY);
    }
    if (stream) {
        stream->record = record;
        stream->reused = 1;
        stream->ready = true;
    }
    monitor_unlock();
    return stream;
}

static bool has_drained_chunk(const struct stream *stream)
{
    return stream->reused < __atomic_load_n(&stream->record->drained, __ATOMIC_ACQUIRE);
}

static bool await_drained_chunk(const struct stream *stream, const struct trace_setup *setup)
{
    for (int naps = 0; naps < MOST_NAPS && !has_drained_chunk(stream); naps++) {
        if (__atomic_load_n(&setup->stop, __ATOMIC_RELAXED))
            break;
        raw_syscall(SYS_nanosleep, &((struct timespec){.tv_nsec = NAP_NS}), 0);
    }
    return has_drained_chunk(stream);
}

static struct trace_chunk *find_chunk(struct stream *stream, struct trace_setup *setup,
                                      uint64_t size, uint64_t *offset)
{
    const struct ledger_trace *record = stream->record;
    if (!has_drained_chunk(stream) && record->begun + 1 < stream->reused + TRACE_MOST_CHUNKS) {
        monitor_lock();
        struct trace_chunk *chunk = monitor_map_area(size, offset);
        monitor_unlock();
        if (!chunk)
            stop(setup, TRACE_NO_MEMORY);
        return chunk;
    }
    if (!await_drained_chunk(stream, setup)) {
        stop(setup, TRACE_NOT_DRAINED);
        return NULL;
    }
    uint64_t place = stream->reused++ % TRACE_MOST_CHUNKS;
    *offset = record->offsets[place];
    stream->chunks[place]->used = 0;
    return stream->chunks[place];
}

bool stream_next_chunk(struct stream *stream, struct trace_setup *setup)
{
    struct ledger_trace *record = stream->record;
    uint64_t size = stream->chunk ? TRACE_CHUNK_SIZE : TRACE_FIRST_CHUNK_SIZE, offset = 0;
    if (stream->stopped)
        return false;
    if (__atomic_add_fetch(&setup->taken, size, __ATOMIC_RELAXED) > setup->limit)
        stop(setup, TRACE_AT_LIMIT);
    struct trace_chunk *chunk = !record || __atomic_load_n(&setup->stop, __ATOMIC_RELAXED)
                                    ? NULL
                                    : find_chunk(stream, setup, size, &offset);
    if ((stream->stopped = !chunk))
        return false;
    stream->chunk = stream->chunks[record->begun % TRACE_MOST_CHUNKS] = chunk;
    stream->at = chunk->bytes;
    stream->end = (uint8_t *)chunk + size - TRACE_LONGEST_RECORD;
    record->offsets[record->begun % TRACE_MOST_CHUNKS] = offset;
    __atomic_store_n(&record->begun, record->begun + 1, __ATOMIC_RELEASE);
    return true;
}
