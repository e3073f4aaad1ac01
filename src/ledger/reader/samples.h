// Drains one slot's sample ring, and trusts nothing in it.
#pragma once

#include "cpython/stack.h"
#include "ledger/reader/reader.h"
#include "ledger/sample_ring.h"

struct stack_window {
    uint64_t address;
    uint64_t size;
    const char *bytes;
};

struct stack_sample {
    struct sample sample; // its kind is valid; its thread may be one that the reader lacks
    bool after_gap;       // samples just before it were lost
    const struct python_stack *python; // checked; NULL if it has none
    const struct flop_gain *flop_gains;
    size_t flop_gain_count;
    size_t window_count;
    struct stack_window windows[SAMPLE_WINDOW_COUNT];
};

// `{0}` is a ring that has not been read yet.
struct sample_reader {
    bool started;
    bool gap;
    bool is_behind; // the last drain left samples
    bool is_large;  // the ring has more than a few pages
    uint32_t trims;
    uint64_t lost; // all that the writer has had no room for
    uint64_t lost_before_tail;
    struct sample_feedback feedback;
};

// Returns false to leave the sample, and those after it, for the next drain.
typedef bool sample_visitor(void *context, const struct stack_sample *sample);

MUST_USE struct error *sample_reader_drain(struct sample_reader *samples,
                                           const struct ledger_reader *reader,
                                           const struct ledger_slot *slot, sample_visitor *visit,
                                           void *context);

// Frees the pages of a ring that is empty, for a thread that is idle.
void sample_reader_trim(struct sample_reader *samples, const struct ledger_reader *reader,
                        const struct ledger_slot *slot);

// What unwinding `sample` showed; a visitor calls these, and later samples are the better for it.
void sample_reader_hint_end(struct sample_reader *samples, const struct stack_sample *sample,
                            uint64_t stack_end);
void sample_reader_hint_address(struct sample_reader *samples, const struct stack_sample *sample,
                                uint64_t address);

// False if the sample holds no copy of the word at `address`.
bool stack_sample_read(const struct stack_sample *sample, uint64_t address, uint64_t *word);
