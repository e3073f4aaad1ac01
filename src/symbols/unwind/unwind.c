// Each step applies the DWARF rules of the frame's address. Where there are none, or they need a
// register that the sample lacks, x86-64 has two more ways to find the return address: where the
// function's prologue has left it, and a search up the stack for the end of a direct call of that
// function. Either guess is kept only if the walk goes on from it to the outermost frame. A stack
// that cannot be finished ends in PC_CUT, and says which address could not be read.
//
// Generated code has the rules that its compiler gave, or those that its epilogue shows. Failing
// those, its frame pointer is followed, as is that of the runtime's own code without rules, and at
// last the stack is searched for the end of any indirect call.
#include "symbols/unwind/unwind.h"

#include <signal.h>

enum {
    WORD = sizeof(uint64_t),
    X86_FRAME_POINTER = 6,
    // These bound the work that one sample can cause.
    MOST_STEPS = 16384,
    LONGEST_SEARCH = 256 << 10,
    LARGEST_GENERATED_FRAME = 64 << 10,
    MOST_NESTED_SEARCHES = 4,
#if defined(__x86_64__)
    CAN_SEARCH = true,
#else
    CAN_SEARCH = false, // a return address need not be on the stack
#endif
};

struct walk {
    struct address_space *space;
    uint64_t time_ns;
    struct stack_memory memory;
    struct call_stack *stack;
    int steps;
    int searches;
};

static bool walk_from(struct walk *walk, struct frame frame);

// Goes on as if the function in `frame` had its return address at `slot`.
static bool try_return_slot(struct walk *walk, struct frame frame, const struct frame_rules *rules,
                            uint64_t slot, uint64_t return_address)
{
    size_t count = walk->stack->pcs.count;
    if (rules) {
        frame.registers[X86_FRAME_POINTER] = slot - WORD;
        frame.known |= 1U << X86_FRAME_POINTER;
        if (frame_rules_apply(rules, &walk->memory, &frame) != FRAME_STEPPED)
            return false;
    } else {
        frame = (struct frame){.pc = return_address, .called = true};
        frame.registers[SAMPLE_STACK_POINTER] = slot + WORD;
        frame.known = 1U << SAMPLE_STACK_POINTER;
    }
    bool finished = walk_from(walk, frame);
    if (!finished)
        walk->stack->pcs.count = count;
    return finished;
}

static bool is_generated(const struct walk *walk, uint64_t address)
{
    return address_space_is_generated(walk->space, address, walk->time_ns);
}

// The word may be anything, so it is not taken for the start of a generated instruction.
static struct pc_entry pc_before(struct walk *walk, uint64_t return_address)
{
    if (is_generated(walk, return_address))
        return (struct pc_entry){.code.ends_call = generated_code_follows_call(
                                     walk->space->generated, return_address, walk->time_ns)};
    uint32_t pc = address_space_caller(walk->space, return_address, walk->time_ns);
    return pc_table_code(walk->space->pcs, pc);
}

static bool try_prologue(struct walk *walk, const struct frame *frame,
                         const struct pc_entry *callee)
{
    struct return_place place = callee->code.return_place;
    uint64_t slot = frame->registers[place.base] + place.distance, word;
    return place.known && frame->known >> place.base & 1 &&
           stack_memory_read(&walk->memory, slot, &word) && pc_before(walk, word).code.ends_call &&
           try_return_slot(walk, *frame, callee->rules, slot, word);
}

// Stale return addresses lie about on a stack, so only a direct call of this very function counts.
static bool search_direct_call(struct walk *walk, const struct frame *frame,
                               const struct pc_entry *callee)
{
    uint64_t start = frame->registers[SAMPLE_STACK_POINTER], word;
    for (uint64_t slot = start; slot - start < LONGEST_SEARCH && walk->steps < MOST_STEPS &&
                                stack_memory_read(&walk->memory, slot, &word);
         slot += WORD) {
        if (!address_map_holds(&walk->space->map, word, walk->time_ns))
            continue;
        struct pc_entry call = pc_before(walk, word);
        if (call.module == callee->module && call.code.call_target == callee->code.function_start &&
            try_return_slot(walk, *frame, callee->rules, slot, word))
            return true;
    }
    return false;
}

// Hand-written kernels have no rules, and the kernel does not tell a blocked thread's frame
// pointer. A return address that is found by other means counts only if it unwinds to the very end.
static bool find_caller(struct walk *walk, const struct frame *frame, uint32_t pc)
{
    if (!CAN_SEARCH || walk->searches == MOST_NESTED_SEARCHES ||
        !(frame->known >> SAMPLE_STACK_POINTER & 1))
        return false;
    const struct pc_entry callee = pc_table_code(walk->space->pcs, pc);
    if (!callee.code.in_function)
        return false;
    walk->searches++;
    walk->memory.missing = 0;
    bool finished = try_prologue(walk, frame, &callee);
    uint64_t missing = walk->memory.missing;
    finished = finished || search_direct_call(walk, frame, &callee);
    walk->memory.missing = missing;
    walk->searches--;
    return finished;
}

// An interpreter may push a return address that no call precedes.
static bool can_be_return_address(struct walk *walk, uint64_t word)
{
    return is_generated(walk, word) || !address_map_holds(&walk->space->map, word, walk->time_ns) ||
           pc_before(walk, word).code.ends_call;
}

static bool step_by_frame_pointer(struct walk *walk, struct frame *frame)
{
    const uint32_t pointers = 1U << X86_FRAME_POINTER | 1U << SAMPLE_STACK_POINTER;
    uint64_t saved = frame->registers[X86_FRAME_POINTER];
    struct frame caller = {.called = true, .known = pointers};
    caller.registers[SAMPLE_STACK_POINTER] = saved + 2 * (uint64_t)WORD;
    if (!CAN_SEARCH || (frame->known & pointers) != pointers || saved % WORD ||
        saved - frame->registers[SAMPLE_STACK_POINTER] > LARGEST_GENERATED_FRAME ||
        !stack_memory_read(&walk->memory, saved, &caller.registers[X86_FRAME_POINTER]) ||
        !stack_memory_read(&walk->memory, saved + WORD, &caller.pc) ||
        !(is_generated(walk, caller.pc) || pc_before(walk, caller.pc).code.ends_call))
        return false;
    *frame = caller;
    return true;
}

// The runtime's function that enters generated code has a frame pointer, and may have no rules.
static bool leave_chain(struct walk *walk, struct frame frame)
{
    size_t count = walk->stack->pcs.count;
    bool finished = generated_code_exists(walk->space->generated) &&
                    step_by_frame_pointer(walk, &frame) && walk_from(walk, frame);
    if (!finished)
        walk->stack->pcs.count = count;
    return finished;
}

// A file's code can reach generated code only by an indirect call.
static bool search_any_call(struct walk *walk, const struct frame *frame)
{
    if (!CAN_SEARCH || walk->searches == MOST_NESTED_SEARCHES)
        return false;
    uint64_t start = frame->registers[SAMPLE_STACK_POINTER], missing = 0;
    size_t count = walk->stack->pcs.count;
    struct frame caller = *frame;
    bool finished = false;
    caller.called = true;
    walk->searches++;
    for (uint64_t slot = start;
         !finished && slot - start < LARGEST_GENERATED_FRAME && walk->steps < MOST_STEPS &&
         stack_memory_read(&walk->memory, slot, &caller.pc);
         slot += WORD) {
        if (!address_map_holds(&walk->space->map, caller.pc, walk->time_ns))
            continue;
        struct pc_code call = pc_before(walk, caller.pc).code;
        caller.registers[SAMPLE_STACK_POINTER] = slot + WORD;
        finished = call.ends_call && !call.call_target && walk_from(walk, caller);
        if (!finished)
            walk->stack->pcs.count = count;
        missing = missing ?: walk->memory.missing;
    }
    walk->memory.missing = missing ?: walk->memory.missing;
    walk->searches--;
    return finished;
}

// For a process with generated code. FRAME_LACKS_REGISTER leaves the frame to a search.
static enum frame_step step_among_generated(struct walk *walk, struct frame *frame,
                                            const struct frame_rules *rules)
{
    struct frame caller = *frame;
    enum frame_step step =
        rules ? frame_rules_apply(rules, &walk->memory, &caller) : FRAME_LACKS_REGISTER;
    if (step == FRAME_STEPPED && can_be_return_address(walk, caller.pc)) {
        *frame = caller;
        return FRAME_STEPPED;
    }
    if (step == FRAME_FAILED && walk->memory.missing)
        return FRAME_FAILED;
    return step_by_frame_pointer(walk, frame) ? FRAME_STEPPED : FRAME_LACKS_REGISTER;
}

#if defined(__aarch64__)
// The vdso's return from a signal handler has no rules. The kernel's frame is then on the stack.
static enum frame_step step_without_rules(struct walk *walk, struct frame *frame, uint32_t number)
{
    static const uint32_t mov_x8_rt_sigreturn = 0xd2801168;
    const struct pc_entry *pc = &walk->space->pcs->all.items[number];
    uint32_t instruction = 0;
    if (pc->module)
        module_read(pc->module, pc->offset + frame->called, &instruction, sizeof instruction);
    if (instruction != mov_x8_rt_sigreturn)
        return FRAME_FAILED;
    uint64_t saved = frame->registers[SAMPLE_STACK_POINTER] + sizeof(siginfo_t) +
                     offsetof(ucontext_t, uc_mcontext.regs);
    *frame = (struct frame){.known = UINT32_MAX};
    // x0 to x30, sp and pc.
    for (int i = 0; i <= SAMPLE_REGISTER_COUNT; i++, saved += WORD) {
        uint64_t *value = i < SAMPLE_REGISTER_COUNT ? &frame->registers[i] : &frame->pc;
        if (!stack_memory_read(&walk->memory, saved, value))
            return FRAME_FAILED;
    }
    return FRAME_STEPPED;
}
#else
// V8's built-in functions are in its file and have frame pointers, but no rules. A hand-written
// kernel has neither, and its caller's frame pointer would hide that caller.
static bool continues_chain(struct walk *walk, struct frame *frame)
{
    struct frame caller = *frame;
    if (!generated_code_exists(walk->space->generated) || !step_by_frame_pointer(walk, &caller) ||
        (!is_generated(walk, caller.pc) &&
         pc_table_rules(walk->space->pcs,
                        address_space_caller(walk->space, caller.pc, walk->time_ns))))
        return false;
    *frame = caller;
    return true;
}

static enum frame_step step_without_rules(struct walk *walk, struct frame *frame, uint32_t number)
{
    (void)number;
    return continues_chain(walk, frame) ? FRAME_STEPPED : FRAME_LACKS_REGISTER;
}
#endif

// Adds the PCs of `frame` and its callers. False if the outermost was not reached.
static bool walk_from(struct walk *walk, struct frame frame)
{
    for (; walk->steps < MOST_STEPS; walk->steps++) {
        uint32_t pc = frame.called ? address_space_caller(walk->space, frame.pc, walk->time_ns)
                                   : address_space_pc(walk->space, frame.pc, walk->time_ns);
        uint64_t pointer = frame.registers[SAMPLE_STACK_POINTER];
        uint64_t address = frame.pc;
        walk->memory.missing = 0;
        walk->stack->unknown_code |= pc == PC_UNKNOWN;
        if (pc == PC_UNKNOWN && frame.called)
            return false;
        // A guess that has failed takes back only its PCs.
        walk->stack->pointers.count = walk->stack->pcs.count;
        *array_push(&walk->stack->pcs) = pc;
        *array_push(&walk->stack->pointers) = pointer;
        const struct frame_rules *rules = pc_table_rules(walk->space->pcs, pc);
        bool generated = walk->space->pcs->all.items[pc].is_generated;
        enum frame_step step = generated ? step_among_generated(walk, &frame, rules)
                               : rules   ? frame_rules_apply(rules, &walk->memory, &frame)
                                         : step_without_rules(walk, &frame, pc);
        if (step == FRAME_OUTERMOST) {
            walk->stack->end = MAX_OF(pointer, frame.registers[SAMPLE_STACK_POINTER]);
            return true;
        }
        if (step == FRAME_LACKS_REGISTER)
            return generated
                       ? search_any_call(walk, &frame)
                       : find_caller(walk, &frame, pc) || (!rules && leave_chain(walk, frame));
        uint64_t next = frame.registers[SAMPLE_STACK_POINTER];
        bool advanced = next > pointer || !frame.called || (next == pointer && frame.pc != address);
        if (step == FRAME_FAILED || !advanced)
            return false;
    }
    return false;
}

void unwind(struct address_space *space, uint64_t time_ns, struct frame frame,
            struct stack_memory memory, struct call_stack *stack)
{
    struct walk walk = {.space = space, .time_ns = time_ns, .memory = memory, .stack = stack};
    *stack = (struct call_stack){.pcs = stack->pcs, .pointers = stack->pointers};
    stack->pcs.count = stack->pointers.count = 0;
    bool finished = walk_from(&walk, frame);
    stack->pointers.count = stack->pcs.count;
    if (!finished) {
        *array_push(&stack->pcs) = PC_CUT;
        stack->missing = walk.memory.missing;
    }
}
