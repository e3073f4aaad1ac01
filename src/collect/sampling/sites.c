#include "collect/sampling/sites.h"

#include "base/cleanup.h"
#include "collect/sampling/x86_call.h"

enum {
    OFFSET_BITS = 40
};

void sites_init(struct sites *sites)
{
    *sites = (struct sites){0};
    for (int i = 0; i < SITE_FIRST_REAL; i++)
        *array_push(&sites->all) = (struct site){.rules_read = true, .call = CALL_NONE};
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

const struct site *sites_call(struct sites *sites, uint32_t number)
{
    struct site *site = &sites->all.items[number];
    if (site->call == CALL_UNREAD)
        site->call = x86_call_before(site->module, site->offset + 1, &site->call_target);
    return site;
}
