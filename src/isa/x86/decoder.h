// The one place that sets Zydis up. Programs outside the measured process link Zydis; the
// translator loads it by hand, and so brings the addresses of its functions.
#pragma once

#include <Zydis/Decoder.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct x86_decoder {
    __typeof__(ZydisDecoderInit) *init;
    __typeof__(ZydisDecoderDecodeInstruction) *decode;
    __typeof__(ZydisDecoderDecodeOperands) *decode_operands;
    ZydisDecoder state;
};

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; // hidden ones too
};

// The caller has filled in the functions.
bool x86_decoder_init(struct x86_decoder *decoder);
// Leaving `operands` NULL saves about half of the time.
ZyanStatus x86_decoder_decode(const struct x86_decoder *decoder, const uint8_t *code, size_t size,
                              ZydisDecodedInstruction *instruction, ZydisDecodedOperand *operands);

// These use the Zydis that the program links. False if the bytes are no instruction.
bool x86_decode(const uint8_t *code, size_t size, struct decoded *decoded);
bool x86_decode_without_operands(const uint8_t *code, size_t size,
                                 ZydisDecodedInstruction *instruction);
