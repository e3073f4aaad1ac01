#include "collect/code/control_flow.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "collect/code/flow_edges.h"
#include "symbols/module_parts.h"

// No compiler makes a longer function; a damaged symbol may claim to be one.
#define LONGEST_FUNCTION (UINT64_C(1) << 22)

enum {
    LONGEST_DECODED_WHOLE = 16 * 1024 // bytes
};

struct piece_code {
    uint8_t *code;
    size_t size;
    uint64_t address;
    uint64_t offset;
};

static void add_instruction(struct control_flow *flow, const struct piece_code *piece, size_t at,
                            const struct counted_instruction *counted)
{
    uint64_t address = piece->address + at;
    // Decoding is most of the cost, and the ledger has already said which instructions branch.
    bool is_known = counted && !counted->class->branch && !flow->has_all_code;
    *array_push(&flow->instructions) = (struct flow_instruction){
        .step = is_known ? (struct step){.address = address, .length = counted->length}
                         : machine_code_step(piece->code + at, piece->size - at, address),
        .code = piece->code + at,
        .offset = piece->offset + at,
        .starts_block = at == 0,
    };
}

static int compare_offsets(const void *first, const void *second)
{
    const struct counted_instruction *const *a = first, *const *b = second;
    return COMPARE((uint64_t)(*a)->offset, (uint64_t)(*b)->offset);
}

static void add_executed_code(struct control_flow *flow, const struct function_use *use,
                              const struct piece_code *piece)
{
    ARRAY(const struct counted_instruction *) executed = {0};
    for_each_counted (entry, use)
        *array_push(&executed) = entry;
    array_sort(&executed, compare_offsets);
    size_t next = 0;
    array_for_each (entry, &executed) {
        uint64_t at = (uint64_t)(*entry)->offset - piece->offset;
        if (at < next || !(*entry)->length || at >= piece->size ||
            (*entry)->length > piece->size - at)
            continue;
        add_instruction(flow, piece, at, *entry);
        struct flow_instruction *added = &flow->instructions.items[flow->instructions.count - 1];
        added->starts_block |= at != next;
        next = at + added->step.length;
    }
    array_deinit(&executed);
}

static void add_code(struct control_flow *flow, const struct function_use *use)
{
    const struct function *function = use->function;
    struct piece_code piece = {.address = function->start};
    piece.offset = piece.address;
    if (flow->module->file && !elf_file_offset(flow->module->file, function->start, &piece.offset))
        return;
    piece.size = MIN_OF(function->end - function->start, LONGEST_FUNCTION);
    piece.code = arena_zeroed(&flow->arena, piece.size + 1, 1);
    piece.size = module_read(flow->module, piece.offset, piece.code, piece.size);
    if (!flow->has_all_code)
        add_executed_code(flow, use, &piece);
    for (size_t at = 0; flow->has_all_code && at < piece.size;
         at += flow->instructions.items[flow->instructions.count - 1].step.length)
        add_instruction(flow, &piece, at, NULL);
}

static struct function_use *find_cold_piece(const struct control_flow *flow,
                                            struct module_use *module, const struct function *own)
{
    array_for_each (instruction, &flow->instructions) {
        const struct step *step = &instruction->step;
        if (!own->symbol || !step->target || step->kind == STEP_CALL ||
            step->target - own->start < own->end - own->start)
            continue;
        const struct function *other = functions_find(flow->module->functions, step->target);
        if (function_is_cold_piece(other) && starts_with(other->symbol, own->symbol) &&
            (other->end <= own->start || other->start >= own->end))
            return module_use_function(module, other);
    }
    return NULL;
}

static int compare_instructions(const void *first, const void *second)
{
    const struct flow_instruction *a = first, *b = second;
    return COMPARE(a->step.address, b->step.address);
}

static void add_counts(struct control_flow *flow, const struct function_use *piece)
{
    for_each_counted (entry, piece) {
        uint32_t index = control_flow_find_start(flow, module_address(flow->module, entry->offset));
        if (index == NO_INDEX)
            continue;
        struct flow_instruction *instruction = &flow->instructions.items[index];
        instruction->executions += entry->executions;
        instruction->taken += instruction->step.kind == STEP_BRANCH ? entry->taken : 0;
        instruction->class = entry->class;
        flow->is_counted = true;
    }
}

void control_flow_init(struct control_flow *flow, struct function_use *function)
{
    struct module_use *module = function->module;
    *flow = (struct control_flow){.module = module->module, .entry = NO_INDEX};
    flow->has_all_code =
        !function->counted.count ||
        (!module_is_systems(module->module) &&
         function->function->end - function->function->start <= LONGEST_DECODED_WHOLE);
    add_code(flow, function);
    if (!flow->instructions.count)
        return;
    *array_push(&flow->pieces) = function;
    struct function_use *cold = find_cold_piece(flow, module, function->function);
    if (cold) {
        *array_push(&flow->pieces) = cold;
        add_code(flow, cold);
        array_sort(&flow->instructions, compare_instructions);
    }
    array_for_each (piece, &flow->pieces)
        add_counts(flow, *piece);
    // A function may have been running already when the translator took over.
    uint32_t entry = control_flow_find_start(flow, function->function->start);
    flow_edges_build(flow, entry == NO_INDEX ? 0 : entry);
}

void control_flow_deinit(struct control_flow *flow)
{
    array_deinit(&flow->pieces);
    array_deinit(&flow->instructions);
    array_deinit(&flow->blocks);
    array_deinit(&flow->edges);
    arena_deinit(&flow->arena);
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct step *step = &((const struct flow_instruction *)item)->step;
    return address < step->address ? -1 : address - step->address >= step->length;
}

uint32_t control_flow_find(const struct control_flow *flow, uint64_t address)
{
    const struct flow_instruction *all = flow->instructions.items;
    const struct flow_instruction *found =
        all ? bsearch(&address, all, flow->instructions.count, sizeof *all, compare_address) : NULL;
    return found ? (uint32_t)(found - all) : NO_INDEX;
}

uint32_t control_flow_find_start(const struct control_flow *flow, uint64_t address)
{
    uint32_t index = control_flow_find(flow, address);
    return index != NO_INDEX && flow->instructions.items[index].step.address == address ? index
                                                                                        : NO_INDEX;
}

bool control_flow_is_left_out(const struct control_flow *flow, uint64_t address)
{
    if (flow->has_all_code || control_flow_find(flow, address) != NO_INDEX)
        return false;
    array_for_each (piece, &flow->pieces)
        if (address >= (*piece)->function->start && address < (*piece)->function->end)
            return true;
    return false;
}

enum instruction_effect control_flow_effect(const struct flow_instruction *instruction)
{
    const struct instruction_class *class = instruction->class;
    if (class && !class->branch && (class->stores || class->flops))
        return EFFECT_WORKS;
    return machine_code_effect(instruction->code, instruction->step.length);
}
