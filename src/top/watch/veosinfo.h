// Reads the registers of NEC vector engines through libveosinfo, which is loaded at run time.
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

enum {
    ENGINE_PMC_COUNT = 16
};

struct engine_registers {
    uint64_t user_cycles;
    uint64_t counters[ENGINE_PMC_COUNT];
    uint64_t modes; // four bits for each counter, from the top down
};

// Each engine that is online has one with a `tid` of 0, before those of its tasks.
struct engine_reading {
    int node;
    int tid;
    double hertz;
    uint64_t time_ns;
    struct engine_registers registers;
};

typedef ARRAY(struct engine_reading) engine_reading_list;

struct veosinfo;

// NULL if the library is not installed. It stays loaded.
const struct veosinfo *veosinfo_load(void);
// Adds the tasks that this user may read. After an error the list has what came before it.
MUST_USE struct error *veosinfo_read(const struct veosinfo *library, engine_reading_list *readings);
