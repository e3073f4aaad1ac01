// Follows the code from an instruction to a `ret`, and notes on the way what happens to the stack
// pointer and the frame pointer. Both are kept as a distance from the value that one of them had at
// the start. Every way to a `ret` leaves the stack alike, so the first that is found will do.
#include "isa/machine_code.h"

#if defined(FATHOM_HAS_ZYDIS)

#include <Zydis/Register.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "isa/x86/decoder.h"

enum {
    DWARF_FRAME_POINTER = 6,
    DWARF_STACK_POINTER = 7,
    WORD = sizeof(uint64_t),
    MOST_INSTRUCTIONS = 16384,
    WINDOW = 512,
};

struct way {
    uint64_t address;
    struct stack_slot stack_pointer;
    struct stack_slot frame_pointer;
    uint32_t pushed; // registers whose `pop` only brings back the value that they have now
    struct epilogue found;
};

struct search {
    code_reader *read;
    void *context;
    uint8_t window[WINDOW];
    uint64_t window_start;
    size_t window_size;
    ARRAY(struct way) ways;
    struct map targets;
    int instructions;
};

static void search_deinit(struct search *search)
{
    array_deinit(&search->ways);
    map_deinit(&search->targets);
}

// -1 for an operand that is no general register.
static int dwarf_number(const ZydisDecodedOperand *operand)
{
    static const int8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return -1;
    ZydisRegister whole =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? numbers[whole - ZYDIS_REGISTER_RAX]
               : -1;
}

static struct stack_slot moved(struct stack_slot slot, int64_t distance)
{
    slot.distance += distance;
    return slot;
}

static struct stack_slot value_of(const struct way *way, ZydisRegister reg)
{
    return reg == ZYDIS_REGISTER_RSP   ? way->stack_pointer
           : reg == ZYDIS_REGISTER_RBP ? way->frame_pointer
                                       : (struct stack_slot){0};
}

// What an instruction leaves in its first operand.
static struct stack_slot result_of(const struct way *way, const struct decoded *decoded)
{
    const ZydisDecodedOperand *from = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    struct stack_slot before = value_of(way, decoded->operands[0].reg.value);
    if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && mnemonic == ZYDIS_MNEMONIC_ADD)
        return moved(before, from->imm.value.s);
    if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && mnemonic == ZYDIS_MNEMONIC_SUB)
        return moved(before, -from->imm.value.s);
    if (from->type == ZYDIS_OPERAND_TYPE_REGISTER && mnemonic == ZYDIS_MNEMONIC_MOV)
        return value_of(way, from->reg.value);
    if (mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.index == ZYDIS_REGISTER_NONE)
        return moved(value_of(way, from->mem.base), from->mem.disp.value);
    return (struct stack_slot){0};
}

static void pop(struct way *way, int number)
{
    if (number >= 0 && !(way->pushed >> number & 1))
        way->found.registers[number] = way->stack_pointer;
    way->frame_pointer.known &= number != DWARF_FRAME_POINTER;
    way->stack_pointer = moved(way->stack_pointer, WORD);
    way->stack_pointer.known &= number != DWARF_STACK_POINTER;
}

static void follow(struct way *way, const struct decoded *decoded)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    int number = decoded->instruction.operand_count_visible ? dwarf_number(first) : -1;
    if (decoded->instruction.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        way->stack_pointer = way->frame_pointer;
        pop(way, DWARF_FRAME_POINTER);
    } else if (decoded->instruction.meta.category == ZYDIS_CATEGORY_POP) {
        pop(way, number);
    } else if (decoded->instruction.meta.category == ZYDIS_CATEGORY_PUSH) {
        way->stack_pointer = moved(way->stack_pointer, -WORD);
        way->pushed |= number >= 0 && !way->found.registers[number].known ? 1U << number : 0;
    } else if (number == DWARF_STACK_POINTER && first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
        way->stack_pointer = result_of(way, decoded);
    } else if (number == DWARF_FRAME_POINTER && first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
        way->frame_pointer = result_of(way, decoded);
    }
}

static const uint8_t *fetch(struct search *search, uint64_t address, size_t *size)
{
    uint64_t within = address - search->window_start;
    if (within >= search->window_size ||
        search->window_size - within < MACHINE_LONGEST_INSTRUCTION) {
        search->window_start = address;
        search->window_size = search->read(search->context, address, search->window, WINDOW);
        within = 0;
    }
    *size = search->window_size - within;
    return search->window + within;
}

static bool is_new_target(struct search *search, uint64_t target)
{
    bool added = false;
    if (target)
        map_insert(&search->targets, target, &added);
    return added;
}

// True if the way reaches a `ret`.
static bool go(struct search *search, struct way *way)
{
    while (search->instructions++ < MOST_INSTRUCTIONS) {
        size_t size;
        const uint8_t *code = fetch(search, way->address, &size);
        struct decoded decoded;
        // Vector instructions are most of a kernel, and leave both pointers alone.
        if (!x86_decode_without_operands(code, size, &decoded.instruction) ||
            decoded.instruction.mnemonic == ZYDIS_MNEMONIC_INT3)
            return false;
        if (decoded.instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY) {
            way->address += decoded.instruction.length;
            continue;
        }
        struct step step = machine_code_step(code, size, way->address);
        way->address += step.length;
        if (step.kind == STEP_END)
            return decoded.instruction.meta.category == ZYDIS_CATEGORY_RET;
        if (step.kind == STEP_PLAIN && x86_decode(code, size, &decoded))
            follow(way, &decoded);
        if ((step.kind == STEP_BRANCH || step.kind == STEP_JUMP) &&
            is_new_target(search, step.target)) {
            struct way *other = array_push(&search->ways);
            *other = *way;
            other->address = step.target;
        }
        if (step.kind == STEP_JUMP)
            return false;
    }
    return false;
}

struct epilogue machine_code_epilogue(code_reader *read, void *context, uint64_t address)
{
    CLEANUP(search_deinit) struct search search = {.read = read, .context = context};
    *array_push(&search.ways) = (struct way){.address = address,
                                             .stack_pointer = {true, DWARF_STACK_POINTER, 0},
                                             .frame_pointer = {true, DWARF_FRAME_POINTER, 0}};
    while (search.ways.count) {
        struct way way = search.ways.items[--search.ways.count];
        if (go(&search, &way) && way.stack_pointer.known && way.stack_pointer.distance >= 0) {
            way.found.return_address = way.stack_pointer;
            return way.found;
        }
    }
    return (struct epilogue){0};
}

#else

struct epilogue machine_code_epilogue(code_reader *read, void *context, uint64_t address)
{
    (void)read, (void)context, (void)address;
    return (struct epilogue){0};
}

#endif
