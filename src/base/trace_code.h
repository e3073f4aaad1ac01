// The bytes of a trace, as a thread writes them and a profile keeps them.
//
// A stream is a sequence of records, each a head and some numbers, all in LEB128. Calls are written
// when they end, after their items. Times are ticks, as differences. Programs repeat themselves, so
// sizes and items are written only where they differ from the last time at that place.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum trace_record_type {
    TRACE_RECORD_CALL,
    TRACE_RECORD_BEGIN, // of a region
    TRACE_RECORD_END,
    TRACE_RECORD_ITEM,
};

// What a call had to do with others.
enum trace_item_kind {
    TRACE_ITEM_NONE,
    TRACE_ITEM_SEND,
    TRACE_ITEM_SEND_DONE, // it completed a send that an earlier call had started
    TRACE_ITEM_RECEIVE,
    TRACE_ITEM_PROBE,
    TRACE_ITEM_TRANSFER,
    TRACE_ITEM_COLLECTIVE,   // `peer` is the root
    TRACE_ITEM_TEAM_BARRIER, // `context` is the team and `tag` its size; `amount`: ticks in tasks
    TRACE_ITEM_LOCK,         // `amount` tells the lock, with `peer`, `group` and `context`
    TRACE_ITEM_UNLOCK,
};

enum {
    TRACE_TYPE_BITS = 2,
    TRACE_ITEM_FIELDS = 9,
    TRACE_PLACES = 64,
    TRACE_LONGEST_RECORD = 10 * (TRACE_ITEM_FIELDS + 1),
    TRACE_OWN_PROCESS = -2, // the peer of a lock that only threads share
};

// Those that change most often come first, where their bits fit in a head of one byte.
struct trace_item {
    union {
        struct {
            int64_t sequence; // among the messages of its channel, or collectives of its context
            int64_t posted;   // ticks from the call that started it to this one
            int64_t peer;     // a rank of the job, or negative
            int64_t amount;   // bytes
            int64_t tag;
            int64_t kind;
            int64_t group;   // its number in the process; 0 for the whole job
            int64_t context; // tells communicators of one group apart
            int64_t origin;  // the name of the call that started it, or 0
        };
        uint64_t fields[TRACE_ITEM_FIELDS];
    };
};

// Writer and reader keep this alike. It starts as zeros.
struct trace_coder {
    uint64_t ticks;
    uint32_t place; // of the next item
    struct trace_sizes {
        uint64_t sent;
        uint64_t received;
    } sizes[TRACE_PLACES];
    struct trace_item items[TRACE_PLACES];
};

static inline uint8_t *trace_put(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at = (uint8_t)number;
    return at + 1;
}

static inline uint8_t *trace_put_change(uint8_t *at, uint64_t from, uint64_t to)
{
    return trace_put(at, (to - from) << 1 ^ (uint64_t)((int64_t)(to - from) >> 63));
}

static inline uint64_t trace_changed(uint64_t from, uint64_t change)
{
    return from + (change >> 1 ^ -(change & 1));
}

// What the next item is expected to be. The caller makes it that item.
static inline struct trace_item *trace_expect_item(struct trace_coder *coder)
{
    struct trace_item *expected = &coder->items[coder->place++ % TRACE_PLACES];
    expected->fields[0]++;
    return expected;
}

static inline void trace_pass_call(struct trace_coder *coder, uint32_t name, uint64_t ended)
{
    coder->ticks = ended;
    coder->place = name * 11;
}

// Each of these writes at most TRACE_LONGEST_RECORD bytes, and gives their end.

static inline uint8_t *trace_put_item(struct trace_coder *coder, uint8_t *at,
                                      const struct trace_item *item)
{
    struct trace_item *expected = trace_expect_item(coder);
    uint32_t changes = 0;
#pragma GCC unroll 16
    for (unsigned i = 0; i < TRACE_ITEM_FIELDS; i++)
        changes |= (uint32_t)(item->fields[i] != expected->fields[i]) << i;
    at = trace_put(at, changes << TRACE_TYPE_BITS | TRACE_RECORD_ITEM);
    for (; changes; changes &= changes - 1) {
        int i = __builtin_ctz(changes);
        at = trace_put_change(at, expected->fields[i], item->fields[i]);
        expected->fields[i] = item->fields[i];
    }
    return at;
}

// Name 0 is no call: an instant that carries an item.
static inline uint8_t *trace_put_call(struct trace_coder *coder, uint8_t *at, uint32_t name,
                                      uint64_t began, uint64_t ended, struct trace_sizes sizes)
{
    struct trace_sizes *last = &coder->sizes[name % TRACE_PLACES];
    bool resized = last->sent != sizes.sent || last->received != sizes.received;
    ended = ended > began ? ended : began;
    at = trace_put(at, ((uint64_t)name << 1 | resized) << TRACE_TYPE_BITS | TRACE_RECORD_CALL);
    at = trace_put(trace_put_change(at, coder->ticks, began), ended - began);
    if (resized) {
        at = trace_put(trace_put(at, sizes.sent), sizes.received);
        *last = sizes;
    }
    trace_pass_call(coder, name, ended);
    return at;
}

static inline uint8_t *trace_put_mark(struct trace_coder *coder, uint8_t *at,
                                      enum trace_record_type type, uint32_t name, uint64_t ticks)
{
    at = trace_put(at, (uint64_t)name << TRACE_TYPE_BITS | type);
    at = trace_put_change(at, coder->ticks, ticks);
    coder->ticks = ticks;
    return at;
}
