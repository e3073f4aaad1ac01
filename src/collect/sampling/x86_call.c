#include "collect/sampling/x86_call.h"

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_INDIRECT = 0xff, // its ModRM byte says which operation
    INDIRECT_CALL = 2,
    MODRM_JUMP_THROUGH_RIP = 0x25,
    PREFIX_BND = 0xf2,
    ENDBR64_WORD = (int32_t)0xfa1e0ff3,
    DIRECT_CALL_LENGTH = 5,
    LONGEST_CALL = 7, // without prefixes
};

static int32_t word_at(const uint8_t *bytes)
{
    int32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static bool is_stub(const struct module *module, uint64_t offset)
{
    uint8_t bytes[8] = {0};
    module_read(module, offset, bytes, sizeof bytes);
    const uint8_t *at = bytes + (word_at(bytes) == ENDBR64_WORD ? sizeof(int32_t) : 0);
    at += *at == PREFIX_BND;
    return at[0] == OPCODE_INDIRECT && at[1] == MODRM_JUMP_THROUGH_RIP;
}

// The length of the indirect call at `bytes`, or 0 if it is none.
static int indirect_call_length(const uint8_t *bytes)
{
    int mode = bytes[1] >> 6, operation = bytes[1] >> 3 & 7, base = bytes[1] & 7;
    if (bytes[0] != OPCODE_INDIRECT || operation != INDIRECT_CALL)
        return 0;
    if (mode == 3)
        return 2;
    bool indexed = base == 4;
    if (indexed)
        base = bytes[2] & 7;
    bool wide = mode == 2 || (mode == 0 && base == 5);
    return 2 + indexed + (mode == 1) + 4 * wide;
}

enum call_kind x86_call_before(const struct module *module, uint64_t offset, uint64_t *target)
{
    uint8_t bytes[LONGEST_CALL + 1] = {0};
    const uint8_t *end = bytes + LONGEST_CALL;
    if (offset < LONGEST_CALL ||
        module_read(module, offset - LONGEST_CALL, bytes, LONGEST_CALL) != LONGEST_CALL)
        return CALL_NONE;
    if (end[-DIRECT_CALL_LENGTH] == OPCODE_CALL) {
        *target = offset + (uint64_t)(int64_t)word_at(end - sizeof(int32_t));
        return is_stub(module, *target) ? CALL_STUB : CALL_DIRECT;
    }
    for (int length = 2; length <= LONGEST_CALL; length++) {
        if (indirect_call_length(end - length) == length)
            return CALL_INDIRECT;
    }
    return CALL_NONE;
}
