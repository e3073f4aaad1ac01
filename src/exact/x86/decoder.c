#include "exact/x86/decoder.h"

#include <cpuid.h>

#include "exact/code/counters.h"
#include "exact/start/library.h"
#include "exact/x86/abi.h"
#include "exact/x86/shapes.h"
#include "loader/own_memory.h"

static struct x86_decoder decoder;
static __typeof__(ZydisEncoderEncodeInstruction) *encode;

enum {
    SSE_TO_AVX_512 = 0xe6, // parts of the XSAVE state
    SSE_TO_AVX_512_BYTES = 2688,
};

// Zydis is ordinary code: it uses whatever vector registers it was built for, and its stack
// protector reads through FS.
static struct {
    _Alignas(64) uint8_t vectors[SSE_TO_AVX_512_BYTES];
    uint64_t fs_base;
    bool by_xsave;
} borrowed;

static void borrow(void)
{
    static uint64_t thread_control_block[8];
    if (borrowed.by_xsave)
        __asm__ volatile("xsave64 %0"
                         : "+m"(borrowed.vectors)
                         : "a"(SSE_TO_AVX_512), "d"(0)
                         : "memory");
    else
        __asm__ volatile("fxsave64 %0" : "+m"(borrowed.vectors)::"memory");
    borrowed.fs_base = abi_exchange_fs_base((uint64_t)thread_control_block);
}

static void give_back(void)
{
    abi_exchange_fs_base(borrowed.fs_base);
    if (borrowed.by_xsave)
        __asm__ volatile("xrstor64 %0" ::"m"(borrowed.vectors), "a"(SSE_TO_AVX_512), "d"(0)
                         : "memory");
    else
        __asm__ volatile("fxrstor64 %0" ::"m"(borrowed.vectors) : "memory");
}

static bool has_xsave(void)
{
    unsigned version, brand, features, older_features;
    __cpuid(1, version, brand, features, older_features);
    return features & bit_OSXSAVE;
}

bool decoder_load(const char *library_path)
{
    struct library library;
    if (!library_load(&library, library_path))
        return false;
    borrowed.by_xsave = has_xsave();
    process.decoder = library.file.range;
    own_memory_adopt(process.decoder);
    decoder.init = library_symbol(&library, "ZydisDecoderInit");
    decoder.decode = library_symbol(&library, "ZydisDecoderDecodeInstruction");
    decoder.decode_operands = library_symbol(&library, "ZydisDecoderDecodeOperands");
    encode = library_symbol(&library, "ZydisEncoderEncodeInstruction");
    borrow();
    bool is_ready = encode && x86_decoder_init(&decoder);
    give_back();
    return is_ready;
}

static ZyanStatus decode_fully(const uint8_t *bytes, size_t available, struct decoded *decoded)
{
    borrow();
    ZyanStatus status =
        x86_decoder_decode(&decoder, bytes, available, &decoded->instruction, decoded->operands);
    give_back();
    return status;
}

static size_t encode_request(uint8_t *bytes, const ZydisEncoderRequest *request)
{
    ZyanUSize length = LONGEST_INSTRUCTION;
    borrow();
    ZyanStatus status = encode(request, bytes, &length);
    give_back();
    return ZYAN_SUCCESS(status) ? length : 0;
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
    return encode_request(bytes, &request);
}

// The shorter encoding is used where it will do, since the CPU may have no other.
size_t decoder_encode_vector_store(uint8_t *bytes, enum reg base, int32_t offset, unsigned vector,
                                   unsigned size)
{
    ZydisRegister first = size == 64   ? ZYDIS_REGISTER_ZMM0
                          : size == 32 ? ZYDIS_REGISTER_YMM0
                                       : ZYDIS_REGISTER_XMM0;
    ZydisEncoderRequest request = {
        .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
        .mnemonic = ZYDIS_MNEMONIC_VMOVUPS,
        .operand_count = 2,
        .operands = {{.type = ZYDIS_OPERAND_TYPE_MEMORY,
                      .mem = {.base = ZYDIS_REGISTER_RAX + base,
                              .displacement = offset,
                              .size = (ZyanU16)size}},
                     {.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = first + vector}},
    };
    if (size == 64 || vector >= 16) {
        request.operands[request.operand_count++] = request.operands[1];
        request.operands[1].reg.value = ZYDIS_REGISTER_K0;
    }
    return encode_request(bytes, &request);
}

__attribute__((noinline)) static enum decoding decode_and_learn(const uint8_t *bytes,
                                                                size_t available,
                                                                struct instruction *instruction,
                                                                uint16_t *class)
{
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
    if (available == LONGEST_INSTRUCTION)
        shapes_learn(bytes, &decoded.instruction, *instruction, *class);
    return DECODED;
}

enum decoding decoder_decode(const uint8_t *bytes, size_t available,
                             struct instruction *instruction, uint16_t *class)
{
    if (available == LONGEST_INSTRUCTION && shapes_find(bytes, instruction, class))
        return DECODED;
    // With variables of its own, the caller's can stay in registers.
    struct instruction learned = {0};
    uint16_t learned_class = 0;
    enum decoding decoding = decode_and_learn(bytes, available, &learned, &learned_class);
    *instruction = learned;
    *class = learned_class;
    return decoding;
}

bool decoder_decode_fully(const uint8_t *bytes, size_t length, struct decoded *decoded)
{
    return ZYAN_SUCCESS(decode_fully(bytes, length, decoded));
}

static bool decode_again(struct position position, struct decoded *decoded)
{
    return decoder_decode_fully(position_bytes(position), position_instruction(position).length,
                                decoded);
}

struct instruction_details decoder_details(struct position position)
{
    struct decoded decoded;
    return decode_again(position, &decoded) ? describe_details(&decoded)
                                            : (struct instruction_details){0};
}

struct stack_use decoder_stack_use(struct position position)
{
    struct decoded decoded;
    return decode_again(position, &decoded) ? describe_stack_use(&decoded)
                                            : (struct stack_use){.is_unknown = true};
}
