// A value that the model cannot work out is a hash of the operation and its inputs, so it repeats
// exactly when the real one must. Such values are large multiples of a cache line: as pointers they
// are aligned, and far from each other.
#include "analysis/diagnosis/core_replay.h"

#include <math.h>

#include "base/macros.h"

#define RARELY_FORWARDED 0.02

enum {
    GRANULE = 4,
    LONGEST_FORWARDING = 2000, // steps
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

static uint64_t invent(uint64_t hash)
{
    return mix(hash, 1) >> 24 << 6;
}

void replay_init(struct replay *replay, const struct core_state *state, struct core_trace *trace)
{
    *replay = (struct replay){.state = state, .trace = trace};
}

void replay_deinit(struct replay *replay)
{
    map_deinit(&replay->stores);
    map_deinit(&replay->credits);
}

static void overwrite(struct replay *replay, uint64_t set, int32_t writer)
{
    for (unsigned i = 0; i < FLOW_REGISTERS; i++) {
        if (!(set & FLOW_BIT(i)))
            continue;
        replay->registers.values[i] = invent(mix(replay->trace->steps.count + 1, i));
        replay->registers.writers[i] = writer;
    }
}

void replay_forget_registers(struct replay *replay)
{
    overwrite(replay, UINT64_MAX, NO_INDEX);
    replay->registers.values[FLOW_STACK_POINTER] = INVENTED_STACK - 8;
    replay->registers.unread = 0;
    replay->is_fresh = true;
}

static void add_input(struct core_step *step, int32_t writer, uint8_t operand, bool is_address)
{
    if (writer != NO_INDEX && operand != FLOW_STACK_POINTER && step->input_count < MOST_INPUTS)
        step->inputs[step->input_count++] = (struct core_input){writer, operand, is_address};
}

static uint64_t read_register(struct replay *replay, struct core_step *step, uint8_t number,
                              bool is_address)
{
    if (number >= FLOW_REGISTERS)
        return 0;
    replay->registers.unread &= ~FLOW_BIT(number);
    add_input(step, replay->registers.writers[number], number, is_address);
    return replay->registers.values[number];
}

static const struct core_node *node_of(const struct replay *replay, const struct core_step *step)
{
    return &replay->state->nodes.items[step->node];
}

// The latest store to any of the load's bytes.
static int32_t overlapping_store(const struct replay *replay, uint64_t address, unsigned bytes)
{
    int32_t latest = NO_INDEX;
    for (unsigned offset = 0; offset < bytes; offset += GRANULE) {
        const uint64_t *found = map_find(&replay->stores, (address + offset) / GRANULE);
        const struct core_step *store = found ? &replay->trace->steps.items[*found] : NULL;
        if (store && store->address < address + bytes &&
            address < store->address + node_of(replay, store)->flow.memory.bytes)
            latest = MAX_OF(latest, (int32_t)*found);
    }
    return latest;
}

// The execution of the store that the simulation names, at the distance that it found.
static int32_t observed_store(struct replay *replay, int32_t node)
{
    const struct core_observed *seen = &replay->state->nodes.items[node].instruction->observed;
    if (!seen->has_pattern || seen->forwarded < RARELY_FORWARDED)
        return NO_INDEX;
    double loads = (double)++*map_insert(&replay->credits, (uint64_t)node, NULL);
    if (floor(loads * seen->forwarded) == floor((loads - 1) * seen->forwarded))
        return NO_INDEX;
    int32_t best = NO_INDEX, last = (int32_t)replay->trace->steps.count - 2;
    int64_t distance = 0, best_error = INT64_MAX;
    for (int32_t i = last; i >= MAX_OF(last - LONGEST_FORWARDING, 0); i--) {
        const struct core_node *other = node_of(replay, &replay->trace->steps.items[i]);
        distance += core_node_accesses(other);
        int64_t error = llabs(distance - seen->store_distance);
        if (error > best_error)
            break;
        if (other->instruction->address == seen->store && other->flow.memory.stores) {
            best = i;
            best_error = error;
        }
    }
    return best;
}

static enum timed_operation forwarding_between(const struct flow_memory *store,
                                               const struct flow_memory *load)
{
    if (store->is_vector || load->is_vector)
        return TIMED_VECTOR_STORE;
    return store->base == load->base && store->index == load->index ? TIMED_STORE
                                                                    : TIMED_ALIASED_STORE;
}

static uint64_t load(struct replay *replay, struct core_step *step,
                     const struct flow_memory *memory)
{
    int32_t writer = overlapping_store(replay, step->address, memory->bytes);
    bool is_observed = writer == NO_INDEX;
    writer = is_observed ? observed_store(replay, step->node) : writer;
    if (writer == NO_INDEX)
        return invent(step->address);
    add_input(step, writer, FLOW_MEMORY, false);
    const struct core_step *store = &replay->trace->steps.items[writer];
    const struct flow_memory *stored = &node_of(replay, store)->flow.memory;
    uint64_t offset = is_observed ? 0 : step->address - store->address;
    bool is_covered = offset < stored->bytes && offset + memory->bytes <= stored->bytes;
    step->forwarding = is_covered ? forwarding_between(stored, memory) : TIMED_NARROW_STORE;
    return offset || is_observed ? invent(mix(store->value, step->address)) : store->value;
}

static uint64_t evaluate(const struct replay *replay, const struct data_flow *flow,
                         struct core_step *step, uint64_t loaded, uint64_t hash)
{
    uint64_t *values = step->operands;
    for (int i = 0; i < 2; i++) {
        uint8_t operand = i ? flow->second : flow->first;
        values[i] = operand < FLOW_REGISTERS ? replay->registers.values[operand]
                    : operand == FLOW_MEMORY ? loaded
                                             : (uint64_t)flow->constant;
    }
    bool by_constant = flow->second == FLOW_CONSTANT;
    switch (flow->formula) {
    case FORMULA_COPY:
        return values[0];
    case FORMULA_ADD:
        return values[0] + values[1];
    case FORMULA_SUBTRACT:
        return values[0] - values[1];
    case FORMULA_MULTIPLY:
        return values[0] * values[1];
    case FORMULA_SHIFT_LEFT:
        return values[0] << (by_constant ? values[1] & 63 : 1);
    case FORMULA_SHIFT_RIGHT:
        return by_constant && values[1] < 8 ? values[0] >> values[1] : invent(hash);
    case FORMULA_AND:
        // A mask that aligns keeps a value's meaning. One that takes low bits would find only
        // zeros.
        return flow->first == flow->second || (by_constant && flow->constant < 0)
                   ? values[0] & values[1]
                   : invent(hash);
    case FORMULA_ADDRESS:
        return step->address;
    default:
        return invent(hash);
    }
}

void replay_step(struct replay *replay, int32_t node)
{
    int32_t number = (int32_t)replay->trace->steps.count;
    struct core_step *step = array_push(&replay->trace->steps);
    *step = (struct core_step){.node = node, .iteration = replay->iteration};
    replay->is_fresh = false;
    const struct data_flow *flow = &node_of(replay, step)->flow;
    const struct flow_memory *memory = &flow->memory;
    struct replay_registers *registers = &replay->registers;
    if (memory->loads || memory->stores || flow->formula == FORMULA_ADDRESS) {
        struct core_step unused = {0}, *reader = flow->formula == FORMULA_ADDRESS ? &unused : step;
        step->address = read_register(replay, reader, memory->base, true) +
                        read_register(replay, reader, memory->index, true) * memory->scale +
                        (uint64_t)memory->displacement;
        step->crosses_line = step->address % LINE_BYTES + memory->bytes > LINE_BYTES;
    }
    uint64_t loaded = memory->loads ? load(replay, step, memory) : 0;
    uint64_t hash = mix(mix(flow->operations[0], (uint64_t)flow->constant), loaded);
    for (uint64_t set = flow->reads; set; set &= set - 1)
        hash = mix(hash, read_register(replay, step, (uint8_t)__builtin_ctzll(set), false));
    step->divisor = flow->divisor < FLOW_REGISTERS ? registers->values[flow->divisor] : loaded;
    step->value = flow->control == CONTROL_BRANCH
                      ? registers->values[flow->reads ? __builtin_ctzll(flow->reads) : 0]
                      : evaluate(replay, flow, step, loaded, hash);

    for (uint64_t set = flow->writes; set; set &= set - 1) {
        registers->values[__builtin_ctzll(set)] = step->value;
        registers->writers[__builtin_ctzll(set)] = number;
    }
    registers->unread |= flow->writes;
    registers->values[FLOW_STACK_POINTER] += (uint64_t)flow->stack_change;
    for (unsigned offset = 0; memory->stores && offset < memory->bytes; offset += GRANULE)
        *map_insert(&replay->stores, (step->address + offset) / GRANULE, NULL) = (uint64_t)number;
}

// A register for arguments that nothing has read since it was written can only be meant for the
// call.
void replay_opaque_call(struct replay *replay)
{
    int32_t number = (int32_t)replay->trace->steps.count - 1;
    struct core_step *step = &replay->trace->steps.items[number];
    step->is_opaque_call = true;
    step->value = invent((uint64_t)number);
    for (uint64_t set = replay->registers.unread & FLOW_ARGUMENTS; set; set &= set - 1)
        read_register(replay, step, (uint8_t)__builtin_ctzll(set), false);
    overwrite(replay, ~(uint64_t)FLOW_KEPT_BY_CALLS, number);
    replay->registers.unread = 0;
}

void replay_begin_call(struct replay *replay)
{
    replay->registers.values[FLOW_STACK_POINTER] -= 8;
}

void replay_end_call(struct replay *replay, const struct replay_registers *before,
                     bool has_returned)
{
    struct replay_registers *registers = &replay->registers;
    if (!has_returned) {
        *registers = *before;
        overwrite(replay, ~(uint64_t)FLOW_KEPT_BY_CALLS, (int32_t)replay->trace->steps.count - 1);
    }
    registers->values[FLOW_STACK_POINTER] = before->values[FLOW_STACK_POINTER];
}
