// Decodes the program's instructions with Zydis. The caller holds the process lock.
#pragma once

#include <Zydis/Encoder.h>

#include "exact/x86/describe.h"

bool decoder_load(const char *zydis_path);

enum decoding decoder_decode(const uint8_t *bytes, size_t available,
                             struct instruction *instruction, uint16_t *class);
struct instruction_details decoder_details(const uint8_t *bytes, size_t length);

// Encodes `mnemonic to, from` and returns its length.
size_t decoder_encode(uint8_t *bytes, ZydisMnemonic mnemonic, ZydisRegister to, ZydisRegister from);
