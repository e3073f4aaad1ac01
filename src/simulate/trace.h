// The trace that a thread writes during a burst, and the models read.
//
// It is a list of 64-bit words. Each execution of a block of instructions adds a header, which
// points to the block's description, and then the words of each of its accesses in order.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum access_form {
    ACCESS_PLAIN,    // words: the address
    ACCESS_MASKED,   // the address, and a bit for each lane that is used
    ACCESS_GATHERED, // the base address, a bit for each lane that is used, and the indexes
    ACCESS_REPEATED, // the first address, and the number of elements
};

enum access_flags {
    ACCESS_READS = 1 << 0,
    ACCESS_WRITES = 1 << 1,
    ACCESS_STREAMS = 1 << 2, // a store that goes past the caches
    ACCESS_ON_STACK = 1 << 3,
};

// One memory operand of one instruction.
struct traced_access {
    uint16_t offset; // of the instruction, in its block
    uint16_t size;   // in bytes; of one element, unless it is plain
    uint8_t operand; // 0, or 1 for an instruction's second
    uint8_t form;
    uint8_t flags;
    uint8_t words;
    uint8_t lanes;
    uint8_t index_size; // of a gather: the bytes of an index, and what each is multiplied by
    uint8_t scale;
};

enum block_ending {
    BLOCK_FALLS_THROUGH,    // or jumps, calls or returns in a way that is always predicted
    BLOCK_BRANCHES,         // the header's top byte is 1 if the branch was taken
    BLOCK_JUMPS_INDIRECTLY, // the next block in the trace is its target
};

struct traced_block {
    uint64_t address; // of its first instruction, as the ledger has it for that module
    uint32_t module;
    uint16_t last_offset; // of its last instruction
    uint16_t words;       // after the header
    // What exact counts have beyond one for each operand: an update's store, a gather's lanes.
    uint16_t more_accesses;
    uint8_t ending;
    uint8_t access_count;
    bool is_plain; // so are all of its accesses, and none streams
    struct traced_access accesses[];
};

enum {
    TRACE_BYTES = 32 << 10, // when it is replayed; as much again is room for the last fragment
    TRACE_TAKEN_BYTE = 7,
};

static inline const struct traced_block *trace_header_block(uint64_t header)
{
    return (const struct traced_block *)(header << 8 >> 8);
}

static inline bool trace_header_taken(uint64_t header)
{
    return header >> 8 * TRACE_TAKEN_BYTE;
}
