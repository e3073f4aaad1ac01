#include "collect/code/control_flow.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "collect/code/flow_edges.h"
#include "symbols/module_parts.h"

// No compiler makes a longer function; a damaged symbol may claim to be one.
#define LONGEST_FUNCTION (UINT64_C(1) << 22)

static void decode(struct control_flow *flow, const struct function *function)
{
    uint64_t offset = 0;
    if (!elf_file_offset(flow->module->file, function->start, &offset))
        return;
    size_t size = MIN_OF(function->end - function->start, LONGEST_FUNCTION);
    uint8_t *code = arena_zeroed(&flow->arena, size + 1, 1);
    size = module_read(flow->module, offset, code, size);
    for (size_t at = 0; at < size;) {
        struct step step = machine_code_step(code + at, size - at, function->start + at);
        *array_push(&flow->instructions) = (struct flow_instruction){
            .step = step, .code = code + at, .offset = offset + at, .starts_block = at == 0};
        at += step.length;
    }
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
    decode(flow, function->function);
    if (!flow->instructions.count)
        return;
    *array_push(&flow->pieces) = function;
    struct function_use *cold = find_cold_piece(flow, module, function->function);
    if (cold) {
        *array_push(&flow->pieces) = cold;
        decode(flow, cold->function);
        array_sort(&flow->instructions, compare_instructions);
    }
    array_for_each (piece, &flow->pieces)
        add_counts(flow, *piece);
    flow_edges_build(flow, control_flow_find_start(flow, function->function->start));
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
