// A file apart from decoder.c, so that the translator's link does not need Zydis.
#include "isa/x86/decoder.h"

static struct x86_decoder linked = {
    .init = ZydisDecoderInit,
    .decode = ZydisDecoderDecodeInstruction,
    .decode_operands = ZydisDecoderDecodeOperands,
};

__attribute__((constructor)) static void init_linked(void)
{
    x86_decoder_init(&linked);
}

bool x86_decode(const uint8_t *code, size_t size, struct decoded *decoded)
{
    return ZYAN_SUCCESS(
        x86_decoder_decode(&linked, code, size, &decoded->instruction, decoded->operands));
}

bool x86_decode_without_operands(const uint8_t *code, size_t size,
                                 ZydisDecodedInstruction *instruction)
{
    return ZYAN_SUCCESS(x86_decoder_decode(&linked, code, size, instruction, NULL));
}
