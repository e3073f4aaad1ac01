// The layout of a slot's sample area, shared by its writer and its reader.
//
// A sample holds the top of the stack. Large frames put their callers out of that window, so the
// reader, which unwinds, tells the writer where else to copy from. Every byte of a sample is thus
// from one moment, and a stack that is still incomplete is known to be.
#pragma once

#include <stdint.h>

#include "cpython/own_line.h"
#include "ledger/sample.h"

enum {
    SAMPLE_AREA_SIZE = 512 << 10,
    SAMPLE_HINT_COUNT = 16,
    SAMPLE_TRAIL_LENGTH = 128,
    SAMPLE_WINDOW_COUNT = 1 + SAMPLE_HINT_COUNT,
    SAMPLE_TOP_WINDOW_SIZE = 32 << 10,
    SAMPLE_HINT_WINDOW_SIZE = 4 << 10,
    // In an epilogue, unwinding rules still point at registers that were popped.
    SAMPLE_BELOW_STACK = 128,
#if defined(__x86_64__)
    SAMPLE_STACK_POINTER = 7,
#else
    SAMPLE_STACK_POINTER = 31,
#endif
};

struct sample_hints {
    uint64_t thread;                       // the record that they are for
    uint64_t stack_end;                    // no frame lies above it; 0 if unknown
    uint64_t addresses[SAMPLE_HINT_COUNT]; // ascending, but unused ones are 0
};

// Where the thread last ran. Samples are gone once they are drained, so `fathom top` reads this.
struct sample_trail {
    uint64_t thread; // the record that it is for
    uint64_t count;  // address N is at N % SAMPLE_TRAIL_LENGTH
    uint64_t addresses[SAMPLE_TRAIL_LENGTH];
    struct python_line script; // of the last sample
};

// What the reader writes.
struct sample_feedback {
    uint64_t tail;
    struct sample_hints hints;
    struct sample_trail trail;
};

// Positions only grow; the byte at position N is `bytes[N % SAMPLE_RING_CAPACITY]`.
struct sample_ring {
    uint64_t head;    // stored after the entries before it
    uint64_t restart; // positions before it hold nothing, even if `tail` is lower
    uint64_t lost;
    uint64_t committed; // bytes of the area that are safe to touch
    // The reader frees all but the first page of a ring that has long been empty. It makes `trims`
    // odd, goes ahead only if it then finds no writer at work, and makes it even again.
    uint32_t writing;
    uint32_t trims;
    uint64_t trims_seen; // by the writer
    struct sample_feedback feedback;
    char bytes[];
};

enum {
    SAMPLE_RING_CAPACITY = SAMPLE_AREA_SIZE - sizeof(struct sample_ring)
};

// Followed by `size` bytes, a multiple of 8. An annex has the same head, with its kind for an
// address.
struct sample_window {
    uint64_t address;
    uint64_t size;
};

// Followed by its windows. An entry never wraps: a size of 0 sends the reader to the ring's start.
struct sample_entry {
    uint64_t size; // with this head and the windows
    uint64_t lost; // the ring's total when this was written
    struct sample sample;
};
