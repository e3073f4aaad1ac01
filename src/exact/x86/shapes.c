#include "exact/x86/shapes.h"

#include "exact/x86/assembler.h"

enum {
    SHAPE_BITS = 11,
    OPCODE_COUNT = 512,
    ESCAPED = 256
};

// Which bits of the ModRM byte choose the operation.
enum form {
    FORM_NO_MODRM = 0, // also that of an opcode which has no shape yet
    FORM_HAS_MODRM = 0x100,
    FORM_OPERANDS = FORM_HAS_MODRM,
    FORM_GROUP = FORM_HAS_MODRM | 0x38,
    FORM_WHOLE = FORM_HAS_MODRM | 0xff,
    FORM_SHAPELESS, // only Zydis can tell
};

// Bit fields are slow to change one by one, so the parts of an instruction are added as numbers.
union instruction_bits {
    struct instruction fields;
    uint32_t number;
};

_Static_assert(sizeof(struct instruction) == sizeof(uint32_t), "");

struct shape {
    uint32_t key;
    union instruction_bits instruction; // as if it had no prefix, opcode or address
    uint16_t class;
};

static uint16_t forms[OPCODE_COUNT];
// A shape lies at the place that its key hashes to, or at the other of that pair.
static struct shape shapes[1 << SHAPE_BITS];

// A CPU cannot predict what the next instruction looks like, so these are read with few branches.
struct parts {
    uint32_t key;
    unsigned opcode;
    unsigned size; // of all but the immediate
    unsigned modrm_offset;
    bool rip_relative;
    uint64_t rest; // the bytes that follow the opcode
};

// Reads up to the ModRM byte. Anything with a second legacy prefix is left to Zydis.
static inline struct parts read_opcode(const uint8_t *bytes)
{
    static const uint8_t prefix_numbers[256] = {
        [PREFIX_OPERAND_SIZE] = 1, [0xf2] = 2, [0xf3] = 3, [PREFIX_FS] = 4};
    uint64_t rest;
    memcpy(&rest, bytes, sizeof rest);
    unsigned prefix = prefix_numbers[(uint8_t)rest], size = 1;
    if (__builtin_expect(prefix, 0)) {
        rest >>= 8;
        size++;
    }
    unsigned has_rex = (rest & 0xf0) == REX, wide = has_rex & (unsigned)(rest >> 3);
    rest >>= 8 * has_rex;
    unsigned escaped = (uint8_t)rest == OPCODE_ESCAPE;
    rest >>= 8 * escaped;
    unsigned opcode = (uint8_t)rest + escaped * ESCAPED;
    return (struct parts){.key = 1U << 31 | prefix << 10 | wide << 9 | opcode,
                          .opcode = opcode,
                          .size = size + has_rex + escaped,
                          .rest = rest >> 8};
}

static inline void read_operands(unsigned form, struct parts *parts)
{
    // The bytes from ModRM to the displacement, by `mod` and `rm`.
    static const uint8_t sizes[4][8] = {
        [MOD_INDIRECT] = {1, 1, 1, 1, [RM_SIB] = 2, [RM_RIP] = 5, 1, 1},
        [MOD_DISPLACEMENT_8] = {2, 2, 2, 2, [RM_SIB] = 3, 2, 2, 2},
        [MOD_DISPLACEMENT_32] = {5, 5, 5, 5, [RM_SIB] = 6, 5, 5, 5},
        [MOD_REGISTER] = {1, 1, 1, 1, 1, 1, 1, 1},
    };
    enum {
        MOD_AND_RM = 0xc7,
        SIB_BASE = 7 << 8,
    };
    unsigned byte = (uint8_t)parts->rest, mod = byte >> 6, has_modrm = form / FORM_HAS_MODRM;
    bool has_no_base = (parts->rest & (SIB_BASE | MOD_AND_RM)) == (RM_RIP << 8 | RM_SIB);
    parts->key |= (byte & form) << 18 | (has_modrm & (mod == MOD_REGISTER)) << 26;
    parts->modrm_offset = parts->size & -has_modrm;
    parts->rip_relative = has_modrm & ((byte & MOD_AND_RM) == RM_RIP);
    parts->size += (sizes[mod][byte & 7] + 4U * has_no_base) & -has_modrm;
}

static unsigned place_of(uint32_t key)
{
    return key * 0x9e3779b1U >> (32 - SHAPE_BITS);
}

bool shapes_find(const uint8_t *bytes, struct instruction *instruction, uint16_t *class)
{
    static const union instruction_bits length = {{.length = 1}}, offset = {{.modrm_offset = 1}},
                                        relative = {{.rip_relative = 1}};
    struct parts parts = read_opcode(bytes);
    read_operands(forms[parts.opcode], &parts);
    const struct shape *shape = &shapes[place_of(parts.key)];
    if (__builtin_expect(shape->key != parts.key, 0)) {
        shape = &shapes[place_of(parts.key) ^ 1];
        if (shape->key != parts.key)
            return false;
    }
    union instruction_bits found = shape->instruction;
    found.number += parts.size * length.number + parts.modrm_offset * offset.number +
                    (parts.rip_relative & found.fields.accesses_memory) * relative.number;
    *instruction = found.fields;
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
        return FORM_SHAPELESS;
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
    if (form == FORM_SHAPELESS)
        return;
    forms[parts.opcode] = form;
    read_operands(form, &parts);
    instruction.length -= parts.size;
    instruction.modrm_offset = instruction.rip_relative = 0;
    unsigned place = place_of(parts.key);
    shapes[shapes[place].key ? place ^ 1 : place] = (struct shape){parts.key, {instruction}, class};
}
