// Which data the simulated accesses touched. Objects are known by where they were defined or
// allocated, so no record holds an address that the program's data had at run time.
#pragma once

#include "base/data_kinds.h"
#include "ledger/layout.h"
#include "simulate/sightings.h"

enum {
    ALLOCATION_MOST_FRAMES = 16
};

// Names an object, or a frame of a call stack.
union ledger_name {
    struct {
        uint64_t offset : 40; // a frame's in its file; a variable's link-time address, or 0 if none
        uint64_t owner : 20;  // the number of a module, or of an allocation site
        uint64_t kind : 4;    // enum data_kind
    };
    uint64_t whole;
};

// A call stack from which memory was allocated or mapped. The process keeps its sizes up to date.
// If Python code has led there, a struct python_line follows.
struct ledger_allocation_site {
    struct ledger_record record;
    uint16_t number;
    uint16_t frame_count;
    uint64_t peak_bytes;
    uint64_t largest_bytes;
    union ledger_name frames[ALLOCATION_MOST_FRAMES]; // the last bytes of calls, innermost first
};

// One access and one object.
struct ledger_sightings {
    struct ledger_record record;
    uint32_t module; // these three are as in struct ledger_simulated_place
    uint64_t address;
    uint64_t operand;
    union ledger_name object;
    uint64_t bursts;   // in which it was seen
    uint64_t heaviest; // the most allocations that a followed one of the object has stood for
    struct sightings sightings;
};
