// Decodes the program's instructions with Zydis. The caller holds the process lock.
#pragma once

#include <Zydis/Encoder.h>

#include "exact/x86/classify.h"
#include "exact/x86/instruction.h"

enum decoding {
    DECODED,
    DECODING_CUT_SHORT,
    DECODING_UNKNOWN, // invalid, newer than Zydis, or a transfer that cannot be followed
    DECODING_USES_GS,
};

// What only rare instructions need.
struct instruction_details {
    struct unit_measure units;
    uint16_t used_registers; // a bit for each general one
    bool extended_base;      // a base register would be one of r8 to r15
    bool legacy_encoding;
};

bool decoder_load(const char *zydis_path);

enum decoding decoder_decode(const uint8_t *bytes, size_t available,
                             struct instruction *instruction, uint16_t *class);
struct instruction_details decoder_details(const uint8_t *bytes, size_t length);

// Encodes `mnemonic to, from` and returns its length.
size_t decoder_encode(uint8_t *bytes, ZydisMnemonic mnemonic, ZydisRegister to, ZydisRegister from);
