#include "exact/x86/lanes.h"

#include <cpuid.h>

#include "exact/code/counters.h"
#include "exact/x86/counting.h"
#include "exact/x86/decoder.h"

enum {
    LONGEST_HOLD = 32, // a bit for each in a counter's `sharers`
    // Other inserted code borrows RCX and R11 meanwhile, and one more for a distant operand.
    HOLDERS = UINT16_MAX & ~(1U << RSP | LOOKUP_REGISTERS),
    MOST_HELD_AT_ONCE = 3,
    OPCODE_ADD_TO_MEMORY = 0x01,
    OPCODE_POPCNT = 0x0fb8,
    PREFIX_REPEAT = 0xf3,
    EXTENSION_AND = 4,
};

// Whether the CPU has `kmovb`. Among those with AVX-512, only the Xeon Phi does not.
static bool has_byte_masks(void)
{
    static unsigned features;
    if (!features) {
        unsigned subleaves, more, rest;
        __cpuid_count(7, 0, subleaves, features, more, rest);
    }
    return features & bit_AVX512DQ;
}

static unsigned load_opmask(struct builder *builder, struct unit_measure units, enum reg into)
{
    unsigned bits = units.lanes > 32 ? 64 : units.lanes > 16 ? 32 : 16;
    if (units.lanes <= 8 && has_byte_masks())
        bits = 8;
    ZydisMnemonic mnemonic = bits == 64   ? ZYDIS_MNEMONIC_KMOVQ
                             : bits == 32 ? ZYDIS_MNEMONIC_KMOVD
                             : bits == 16 ? ZYDIS_MNEMONIC_KMOVW
                                          : ZYDIS_MNEMONIC_KMOVB;
    ZydisRegister to = bits == 64 ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_EAX;
    builder->at +=
        decoder_encode(builder->at, mnemonic, to + into, ZYDIS_REGISTER_K0 + units.mask_register);
    return bits;
}

unsigned lanes_load_mask(struct builder *builder, struct unit_measure units, bool legacy_encoding,
                         enum reg into)
{
    if (units.source == UNITS_OPMASK)
        return load_opmask(builder, units, into);
    unsigned bytes = units.lanes * units.element_bytes;
    ZydisMnemonic mnemonic = units.element_bytes == 8   ? ZYDIS_MNEMONIC_VMOVMSKPD
                             : units.element_bytes == 4 ? ZYDIS_MNEMONIC_VMOVMSKPS
                             : legacy_encoding          ? ZYDIS_MNEMONIC_PMOVMSKB
                                                        : ZYDIS_MNEMONIC_VPMOVMSKB;
    ZydisRegister first = bytes > 16 ? ZYDIS_REGISTER_YMM0 : ZYDIS_REGISTER_XMM0;
    builder->at += decoder_encode(builder->at, mnemonic, ZYDIS_REGISTER_EAX + into,
                                  first + units.mask_register);
    return (bytes > 16 ? 32U : 16U) / units.element_bytes;
}

static bool holds_any(const struct builder *builder)
{
    return builder->counted_masks < builder->mask_count;
}

unsigned lanes_distance(const struct builder *builder)
{
    return holds_any(builder) ? (unsigned)builder->hold_end - builder->ordinal : UINT_MAX;
}

// The distance to the last instruction within reach that overwrites all the flags, or 0.
static unsigned longest_hold(struct position position)
{
    const struct instruction *instructions = &position.superblock->instructions[position.ordinal];
    unsigned length = 0;
    for (unsigned i = 1; i <= LONGEST_HOLD && instructions[i].kind == INSTRUCTION_PLAIN; i++) {
        if (instructions[i].overwrites_flags && !instructions[i].needs_carry)
            length = i;
    }
    return length;
}

static bool is_same_mask(struct unit_measure a, struct unit_measure b)
{
    return a.source == b.source && a.mask_register == b.mask_register && a.lanes == b.lanes &&
           a.element_bytes == b.element_bytes;
}

struct hold {
    uint32_t sharers;
    unsigned used_registers;
};

// Finds which of the next `length` instructions use the mask before anything changes it, and which
// general registers cannot hold it because they use them.
static struct hold plan_hold(struct position position, unsigned length, struct unit_measure units)
{
    struct hold hold = {0};
    bool is_intact = true;
    for (unsigned i = 0; i < length; i++, position = position_next(position)) {
        struct instruction_details details = decoder_details(position);
        if (is_intact && is_same_mask(details.units, units))
            hold.sharers |= 1U << i;
        uint32_t written =
            units.source == UNITS_OPMASK ? details.written_opmasks : details.written_vectors;
        is_intact &= !(written >> units.mask_register & 1);
        hold.used_registers |= details.used_registers;
    }
    return hold;
}

// A register that an unrolled loop never uses needs saving only in the first copy.
static void borrow(struct builder *builder, enum reg holder)
{
    builder->spilled |= builder->saved_for_loop & 1U << holder;
    builder_spill(builder, 1U << holder);
    builder->saved_for_loop |= builder->unused_by_loop & 1U << holder;
}

static uint16_t offset_in_fragment(const struct builder *builder)
{
    return (uint16_t)(builder->at - builder->code);
}

// Whether an earlier instruction has already loaded the mask of the builder's instruction.
static bool is_held(const struct builder *builder)
{
    for (unsigned i = builder->counted_masks; i < builder->mask_count; i++) {
        const struct held_mask *mask = &builder->masks[i];
        if (mask->sharers >> (position_number(builder->position) - mask->first) & 1)
            return true;
    }
    return false;
}

bool lanes_hold(struct builder *builder)
{
    if (is_held(builder))
        return true;
    struct position position = builder->position;
    if (builder->variant != VARIANT_PLAIN || position.superblock->is_volatile ||
        builder->mask_count == BUILDER_MOST_MASKS ||
        builder->mask_count - builder->counted_masks == MOST_HELD_AT_ONCE)
        return false;
    unsigned length = holds_any(builder) ? lanes_distance(builder) : longest_hold(position);
    struct instruction_details details = decoder_details(position);
    // A legacy encoding means a string instruction, which has no mask, or `maskmovdqu`, which also
    // runs on CPUs that lack `popcnt`.
    if (!length || details.legacy_encoding)
        return false;
    struct unit_measure units = details.units;
    struct hold hold = plan_hold(position, length, units);
    unsigned candidates = HOLDERS & ~hold.used_registers & ~builder->spilled;
    if (!candidates)
        return false;

    enum reg holder = 31 - __builtin_clz((candidates & builder->unused_by_loop) ?: candidates);
    borrow(builder, holder);
    unsigned bits = lanes_load_mask(builder, units, false, holder);
    builder->hold_end = (uint16_t)(builder->ordinal + length);
    builder->masks[builder->mask_count++] = (struct held_mask){
        .first = position_number(position),
        .sharers = hold.sharers,
        .loaded = offset_in_fragment(builder),
        .holder = (uint8_t)holder,
        .lanes = units.lanes,
        .has_other_bits = bits > units.lanes,
    };
    return true;
}

// Each place has a counter of its own, so that the copies of an unrolled loop do not wait for one
// another's stores.
static void count_mask(struct builder *builder, struct held_mask *mask)
{
    code_cursor *at = &builder->at;
    uint32_t counter = counters_add(LEDGER_COUNTER_UNITS, mask->sharers, mask->first, 1);
    count_prepare(builder, counter, RECOVERY_FLAGS_LOST);
    if (mask->has_other_bits) {
        emit_with_register(at, SIZE_32, OPCODE_GROUP_1, EXTENSION_AND, mask->holder);
        emit_32(at, (1U << mask->lanes) - 1);
    }
    emit_byte(at, PREFIX_REPEAT);
    emit_with_register(at, SIZE_64, OPCODE_POPCNT, mask->holder, mask->holder);
    mask->summed = offset_in_fragment(builder);
    emit_with_memory(at, SIZE_64, OPCODE_ADD_TO_MEMORY, mask->holder, counter_memory(counter));
    mask->counted = offset_in_fragment(builder);
    builder_restore(builder, 1U << mask->holder);
}

void lanes_count(struct builder *builder)
{
    builder_add_point(builder, RECOVERY_FLAGS_LOST);
    for (; holds_any(builder); builder->counted_masks++)
        count_mask(builder, &builder->masks[builder->counted_masks]);
}
