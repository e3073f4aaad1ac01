// Decodes the program's instructions with Zydis. The caller holds the process lock.
#pragma once

#include <Zydis/Encoder.h>

#include "exact/x86/describe.h"

struct instruction_details decoder_details(const uint8_t *bytes, size_t length);

// Encodes `mnemonic to, from` and returns its length.
size_t decoder_encode(uint8_t *bytes, ZydisMnemonic mnemonic, ZydisRegister to, ZydisRegister from);
