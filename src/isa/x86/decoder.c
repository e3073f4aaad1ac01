#include "isa/x86/decoder.h"

bool x86_decoder_init(struct x86_decoder *decoder)
{
    if (!decoder->init || !decoder->decode || !decoder->decode_operands ||
        ZYAN_FAILED(
            decoder->init(&decoder->state, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)))
        return false;
#ifdef ZYDIS_ATTRIB_HAS_REX2 // Zydis 5
    // The translator knows neither APX's 16 further registers nor its prefixes, so a program that
    // uses them must go native, as it does with Zydis 4.
    decoder->state.decoder_mode &= ~(1U << ZYDIS_DECODER_MODE_APX);
#endif
    return true;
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
