#include "symbols/unwind/pc_table.h"

#include "base/cleanup.h"

enum {
    OFFSET_BITS = 40,
    LONGEST_CALL = 7, // without prefixes
};

void pc_table_init(struct pc_table *pcs)
{
    *pcs = (struct pc_table){0};
    for (int i = 0; i < PC_FIRST_REAL; i++)
        *array_push(&pcs->all) = (struct pc_entry){.rules_read = true, .code_read = true};
}

void pc_table_deinit(struct pc_table *pcs)
{
    array_for_each (pc, &pcs->all)
        frame_rules_destroy(pc->rules);
    array_deinit(&pcs->all);
    map_deinit(&pcs->module_numbers);
    map_deinit(&pcs->numbers);
}

uint32_t pc_table_intern(struct pc_table *pcs, struct module *module, uint64_t offset)
{
    bool added;
    if (offset >> OFFSET_BITS)
        return PC_UNKNOWN;
    uint64_t *module_number = map_insert(&pcs->module_numbers, (uintptr_t)module, &added);
    if (added)
        *module_number = pcs->module_numbers.count;
    uint64_t *number = map_insert(&pcs->numbers, *module_number << OFFSET_BITS | offset, &added);
    if (added) {
        *number = pcs->all.count;
        *array_push(&pcs->all) = (struct pc_entry){.module = module, .offset = offset};
    }
    return (uint32_t)*number;
}

uint32_t pc_table_add(struct pc_table *pcs, struct module *module, struct frame_rules *rules)
{
    *array_push(&pcs->all) = (struct pc_entry){.module = module,
                                               .is_generated = true,
                                               .rules_read = true,
                                               .code_read = true,
                                               .rules = rules};
    return (uint32_t)pcs->all.count - 1;
}

const struct frame_rules *pc_table_rules(struct pc_table *pcs, uint32_t number)
{
    struct pc_entry *pc = &pcs->all.items[number];
    if (!pc->rules_read) {
        CLEANUP_FREE Dwarf_Frame *source = module_unwind_rules(pc->module, pc->offset);
        pc->rules = source ? frame_rules_create(source) : NULL;
        pc->rules_read = true;
    }
    return pc->rules;
}

static void read_call(struct pc_entry *pc)
{
    uint8_t code[LONGEST_CALL];
    uint64_t end = pc->offset + 1;
    if (end < sizeof code ||
        module_read(pc->module, end - sizeof code, code, sizeof code) != sizeof code)
        return;
    for (size_t length = 1; length <= sizeof code; length++) {
        struct step step = machine_code_step(code + sizeof code - length, length, end - length);
        if (step.kind == STEP_CALL && step.length == length) {
            pc->code.ends_call = true;
            pc->code.call_target |= step.target;
        }
    }
}

static struct return_place read_prologue(const struct pc_entry *pc)
{
    enum {
        LONGEST_PROLOGUE = 256
    };
    uint8_t code[LONGEST_PROLOGUE];
    uint64_t start = pc->code.function_start;
    size_t size = module_read(pc->module, start, code, MIN_OF(sizeof code, pc->offset - start));
    return machine_code_return_place(code, size);
}

struct pc_entry pc_table_code(struct pc_table *pcs, uint32_t number)
{
    struct pc_entry *pc = &pcs->all.items[number];
    struct pc_code *code = &pc->code;
    if (!pc->code_read) {
        pc->code_read = true;
        read_call(pc);
        code->in_function = module_function_start(pc->module, pc->offset, &code->function_start);
        if (code->in_function)
            code->return_place = read_prologue(pc);
    }
    return *pc;
}
