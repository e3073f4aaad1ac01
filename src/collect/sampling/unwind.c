#include "collect/sampling/unwind.h"

enum {
    WORD = sizeof(uint64_t),
    X86_FRAME_POINTER = 6,
    // These bound the work that one sample can cause.
    MOST_STEPS = 16384,
    LONGEST_SEARCH = 256 << 10,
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
    size_t count = walk->stack->sites.count;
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
        walk->stack->sites.count = count;
    return finished;
}

static bool calls_directly(const struct site *call, const struct site *callee)
{
    uint64_t start;
    return call->call == CALL_DIRECT && call->module == callee->module &&
           module_function_start(callee->module, callee->offset, &start) &&
           call->call_target == start;
}

static bool may_call(const struct site *call, const struct site *callee)
{
    // A program calls its own functions directly; a library may call its own through stubs.
    if (call->call == CALL_STUB)
        return call->module != callee->module || strstr(module_path(call->module), ".so");
    return call->call == CALL_INDIRECT;
}

// Tries each word above the stack pointer that follows a call which `fits` the function.
static bool search_calls(struct walk *walk, const struct frame *frame, uint32_t callee,
                         bool (*fits)(const struct site *call, const struct site *callee))
{
    struct sites *sites = walk->space->sites;
    const struct frame_rules *rules = sites_rules(sites, callee);
    uint64_t start = frame->registers[SAMPLE_STACK_POINTER];
    uint64_t missing = 0;
    for (uint64_t slot = start, word; slot - start < LONGEST_SEARCH && walk->steps < MOST_STEPS &&
                                      stack_memory_read(&walk->memory, slot, &word);
         slot += WORD) {
        uint32_t site = address_space_site(walk->space, word - 1, walk->time_ns);
        if (site == SITE_UNKNOWN || !fits(sites_call(sites, site), &sites->all.items[callee]))
            continue;
        if (try_return_slot(walk, *frame, rules, slot, word)) {
            sites->all.items[callee].found_distance = (uint32_t)(slot - start);
            sites->all.items[callee].found_caller = site;
            return true;
        }
        missing = missing ? missing : walk->memory.missing;
    }
    if (missing)
        walk->memory.missing = missing;
    return false;
}

static bool try_last_found(struct walk *walk, const struct frame *frame, uint32_t callee)
{
    struct sites *sites = walk->space->sites;
    const struct site *site = &sites->all.items[callee];
    uint64_t slot = frame->registers[SAMPLE_STACK_POINTER] + site->found_distance, word;
    uint32_t caller = site->found_caller;
    return caller && stack_memory_read(&walk->memory, slot, &word) &&
           address_space_site(walk->space, word - 1, walk->time_ns) == caller &&
           try_return_slot(walk, *frame, sites_rules(sites, callee), slot, word);
}

// Hand-written kernels and generated code have no rules, and the kernel does not tell a blocked
// thread's frame pointer. The return address is then searched for. Stale ones lie about on a stack,
// so a word counts only if its call can have led here and it unwinds to the very end.
static bool search_caller(struct walk *walk, const struct frame *frame, uint32_t callee)
{
    if (!CAN_SEARCH || callee == SITE_UNKNOWN || walk->searches == MOST_NESTED_SEARCHES ||
        !(frame->known >> SAMPLE_STACK_POINTER & 1))
        return false;
    walk->searches++;
    bool finished = try_last_found(walk, frame, callee) ||
                    search_calls(walk, frame, callee, calls_directly) ||
                    search_calls(walk, frame, callee, may_call);
    walk->searches--;
    return finished;
}

// Adds the sites of `frame` and its callers. False if the outermost was not reached.
static bool walk_from(struct walk *walk, struct frame frame)
{
    for (; walk->steps < MOST_STEPS; walk->steps++) {
        uint32_t site = address_space_site(walk->space, frame.pc - frame.called, walk->time_ns);
        uint64_t pointer = frame.registers[SAMPLE_STACK_POINTER];
        uint64_t pc = frame.pc;
        walk->memory.missing = 0;
        walk->stack->unknown_code |= site == SITE_UNKNOWN && !walk->searches;
        if (site == SITE_UNKNOWN && frame.called)
            return false;
        *array_push(&walk->stack->sites) = site;
        const struct frame_rules *rules = sites_rules(walk->space->sites, site);
        enum frame_step step =
            rules ? frame_rules_apply(rules, &walk->memory, &frame) : FRAME_LACKS_REGISTER;
        if (step == FRAME_OUTERMOST) {
            walk->stack->end = MAX_OF(pointer, frame.registers[SAMPLE_STACK_POINTER]);
            return true;
        }
        if (step == FRAME_LACKS_REGISTER)
            return search_caller(walk, &frame, site);
        uint64_t next = frame.registers[SAMPLE_STACK_POINTER];
        bool advanced = next > pointer || !frame.called || (next == pointer && frame.pc != pc);
        if (step == FRAME_FAILED || !advanced)
            return false;
    }
    return false;
}

void unwind(struct address_space *space, uint64_t time_ns, struct frame frame,
            struct stack_memory memory, struct call_stack *stack)
{
    struct walk walk = {.space = space, .time_ns = time_ns, .memory = memory, .stack = stack};
    *stack = (struct call_stack){.sites = stack->sites};
    stack->sites.count = 0;
    if (!walk_from(&walk, frame)) {
        *array_push(&stack->sites) = SITE_CUT;
        stack->missing = walk.memory.missing;
    }
}
