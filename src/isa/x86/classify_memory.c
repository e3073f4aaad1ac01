// Loads and stores. Each memory operand that is read or written is one, hidden operands too; in a
// gather, a scatter or a `rep`, each element is. Lanes that a mask turns off move no bytes, if
// the CPU promises not to touch them.
#include "base/macros.h"
#include "isa/x86/classify_parts.h"

enum {
    CACHE_LINE_BYTES = 64,
    // A tile's shape is set at run time. The largest, 16 rows of 64 bytes, is assumed.
    TILE_BYTES = 1024,
    ENTER_LEVELS = 32,
};

static void add_load(struct instruction_class *class, unsigned bytes)
{
    class->loads++;
    class->load_bytes += bytes;
}

static void add_store(struct instruction_class *class, unsigned bytes)
{
    class->stores++;
    class->store_bytes += bytes;
}

// These name an address, and move nothing between it and the registers.
static bool is_hint(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_MPX: // no-operations, since Linux never enables MPX
        return true;
    default:
        return instruction->mnemonic == ZYDIS_MNEMONIC_CLFLUSH ||
               instruction->meta.exception_class == ZYDIS_EXCEPTION_CLASS_E12NP;
    }
}

// `enter` pushes the frame pointer, copies `level` - 1 outer ones, and pushes the new one.
static void add_enter(struct instruction_class *class, unsigned level, unsigned word_bytes)
{
    add_store(class, word_bytes);
    for (unsigned i = 0; i < level; i++) {
        if (i > 0)
            add_load(class, word_bytes);
        add_store(class, word_bytes);
    }
}

// Handles the instructions whose operands, as Zydis gives them, do not tell what they move.
static bool add_irregular(const ZydisDecodedInstruction *instruction,
                          const ZydisDecodedOperand *operands, struct instruction_class *class)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_ENTER:
        add_enter(class, operands[1].imm.value.u % ENTER_LEVELS, instruction->operand_width / 8);
        return true;
    case ZYDIS_MNEMONIC_CLZERO:
        add_store(class, CACHE_LINE_BYTES);
        return true;
    case ZYDIS_MNEMONIC_TILELOADD:
    case ZYDIS_MNEMONIC_TILELOADDT1:
        add_load(class, TILE_BYTES);
        return true;
    case ZYDIS_MNEMONIC_TILESTORED:
        add_store(class, TILE_BYTES);
        return true;
    // Like xsavec and xrstor, these count the 576 bytes that every save area has. What follows
    // depends on which state the CPU finds in use, and cannot be known.
    case ZYDIS_MNEMONIC_XSAVE:
    case ZYDIS_MNEMONIC_XSAVE64:
    case ZYDIS_MNEMONIC_XSAVEOPT:
    case ZYDIS_MNEMONIC_XSAVEOPT64:
        add_store(class, operands[0].size / 8);
        return true;
    default:
        return false;
    }
}

// Gives the last operand that touches memory, or NULL.
static const ZydisDecodedOperand *add_operands(const ZydisDecodedInstruction *instruction,
                                               const ZydisDecodedOperand *operands,
                                               struct instruction_class *class)
{
    const ZydisDecodedOperand *memory = NULL;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || !operand->actions)
            continue;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
            add_load(class, operand->size / 8);
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            add_store(class, operand->size / 8);
        memory = operand;
    }
    return memory;
}

// Whether each bit of the opmask decides the fate of one element of the memory operand.
static bool opmask_selects_elements(const ZydisDecodedInstruction *instruction,
                                    const ZydisDecodedOperand *memory)
{
    if (memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        return true;
    if (instruction->avx.broadcast.mode ||
        instruction->meta.category == ZYDIS_CATEGORY_AVX512_4FMAPS ||
        instruction->meta.category == ZYDIS_CATEGORY_AVX512_4VNNIW)
        return false;
    switch (instruction->mnemonic) {
    // The manual has these in class E4NF, and Zydis in E4.
    case ZYDIS_MNEMONIC_VCVTNE2PS2BF16:
    case ZYDIS_MNEMONIC_VDBPSADBW:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEINVQB:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEQB:
        return false;
    default:
        break;
    }
    switch (instruction->meta.exception_class) {
    // "No fault suppression": the whole operand is read.
    case ZYDIS_EXCEPTION_CLASS_E1NF:
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
        return false;
    default:
        return true;
    }
}

static void scale_bytes(struct classification *result, struct unit_measure units)
{
    result->units = units;
    result->class.scaling |= SCALES_BYTES;
    result->class.load_bytes /= units.lanes;
    result->class.store_bytes /= units.lanes;
}

static struct unit_measure vector_mask_units(const ZydisDecodedOperand *mask, unsigned lanes,
                                             unsigned element_bytes)
{
    ZydisRegister first =
        mask->reg.value >= ZYDIS_REGISTER_YMM0 ? ZYDIS_REGISTER_YMM0 : ZYDIS_REGISTER_XMM0;
    return (struct unit_measure){.source = UNITS_VECTOR_MASK,
                                 .mask_register = mask->reg.value - first,
                                 .lanes = lanes,
                                 .element_bytes = element_bytes};
}

// The size of the elements of a move whose mask is the vector in its second operand, or 0.
// maskmovq's mask is an MMX register, which cannot be measured; it counts as eight bytes.
static unsigned masked_move_element_bytes(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
        return 1;
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
        return 4;
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
        return 8;
    default:
        return 0;
    }
}

static void scale_gather_or_scatter(const ZydisDecodedInstruction *instruction,
                                    const ZydisDecodedOperand *operands,
                                    const ZydisDecodedOperand *memory,
                                    struct classification *result)
{
    // The opcode's low bit selects 64-bit indices. The wider of index and element fills the vector.
    unsigned index_bits = instruction->opcode & 1 ? 64 : 32;
    unsigned lanes = instruction->avx.vector_length / MAX_OF(index_bits, memory->size);
    result->class.scaling |= SCALES_BYTES | SCALES_ACCESSES;
    result->units = has_opmask(instruction)
                        ? opmask_units(instruction, lanes)
                        : vector_mask_units(&operands[2], lanes, memory->size / 8);
}

static bool is_repeated(const ZydisDecodedInstruction *instruction)
{
    return (instruction->meta.category == ZYDIS_CATEGORY_STRINGOP ||
            instruction->meta.category == ZYDIS_CATEGORY_IOSTRINGOP) &&
           instruction->attributes &
               (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

void classify_memory(const ZydisDecodedInstruction *instruction,
                     const ZydisDecodedOperand *operands, struct classification *result)
{
    if (is_hint(instruction) || add_irregular(instruction, operands, &result->class))
        return;
    const ZydisDecodedOperand *memory = add_operands(instruction, operands, &result->class);
    if (!memory)
        return;

    unsigned element_bytes = masked_move_element_bytes(instruction->mnemonic);
    if (is_repeated(instruction)) {
        result->class.scaling |= SCALES_BYTES | SCALES_ACCESSES;
        result->units.source = UNITS_REPEATS;
    } else if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        scale_gather_or_scatter(instruction, operands, memory, result);
    } else if (element_bytes) {
        unsigned lanes = memory->size / 8 / element_bytes;
        scale_bytes(result, vector_mask_units(&operands[1], lanes, element_bytes));
    } else if (has_opmask(instruction) && opmask_selects_elements(instruction, memory)) {
        unsigned lanes = result->units.lanes ? result->units.lanes : memory->element_count;
        scale_bytes(result, opmask_units(instruction, lanes));
    }
}
