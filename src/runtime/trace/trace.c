#include "runtime/trace/trace.h"

#include <fathom.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/raw_text.h"
#include "ledger/channel.h"
#include "loader/own_memory.h"
#include "runtime/clock/ticks.h"
#include "runtime/trace/filter.h"
#include "runtime/trace/stream.h"

bool trace_is_on;

static struct trace_setup *setup;
static bool paused;
static uint32_t names;
static struct stream none;
static THREAD_LOCAL struct stream *own_stream = &none;

void trace_start(const char *folder)
{
    static char bytes[PATH_MAX]; // a signal handler's stack may be small
    struct raw_text path = RAW_TEXT(bytes);
    raw_text_add(&path, folder);
    raw_text_add(&path, "/" TRACE_SETUP_NAME);
    long fd = setup ? -1 : channel_open_file(bytes, O_RDWR);
    if (raw_failed(fd))
        return;
    long size = raw_syscall(SYS_lseek, fd, 0, SEEK_END);
    long address = raw_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    raw_syscall(SYS_close, fd);
    if (raw_failed(address) || size <= (long)sizeof *setup)
        return;
    own_memory_adopt((struct range){(uint64_t)address, (uint64_t)(address + size)});
    setup = (struct trace_setup *)address;
    paused = setup->starts_paused;
    trace_is_on = true;
}

uint32_t trace_name_for(const char *text, size_t length)
{
    return filter_passes(setup->patterns, text, length) ? ++names : 0;
}

void fathom_trace_pause(void)
{
    __atomic_store_n(&paused, true, __ATOMIC_RELAXED);
}

void fathom_trace_resume(void)
{
    __atomic_store_n(&paused, false, __ATOMIC_RELAXED);
}

static inline bool is_paused(void)
{
    return __atomic_load_n(&paused, __ATOMIC_RELAXED);
}

static __attribute__((noinline)) struct stream *take_slowly(void)
{
    if (!own_stream->ready)
        own_stream = stream_create(setup) ?: &none;
    struct stream *stream = own_stream;
    if (stream->busy)
        __atomic_add_fetch(&setup->lost_records, 1, __ATOMIC_RELAXED);
    if (!stream->ready || stream->busy)
        return NULL;
    stream->busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (stream->at < stream->end || stream_next_chunk(stream, setup))
        return stream;
    stream->busy = false;
    return NULL;
}

// The thread's stream, with room for a record, or NULL.
static inline struct stream *take(void)
{
    struct stream *stream = own_stream;
    if (__builtin_expect(stream->ready && !stream->busy, true)) {
        stream->busy = true;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (__builtin_expect(stream->at < stream->end, true))
            return stream;
        stream->busy = false;
    }
    return take_slowly();
}

static inline void release(struct stream *stream, uint8_t *end)
{
    stream->at = end;
    __atomic_store_n(&stream->chunk->used, (uint64_t)(end - stream->chunk->bytes),
                     __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stream->busy = false;
}

static inline void put_item(const struct trace_item *item)
{
    struct stream *stream = take();
    if (stream) {
        stream->has_items = true;
        release(stream, trace_put_item(&stream->coder, stream->at, item));
    }
}

static inline void put_call(uint32_t name, uint64_t began, uint64_t ended, struct trace_sizes sizes)
{
    struct stream *stream = take();
    if (stream) {
        stream->has_items = false;
        release(stream, trace_put_call(&stream->coder, stream->at, name, began, ended, sizes));
    }
}

void trace_item(const struct ledger_site *site, const struct trace_item *item)
{
    if (site && site->trace_name && !is_paused())
        put_item(item);
}

void trace_call(const struct ledger_site *site, uint64_t began, uint64_t ended, uint64_t sent,
                uint64_t received)
{
    // Another thread may have paused the trace since the items.
    if (!is_paused() || own_stream->has_items)
        put_call(site->trace_name, began, ended, (struct trace_sizes){sent, received});
}

void trace_instant(const struct trace_item *item)
{
    if (is_paused())
        return;
    uint64_t now = ticks_now();
    put_item(item);
    put_call(0, now, now, (struct trace_sizes){0});
}

static inline bool put_mark(enum trace_record_type type, uint32_t name, uint64_t ticks)
{
    struct stream *stream = take();
    if (stream)
        release(stream, trace_put_mark(&stream->coder, stream->at, type, name, ticks));
    return stream;
}

bool trace_region_begin(uint32_t name, uint64_t ticks)
{
    return !is_paused() && put_mark(TRACE_RECORD_BEGIN, name, ticks);
}

void trace_region_end(uint32_t name, uint64_t ticks)
{
    put_mark(TRACE_RECORD_END, name, ticks);
}
