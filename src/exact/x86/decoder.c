#include "exact/x86/decoder.h"

#include <Zydis/Decoder.h>
#include <asm/prctl.h>

#include "base/raw_syscall.h"
#include "exact/code/counters.h"
#include "exact/start/library.h"
#include "exact/x86/context.h"
#include "exact/x86/shapes.h"

static struct {
    __typeof__(ZydisDecoderInit) *init;
    __typeof__(ZydisDecoderDecodeInstruction) *decode;
    __typeof__(ZydisDecoderDecodeOperands) *decode_operands;
    __typeof__(ZydisEncoderEncodeInstruction) *encode;
    ZydisDecoder decoder;
} zydis;

// Zydis is ordinary code: it uses SSE registers, and its stack protector reads through FS.
struct borrowed_state {
    uint8_t vectors[VECTOR_REGISTER_BYTES];
    uint64_t fs_base;
};

static uint64_t exchange_fs_base(uint64_t base)
{
    uint64_t old = 0;
    if (process.has_fsgsbase) {
        __asm__ volatile("rdfsbase %0; wrfsbase %1" : "=&r"(old) : "r"(base) : "memory");
    } else {
        raw_syscall(SYS_arch_prctl, ARCH_GET_FS, &old);
        raw_syscall(SYS_arch_prctl, ARCH_SET_FS, base);
    }
    return old;
}

static void borrow(struct borrowed_state *state)
{
    static uint64_t thread_control_block[8];
    context_save_vectors(state->vectors);
    state->fs_base = exchange_fs_base((uint64_t)thread_control_block);
}

static void give_back(const struct borrowed_state *state)
{
    exchange_fs_base(state->fs_base);
    context_restore_vectors(state->vectors);
}

bool decoder_load(const char *zydis_path)
{
    struct library library;
    if (!library_load(&library, zydis_path))
        return false;
    process.decoder = library.file.range;
    zydis.init = library_symbol(&library, "ZydisDecoderInit");
    zydis.decode = library_symbol(&library, "ZydisDecoderDecodeInstruction");
    zydis.decode_operands = library_symbol(&library, "ZydisDecoderDecodeOperands");
    zydis.encode = library_symbol(&library, "ZydisEncoderEncodeInstruction");
    if (!zydis.init || !zydis.decode || !zydis.decode_operands || !zydis.encode)
        return false;
    struct borrowed_state state;
    borrow(&state);
    ZyanStatus status =
        zydis.init(&zydis.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    give_back(&state);
    return ZYAN_SUCCESS(status);
}

static ZyanStatus decode_fully(const uint8_t *bytes, size_t available, struct decoded *decoded)
{
    ZydisDecoderContext context;
    struct borrowed_state state;
    borrow(&state);
    ZyanStatus status =
        zydis.decode(&zydis.decoder, &context, bytes, available, &decoded->instruction);
    if (ZYAN_SUCCESS(status))
        status = zydis.decode_operands(&zydis.decoder, &context, &decoded->instruction,
                                       decoded->operands, decoded->instruction.operand_count);
    give_back(&state);
    return status;
}

size_t decoder_encode(uint8_t *bytes, ZydisMnemonic mnemonic, ZydisRegister to, ZydisRegister from)
{
    ZydisEncoderRequest request = {
        .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
        .mnemonic = mnemonic,
        .operand_count = 2,
        .operands = {{.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = to},
                     {.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = from}},
    };
    ZyanUSize length = LONGEST_INSTRUCTION;
    struct borrowed_state state;
    borrow(&state);
    ZyanStatus status = zydis.encode(&request, bytes, &length);
    give_back(&state);
    return ZYAN_SUCCESS(status) ? length : 0;
}

enum decoding decoder_decode(const uint8_t *bytes, size_t available,
                             struct instruction *instruction, uint16_t *class)
{
    bool has_slack = available == LONGEST_INSTRUCTION;
    if (has_slack && shapes_find(bytes, instruction, class))
        return DECODED;
    struct decoded decoded;
    ZyanStatus status = decode_fully(bytes, available, &decoded);
    if (!ZYAN_SUCCESS(status))
        return status == ZYDIS_STATUS_NO_MORE_DATA ? DECODING_CUT_SHORT : DECODING_UNKNOWN;
    enum decoding decoding = describe_instruction(&decoded, instruction);
    if (decoding != DECODED)
        return decoding;
    struct classification found = instruction_classify(&decoded.instruction, decoded.operands);
    instruction->has_units = found.units.source != UNITS_NONE;
    *class = counters_class_number(&found.class);
    if (has_slack)
        shapes_learn(bytes, &decoded.instruction, *instruction, *class);
    return DECODED;
}

struct instruction_details decoder_details(const uint8_t *bytes, size_t length)
{
    struct decoded decoded;
    bool valid = ZYAN_SUCCESS(decode_fully(bytes, length, &decoded));
    return valid ? describe_details(&decoded) : (struct instruction_details){0};
}
