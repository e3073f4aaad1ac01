// What the simulation has seen of one access or branch, over all threads. The records are added to
// at the end of each burst. simulate/observed.h explains the sums.
#pragma once

#include "ledger/layout.h"
#include "simulate/observed.h"

struct ledger_simulated_place {
    struct ledger_record record;
    uint32_t module;
    uint64_t address; // of the instruction
    // As in struct traced_access:
    uint16_t size;
    uint8_t operand;
    uint8_t form;
    uint8_t flags;
};

struct ledger_simulated_access {
    struct ledger_simulated_place place;
    struct observed_access observed;
};

struct ledger_simulated_branch {
    struct ledger_simulated_place place;
    struct observed_branch observed;
};
