#include "symbols/unwind/sites.h"

#include "base/cleanup.h"
#include "isa/machine_code.h"

enum {
    OFFSET_BITS = 40,
    LONGEST_CALL = 7, // without prefixes
};

void sites_init(struct sites *sites)
{
    *sites = (struct sites){0};
    for (int i = 0; i < SITE_FIRST_REAL; i++)
        *array_push(&sites->all) = (struct site){.rules_read = true, .code_read = true};
}

void sites_deinit(struct sites *sites)
{
    array_for_each (site, &sites->all)
        frame_rules_destroy(site->rules);
    array_deinit(&sites->all);
    map_deinit(&sites->module_numbers);
    map_deinit(&sites->numbers);
}

uint32_t sites_intern(struct sites *sites, struct module *module, uint64_t offset)
{
    bool added;
    if (offset >> OFFSET_BITS)
        return SITE_UNKNOWN;
    uint64_t *module_number = map_insert(&sites->module_numbers, (uintptr_t)module, &added);
    if (added)
        *module_number = sites->module_numbers.count;
    uint64_t *number = map_insert(&sites->numbers, *module_number << OFFSET_BITS | offset, &added);
    if (added) {
        *number = sites->all.count;
        *array_push(&sites->all) = (struct site){.module = module, .offset = offset};
    }
    return (uint32_t)*number;
}

const struct frame_rules *sites_rules(struct sites *sites, uint32_t number)
{
    struct site *site = &sites->all.items[number];
    if (!site->rules_read) {
        CLEANUP_FREE Dwarf_Frame *source = module_unwind_rules(site->module, site->offset);
        site->rules = source ? frame_rules_create(source) : NULL;
        site->rules_read = true;
    }
    return site->rules;
}

static void read_call(struct site *site)
{
    uint8_t code[LONGEST_CALL];
    uint64_t end = site->offset + 1;
    if (end < sizeof code ||
        module_read(site->module, end - sizeof code, code, sizeof code) != sizeof code)
        return;
    for (size_t length = 1; length <= sizeof code; length++) {
        struct step step = machine_code_step(code + sizeof code - length, length, end - length);
        if (step.kind == STEP_CALL && step.length == length) {
            site->code.ends_call = true;
            site->code.call_target |= step.target;
        }
    }
}

struct site sites_code(struct sites *sites, uint32_t number)
{
    struct site *site = &sites->all.items[number];
    struct site_code *code = &site->code;
    if (!site->code_read) {
        site->code_read = true;
        read_call(site);
        code->in_function =
            module_function_start(site->module, site->offset, &code->function_start);
        if (code->in_function)
            code->return_place = prologue_read(site->module, code->function_start, site->offset);
    }
    return *site;
}
