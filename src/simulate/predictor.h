// A branch predictor after TAGE (Seznec and Michaud, 2006). Each table is looked up by the branch
// and a longer stretch of the branches before it, and the longest that knows the situation
// predicts. A wrong prediction makes an entry in a longer table. Returns are taken to be predicted.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PREDICTOR_TABLES = 5,
    PREDICTOR_TABLE_BITS = 12,
    PREDICTOR_BASE_BITS = 14,
    PREDICTOR_HISTORY = 256,
    PREDICTOR_TARGET_TABLES = 3,
    PREDICTOR_TARGET_BITS = 11,
};

// Zeros are a predictor that knows nothing.
struct predictor {
    uint64_t hashes[PREDICTOR_HISTORY]; // of all outcomes up to each of the last branches
    uint32_t branches;
    uint32_t repeats;    // how often the last branch has gone the same way running, as predicted
    uint64_t last_event; // its address, and whether it was taken
    struct base_entry {
        int8_t confidence; // taken if it is not negative
        uint8_t mistakes;  // up to a limit; a branch with none needs no other table
    } base[1 << PREDICTOR_BASE_BITS];
    struct tagged_entry {
        uint16_t tag;
        int8_t confidence;
        uint8_t usefulness;
    } tables[PREDICTOR_TABLES][1 << PREDICTOR_TABLE_BITS];
    struct target_entry {
        uint32_t target;
        uint16_t tag;
        uint16_t confidence;
    } targets[PREDICTOR_TARGET_TABLES][1 << PREDICTOR_TARGET_BITS];
};

// Each learns the outcome, and says whether it was mispredicted.
bool predictor_consult(struct predictor *predictor, uint64_t address, bool taken);
bool predictor_indirect(struct predictor *predictor, uint64_t address, uint64_t target);

// Once a long loop has filled the whole history, another iteration changes nothing.
static inline bool predictor_conditional(struct predictor *predictor, uint64_t address, bool taken)
{
    if (predictor->repeats >= PREDICTOR_HISTORY && predictor->last_event == 2 * address + taken)
        return false;
    return predictor_consult(predictor, address, taken);
}
