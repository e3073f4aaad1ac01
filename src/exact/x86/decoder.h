// Decodes the program's instructions with Zydis. The caller holds the process lock.
#pragma once

#include <Zydis/Encoder.h>

#include "exact/code/superblocks.h"
#include "exact/x86/describe.h"

bool decoder_decode_fully(const uint8_t *bytes, size_t length, struct decoded *decoded);
struct instruction_details decoder_details(struct position position);
struct stack_use decoder_stack_use(struct position position);

// Encodes `mnemonic to, from` and returns its length.
size_t decoder_encode(uint8_t *bytes, ZydisMnemonic mnemonic, ZydisRegister to, ZydisRegister from);
// The same for a store of `size` bytes of a vector register, by its number, to `base` + `offset`.
size_t decoder_encode_vector_store(uint8_t *bytes, enum reg base, int32_t offset, unsigned vector,
                                   unsigned size);
