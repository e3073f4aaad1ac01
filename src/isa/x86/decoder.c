#include "isa/x86/decoder.h"

bool x86_decoder_init(struct x86_decoder *decoder)
{
    return decoder->init && decoder->decode && decoder->decode_operands &&
           ZYAN_SUCCESS(
               decoder->init(&decoder->state, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64));
}

ZyanStatus x86_decoder_decode(const struct x86_decoder *decoder, const uint8_t *code, size_t size,
                              ZydisDecodedInstruction *instruction, ZydisDecodedOperand *operands)
{
    ZydisDecoderContext context;
    ZyanStatus status = decoder->decode(&decoder->state, &context, code, size, instruction);
    if (!ZYAN_SUCCESS(status) || !operands)
        return status;
    return decoder->decode_operands(&decoder->state, &context, instruction, operands,
                                    instruction->operand_count);
}
