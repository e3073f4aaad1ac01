// Remembers Zydis's answers for common instructions, since decoding is the largest cost of starting
// a program. Instructions that differ only in registers, address and immediate have one shape.
#pragma once

#include <Zydis/DecoderTypes.h>

#include "exact/x86/instruction.h"

// LONGEST_INSTRUCTION bytes must be readable. An invalid instruction may be taken for a valid one
// of its shape, which is harmless: its copy faults as it would.
bool shapes_find(const uint8_t *bytes, struct instruction *instruction, uint16_t *class);
void shapes_learn(const uint8_t *bytes, const ZydisDecodedInstruction *decoded,
                  struct instruction instruction, uint16_t class);
