// libdw finds the rules for an address, which is slow, so they are copied once into a flat list of
// simplified operations. Applying them runs a small stack machine: first for the frame's address,
// which is the caller's stack pointer, and then for each register that the function has saved. A
// register whose value cannot be had is marked unknown, and matters only if a later rule needs it.
#include "symbols/unwind/frame_rules.h"

#include <dwarf.h>

#include "base/array.h"

enum {
    OPERAND_STACK_SIZE = 16
};

// A DWARF expression, as a stretch of the operations in `frame_rules`.
struct expression {
    uint32_t first;
    uint32_t count;
};

struct operation {
    uint8_t code;
    uint8_t base; // the register of DW_OP_bregx
    uint64_t operand;
};

struct register_rule {
    uint8_t number;
    bool in_memory; // the expression gives where the value is, not the value
    struct expression expression;
};

// Registers with no rule keep their values.
struct frame_rules {
    bool signal_frame;
    bool outermost;
    uint8_t return_register;
    struct expression frame_address;
    ARRAY(struct register_rule) registers;
    ARRAY(struct operation) operations;
};

struct evaluation {
    const struct frame *frame;
    struct stack_memory *memory;
    uint64_t frame_address;
    size_t depth;
    uint64_t stack[OPERAND_STACK_SIZE];
};

bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    bool found = memory->read(memory->context, address, word);
    if (!found)
        memory->missing = address;
    return found;
}

// Leaves one form each of the many that DWARF has for constants and registers.
static struct operation simplify(const Dwarf_Op *op)
{
    uint8_t base = (uint8_t)MIN_OF(op->number, UINT8_MAX);
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return (struct operation){DW_OP_constu, 0, op->atom - DW_OP_lit0};
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return (struct operation){DW_OP_constu, 0, op->number};
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return (struct operation){DW_OP_bregx, op->atom - DW_OP_breg0, op->number};
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return (struct operation){DW_OP_bregx, base, op->atom == DW_OP_bregx ? op->number2 : 0};
    return (struct operation){op->atom, 0, op->number};
}

static struct expression add_expression(struct frame_rules *rules, const Dwarf_Op *ops,
                                        size_t count)
{
    struct expression expression = {(uint32_t)rules->operations.count, (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        *array_push(&rules->operations) = simplify(&ops[i]);
    return expression;
}

static bool add_register(struct frame_rules *rules, Dwarf_Frame *source, int number)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(source, number, room, &ops, &count) != 0)
        return false;
    if (!count) {
        // With no operations, `ops` tells "undefined" from "same value".
        rules->outermost |= ops && number == rules->return_register;
        return true;
    }
    bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    *array_push(&rules->registers) = (struct register_rule){
        .number = (uint8_t)number,
        .in_memory = !is_value && ops[0].atom != DW_OP_regx,
        .expression = add_expression(rules, ops, count - is_value),
    };
    return true;
}

struct frame_rules *frame_rules_create(Dwarf_Frame *source)
{
    Dwarf_Op *ops;
    size_t count;
    bool signal_frame;
    int return_register = dwarf_frame_info(source, NULL, NULL, &signal_frame);
    if (return_register < 0 || return_register >= SAMPLE_REGISTER_COUNT ||
        dwarf_frame_cfa(source, &ops, &count) != 0)
        return NULL;
    struct frame_rules *rules = memory_zeroed(1, sizeof *rules);
    rules->signal_frame = signal_frame;
    rules->return_register = (uint8_t)return_register;
    rules->frame_address = add_expression(rules, ops, count);
    for (int number = 0; number <= MAX_OF(return_register, SAMPLE_STACK_POINTER); number++) {
        if (!add_register(rules, source, number)) {
            frame_rules_destroy(rules);
            return NULL;
        }
    }
    return rules;
}

static struct expression add_slot(struct frame_rules *rules, struct stack_slot slot)
{
    *array_push(&rules->operations) =
        (struct operation){DW_OP_bregx, slot.base, (uint64_t)slot.distance};
    return (struct expression){(uint32_t)rules->operations.count - 1, 1};
}

struct frame_rules *frame_rules_of_epilogue(const struct epilogue *epilogue)
{
    struct frame_rules *rules = memory_zeroed(1, sizeof *rules);
    struct stack_slot above = epilogue->return_address;
    above.distance += (int64_t)sizeof(uint64_t);
    rules->return_register = COUNT_OF(epilogue->registers);
    rules->frame_address = add_slot(rules, above);
    for (uint8_t number = 0; number <= rules->return_register; number++) {
        struct stack_slot slot = number < rules->return_register ? epilogue->registers[number]
                                                                 : epilogue->return_address;
        if (slot.known && number != SAMPLE_STACK_POINTER) {
            struct expression place = add_slot(rules, slot);
            *array_push(&rules->registers) = (struct register_rule){number, true, place};
        }
    }
    return rules;
}

void frame_rules_destroy(struct frame_rules *rules)
{
    if (!rules)
        return;
    array_deinit(&rules->registers);
    array_deinit(&rules->operations);
    free(rules);
}

static bool is_known(const struct frame *frame, unsigned number)
{
    return number < SAMPLE_REGISTER_COUNT && frame->known >> number & 1;
}

// The operators that compilers, linkers (for PLT stubs) and OpenSSL's assembly use.
static bool combine(uint8_t code, uint64_t *left, uint64_t right)
{
    switch (code) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_drop:
        return true;
    default:
        return false;
    }
}

static enum frame_step push(struct evaluation *state, uint64_t value)
{
    if (state->depth == OPERAND_STACK_SIZE)
        return FRAME_FAILED;
    state->stack[state->depth++] = value;
    return FRAME_STEPPED;
}

static enum frame_step operate(struct evaluation *state, const struct operation *operation)
{
    const struct frame *frame = state->frame;
    if (operation->code == DW_OP_call_frame_cfa)
        return push(state, state->frame_address);
    if (operation->code == DW_OP_constu)
        return push(state, operation->operand);
    if (operation->code == DW_OP_bregx)
        return is_known(frame, operation->base)
                   ? push(state, frame->registers[operation->base] + operation->operand)
                   : FRAME_LACKS_REGISTER;
    if (!state->depth)
        return FRAME_FAILED;
    uint64_t *top = &state->stack[state->depth - 1];
    bool done = true;
    if (operation->code == DW_OP_plus_uconst)
        *top += operation->operand;
    else if (operation->code == DW_OP_deref)
        done = stack_memory_read(state->memory, *top, top);
    else
        done = --state->depth && combine(operation->code, top - 1, *top);
    return done ? FRAME_STEPPED : FRAME_FAILED;
}

static enum frame_step evaluate(struct evaluation *state, const struct frame_rules *rules,
                                struct expression expression, uint64_t *value)
{
    state->depth = 0;
    for (uint32_t i = 0; i < expression.count; i++) {
        enum frame_step step = operate(state, &rules->operations.items[expression.first + i]);
        if (step != FRAME_STEPPED)
            return step;
    }
    if (!state->depth)
        return FRAME_FAILED;
    *value = state->stack[state->depth - 1];
    return FRAME_STEPPED;
}

static void set_register(struct frame *frame, unsigned number, uint64_t value, bool known)
{
    frame->registers[number] = value;
    frame->known = (frame->known & ~(1U << number)) | (uint32_t)known << number;
}

enum frame_step frame_rules_apply(const struct frame_rules *rules, struct stack_memory *memory,
                                  struct frame *frame)
{
    if (rules->outermost)
        return FRAME_OUTERMOST;
#if defined(__x86_64__)
    // The rules of PLT stubs use the instruction pointer, which shares the return address's number.
    set_register(frame, rules->return_register, frame->pc, true);
#endif
    struct evaluation state = {.frame = frame, .memory = memory};
    enum frame_step step = evaluate(&state, rules, rules->frame_address, &state.frame_address);
    if (step != FRAME_STEPPED)
        return step;
    struct frame caller = *frame;
    set_register(&caller, SAMPLE_STACK_POINTER, state.frame_address, true);
    array_for_each (rule, &rules->registers) {
        uint64_t value = 0;
        bool known = evaluate(&state, rules, rule->expression, &value) == FRAME_STEPPED &&
                     (!rule->in_memory || stack_memory_read(memory, value, &value));
        set_register(&caller, rule->number, value, known);
    }
    if (!is_known(&caller, rules->return_register))
        return FRAME_FAILED;
    caller.pc = caller.registers[rules->return_register];
#if defined(__aarch64__)
    caller.pc &= (UINT64_C(1) << 48) - 1; // drops a pointer authentication code
#endif
    caller.called = !rules->signal_frame;
    *frame = caller;
    return caller.pc ? FRAME_STEPPED : FRAME_OUTERMOST;
}
