#include "exact/x86/decoder.h"

#include <Zydis/Decoder.h>
#include <asm/prctl.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/counters.h"
#include "exact/start/library.h"
#include "exact/x86/context.h"

static struct {
    __typeof__(ZydisDecoderInit) *init;
    __typeof__(ZydisDecoderDecodeInstruction) *decode;
    __typeof__(ZydisDecoderDecodeOperands) *decode_operands;
    __typeof__(ZydisEncoderEncodeInstruction) *encode;
    ZydisDecoder decoder;
} zydis;

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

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

// Only instructions that leave no flag undefined in practice: others may keep the counter's.
static bool overwrites_flags(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_ADC:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SBB:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_POPCNT:
    case ZYDIS_MNEMONIC_COMISS:
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_UCOMISD:
    case ZYDIS_MNEMONIC_VCOMISS:
    case ZYDIS_MNEMONIC_VCOMISD:
    case ZYDIS_MNEMONIC_VUCOMISS:
    case ZYDIS_MNEMONIC_VUCOMISD:
    case ZYDIS_MNEMONIC_PTEST:
    case ZYDIS_MNEMONIC_VPTEST:
        return true;
    default:
        return false;
    }
}

static enum decoding choose_transfer(const struct decoded *decoded, enum instruction_kind *kind)
{
    const ZydisDecodedInstruction *in = &decoded->instruction;
    bool direct = in->raw.imm[0].is_relative;
    // AMD and Intel disagree on what a branch does with a 16-bit operand size.
    bool narrow = (in->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) && !in->raw.rex.W;
    if (in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || narrow)
        return DECODING_UNKNOWN;
    switch (in->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        *kind = direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
        return DECODED;
    case ZYDIS_MNEMONIC_CALL:
        *kind = direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
        return DECODED;
    case ZYDIS_MNEMONIC_RET:
        *kind = INSTRUCTION_RETURN;
        return DECODED;
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
        *kind = INSTRUCTION_LOOP;
        return in->address_width == 64 ? DECODED : DECODING_UNKNOWN;
    case ZYDIS_MNEMONIC_JRCXZ:
    case ZYDIS_MNEMONIC_JECXZ:
        *kind = INSTRUCTION_LOOP;
        return DECODED;
    default:
        *kind = INSTRUCTION_CONDITIONAL;
        return DECODED;
    }
}

static enum decoding choose_kind(const struct decoded *decoded, enum instruction_kind *kind)
{
    enum {
        LEGACY_SYSCALL_VECTOR = 0x80
    };
    const ZydisDecodedInstruction *in = &decoded->instruction;
    *kind = INSTRUCTION_PLAIN;
    switch (in->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
        *kind = INSTRUCTION_SYSCALL;
        return in->length == 2 ? DECODED : DECODING_UNKNOWN;
    case ZYDIS_MNEMONIC_INT3:
        *kind = INSTRUCTION_BREAKPOINT;
        return DECODED;
    case ZYDIS_MNEMONIC_INT:
        *kind = INSTRUCTION_TRAP;
        return (uint8_t)in->raw.imm[0].value.u == LEGACY_SYSCALL_VECTOR ? DECODING_UNKNOWN
                                                                        : DECODED;
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFQ:
        *kind = INSTRUCTION_TRAP;
        return DECODED;
    case ZYDIS_MNEMONIC_RDGSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
        return DECODING_USES_GS;
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET:
    case ZYDIS_MNEMONIC_ENCLU:
        return DECODING_UNKNOWN;
    default:
        return in->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ? DECODED
                                                              : choose_transfer(decoded, kind);
    }
}

static enum decoding describe(const struct decoded *decoded, struct instruction *out)
{
    const ZydisDecodedInstruction *in = &decoded->instruction;
    enum instruction_kind kind = INSTRUCTION_PLAIN;
    enum decoding decoding = choose_kind(decoded, &kind);
    *out = (struct instruction){
        .length = in->length,
        .kind = kind,
        .modrm_offset = in->raw.modrm.offset,
        .immediate_size = kind == INSTRUCTION_PLAIN ? 0 : in->raw.imm[0].size / 8U,
        .overwrites_flags = overwrites_flags(in->mnemonic),
    };
    for (unsigned i = 0; i < in->operand_count && in->mnemonic != ZYDIS_MNEMONIC_NOP; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            if (operand->reg.value == ZYDIS_REGISTER_GS && writes)
                return DECODING_USES_GS;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            if (operand->mem.segment == ZYDIS_REGISTER_GS)
                return DECODING_USES_GS;
            if (operand->mem.base == ZYDIS_REGISTER_EIP)
                return DECODING_UNKNOWN;
            out->rip_relative |= operand->mem.base == ZYDIS_REGISTER_RIP;
            out->accesses_memory = true;
            out->stores |= writes;
        }
    }
    return decoding;
}

// Instructions that differ only in their displacement and immediate have one shape. Programs use
// few shapes, and looking one up is many times quicker than decoding.
struct shape {
    uint64_t head; // the bytes before those two, under a 1 that gives their number
    struct instruction instruction;
    uint16_t class;
};

enum {
    SHAPE_BITS = 12,
    LONGEST_HEAD = 7
};

static struct shape shapes[1 << SHAPE_BITS];

static uint64_t head_of(uint64_t bytes, unsigned length)
{
    uint64_t top = UINT64_C(1) << 8 * length;
    return (bytes & (top - 1)) | top;
}

static struct shape *shape_for(uint64_t head)
{
    return &shapes[head * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SHAPE_BITS)];
}

// 0 if what follows the head can matter.
static unsigned head_length(const ZydisDecodedInstruction *in)
{
    bool immediate_matters = in->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT ||
                             in->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
                             in->mnemonic == ZYDIS_MNEMONIC_INT ||
                             in->mnemonic == ZYDIS_MNEMONIC_ENTER;
    bool has_immediate = in->raw.imm[0].size;
    if (in->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ||
        (has_immediate && immediate_matters && !in->raw.imm[0].is_relative))
        return 0;
    if (in->raw.disp.size)
        return in->raw.disp.offset;
    return has_immediate ? in->raw.imm[0].offset : in->length;
}

enum decoding decoder_decode(const uint8_t *bytes, size_t available,
                             struct instruction *instruction, uint16_t *class)
{
    uint64_t first_bytes = 0;
    if (available == LONGEST_INSTRUCTION) {
        memcpy(&first_bytes, bytes, sizeof first_bytes);
        for (unsigned length = 1; length <= LONGEST_HEAD; length++) {
            uint64_t head = head_of(first_bytes, length);
            const struct shape *shape = shape_for(head);
            if (shape->head == head) {
                *instruction = shape->instruction;
                *class = shape->class;
                return DECODED;
            }
        }
    }
    struct decoded decoded;
    ZyanStatus status = decode_fully(bytes, available, &decoded);
    if (!ZYAN_SUCCESS(status))
        return status == ZYDIS_STATUS_NO_MORE_DATA ? DECODING_CUT_SHORT : DECODING_UNKNOWN;
    enum decoding decoding = describe(&decoded, instruction);
    if (decoding != DECODED)
        return decoding;
    struct classification found = instruction_classify(&decoded.instruction, decoded.operands);
    instruction->has_units = found.units.source != UNITS_NONE;
    *class = counters_class_number(&found.class);
    unsigned length = head_length(&decoded.instruction);
    if (available == LONGEST_INSTRUCTION && length && length <= LONGEST_HEAD) {
        uint64_t head = head_of(first_bytes, length);
        *shape_for(head) = (struct shape){head, *instruction, *class};
    }
    return DECODED;
}

static uint16_t register_bit(ZydisRegister reg)
{
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_BH)
        return 1U << (reg - ZYDIS_REGISTER_AL) % 4;
    if (reg >= ZYDIS_REGISTER_SPL && reg <= ZYDIS_REGISTER_R15B)
        return 1U << (reg - ZYDIS_REGISTER_SPL + RSP);
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15)
        return 1U << (reg - ZYDIS_REGISTER_AX) % REG_COUNT;
    return 0;
}

static bool has_extended_base(const ZydisDecodedInstruction *in)
{
    switch (in->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return !in->raw.vex.B;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return !in->raw.evex.B;
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return !in->raw.xop.B;
    default:
        return (in->attributes & ZYDIS_ATTRIB_HAS_REX) && in->raw.rex.B;
    }
}

struct instruction_details decoder_details(const uint8_t *bytes, size_t length)
{
    struct decoded decoded;
    if (!ZYAN_SUCCESS(decode_fully(bytes, length, &decoded)))
        return (struct instruction_details){0};
    struct instruction_details details = {
        .units = instruction_classify(&decoded.instruction, decoded.operands).units,
        .extended_base = has_extended_base(&decoded.instruction),
        .legacy_encoding = decoded.instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY,
    };
    for (unsigned i = 0; i < decoded.instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            details.used_registers |= register_bit(operand->reg.value);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            details.used_registers |= register_bit(operand->mem.base);
    }
    return details;
}
