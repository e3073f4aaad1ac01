#include "exact/x86/shapes.h"

#include "exact/x86/assembler.h"

enum {
    SHAPE_BITS = 11,
    OPCODE_COUNT = 512,
    ESCAPED = 256
};

// How much of the ModRM byte chooses the operation.
enum form {
    FORM_UNKNOWN,
    FORM_NO_MODRM,
    FORM_OPERANDS,
    FORM_GROUP,
    FORM_WHOLE
};

struct shape {
    uint32_t key;
    struct instruction instruction; // as if it had no prefix, opcode or address
    uint16_t class;
};

static uint8_t forms[OPCODE_COUNT];
static struct shape shapes[1 << SHAPE_BITS];

struct parts {
    uint32_t key;
    unsigned opcode;
    unsigned size; // of all but the immediate
    unsigned modrm_offset;
    bool rip_relative;
};

// Reads up to the ModRM byte. Anything with a second legacy prefix is left to Zydis.
static inline struct parts read_opcode(const uint8_t *bytes)
{
    enum {
        OPERAND_SIZE = 0x66,
        REPEAT_NOT = 0xf2,
        REPEAT = 0xf3
    };
    const uint8_t *at = bytes;
    bool prefixed = *at == OPERAND_SIZE || *at == REPEAT_NOT || *at == REPEAT || *at == PREFIX_FS;
    unsigned prefix = prefixed ? *at : 0;
    at += prefixed;
    bool has_rex = (*at & 0xf0) == REX;
    unsigned wide = has_rex & (*at >> 3);
    at += has_rex;
    bool escaped = *at == OPCODE_ESCAPE;
    at += escaped;
    unsigned opcode = *at | (escaped ? ESCAPED : 0);
    return (struct parts){.key = 1U << 31 | prefix << 10 | wide << 9 | opcode,
                          .opcode = opcode,
                          .size = (unsigned)(at + 1 - bytes)};
}

static inline void read_operands(const uint8_t *bytes, enum form form, struct parts *parts)
{
    static const uint8_t displacement_size[] = {
        [MOD_DISPLACEMENT_8] = 1, [MOD_DISPLACEMENT_32] = 4, [MOD_REGISTER] = 0};
    static const uint8_t chosen_by[] = {[FORM_GROUP] = 0x38, [FORM_WHOLE] = 0xff};
    if (form == FORM_NO_MODRM)
        return;
    unsigned byte = bytes[parts->size], mod = byte >> 6;
    bool has_sib = mod != MOD_REGISTER && (byte & 7) == RM_SIB;
    bool no_base = mod == MOD_INDIRECT && ((has_sib ? bytes[parts->size + 1] : byte) & 7) == RM_RIP;
    parts->key |= (byte & chosen_by[form]) << 18 | (unsigned)(mod == MOD_REGISTER) << 26;
    parts->modrm_offset = parts->size;
    parts->rip_relative = no_base && !has_sib;
    parts->size += 1U + has_sib + displacement_size[mod] + (no_base ? 4 : 0);
}

static struct shape *shape_for(uint32_t key)
{
    return &shapes[key * 0x9e3779b1U >> (32 - SHAPE_BITS)];
}

bool shapes_find(const uint8_t *bytes, struct instruction *instruction, uint16_t *class)
{
    struct parts parts = read_opcode(bytes);
    if (forms[parts.opcode] == FORM_UNKNOWN)
        return false;
    read_operands(bytes, forms[parts.opcode], &parts);
    const struct shape *shape = shape_for(parts.key);
    if (shape->key != parts.key)
        return false;
    *instruction = shape->instruction;
    instruction->length += parts.size;
    instruction->modrm_offset = parts.modrm_offset;
    instruction->rip_relative = parts.rip_relative && instruction->accesses_memory;
    *class = shape->class;
    return true;
}

// The forms of the opcode maps in the Intel manual's volume 2, appendix A.
static enum form form_of(const ZydisDecodedInstruction *decoded, unsigned opcode)
{
    switch (opcode) {
    case 0x8f: // pop, or the start of an XOP instruction
    case 0x90: // nop, pause or xchg, by its REX prefix
    case 0xc8: // enter and int depend on their immediate
    case 0xcd:
    case ESCAPED + 0x20 ... ESCAPED + 0x23: // moves of control registers ignore `mod`
    case ESCAPED + 0x1a ... ESCAPED + 0x1b: // MPX or nop, by their address
        return FORM_UNKNOWN;
    case 0x80 ... 0x83:
    case 0x8c:
    case 0x8e:
    case 0xc0 ... 0xc1:
    case 0xc6 ... 0xc7:
    case 0xd0 ... 0xd3:
    case 0xf6 ... 0xf7:
    case 0xfe ... 0xff:
    case ESCAPED + 0x71 ... ESCAPED + 0x73:
    case ESCAPED + 0xba:
        return FORM_GROUP;
    case 0xd8 ... 0xdf:
    case ESCAPED + 0x00 ... ESCAPED + 0x01:
    case ESCAPED + 0x0d:
    case ESCAPED + 0x18 ... ESCAPED + 0x19:
    case ESCAPED + 0x1c ... ESCAPED + 0x1e:
    case ESCAPED + 0xa6 ... ESCAPED + 0xa7:
    case ESCAPED + 0xae:
    case ESCAPED + 0xc7:
        return FORM_WHOLE;
    default:
        return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM ? FORM_OPERANDS : FORM_NO_MODRM;
    }
}

void shapes_learn(const uint8_t *bytes, const ZydisDecodedInstruction *decoded,
                  struct instruction instruction, uint16_t class)
{
    struct parts parts = read_opcode(bytes);
    bool escaped = decoded->opcode_map == ZYDIS_OPCODE_MAP_0F;
    if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
        (!escaped && decoded->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT) ||
        parts.size != decoded->raw.prefix_count + 1U + escaped)
        return;
    enum form form = form_of(decoded, parts.opcode);
    if (form == FORM_UNKNOWN)
        return;
    forms[parts.opcode] = form;
    read_operands(bytes, form, &parts);
    instruction.length -= parts.size;
    *shape_for(parts.key) = (struct shape){parts.key, instruction, class};
}
