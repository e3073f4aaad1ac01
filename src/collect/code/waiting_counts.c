#include "collect/code/waiting_counts.h"

#include "base/cleanup.h"
#include "isa/machine_code.h"
#include "symbols/module_parts.h"

// Counts have no stacks. So a runtime's helper is taken as waiting when nearly all of the calls
// that entered it came from waiting code. An indirect call is matched with its target by its count.

enum {
    WAITING_CALLS_PERCENT = 90,
    FEWEST_CALLS_TO_MATCH = 10000, // small counts are alike by chance
};

struct helper {
    uint64_t entries;
    uint64_t waiting_calls;
};

struct survey {
    const struct module_counts *executed;
    bool *waiting;
    ARRAY(struct helper) helpers;   // by function number
    ARRAY(uint64_t) indirect_calls; // the count of each in waiting code
    ARRAY(size_t) undecided;        // entries of the module's counts
};

static struct helper *helper_of(struct survey *survey, const struct function *function)
{
    while (survey->helpers.count <= function->number)
        array_push(&survey->helpers);
    return &survey->helpers.items[function->number];
}

static void flag_waiting(struct survey *survey, size_t index)
{
    const struct counted_instruction *entry = &survey->executed->entries.items[index];
    struct module *module = survey->executed->module;
    survey->waiting[index] = true;
    if (!entry->class->branch)
        return;
    uint8_t code[MACHINE_LONGEST_INSTRUCTION];
    size_t size = module_read(module, entry->offset, code, sizeof code);
    struct step step = machine_code_step(code, size, module_address(module, entry->offset));
    if (step.kind == STEP_CALL && !step.target && entry->executions >= FEWEST_CALLS_TO_MATCH)
        *array_push(&survey->indirect_calls) = entry->executions;
    if (!step.target || step.kind == STEP_BRANCH)
        return;
    const struct function *callee = functions_find(module->functions, step.target);
    if (callee->start == step.target)
        helper_of(survey, callee)->waiting_calls += entry->executions;
}

static void judge_alone(struct survey *survey, size_t index)
{
    const struct counted_instruction *entry = &survey->executed->entries.items[index];
    struct module *module = survey->executed->module;
    if (counted_instruction_flops(entry))
        return;
    const struct function *function = module_function(module, entry->offset);
    if (function->start == module_address(module, entry->offset))
        helper_of(survey, function)->entries += entry->executions;
    enum code_activity activity = module_activity(module, entry->offset);
    if (activity == CODE_WAITS)
        flag_waiting(survey, index);
    else if (activity == CODE_SERVES)
        *array_push(&survey->undecided) = index;
}

static bool is_nearly_all(uint64_t calls, const struct helper *helper)
{
    return calls && calls * 100 >= helper->entries * WAITING_CALLS_PERCENT;
}

static bool serves_waiting(const struct survey *survey, const struct helper *helper)
{
    array_for_each (calls, &survey->indirect_calls)
        if (*calls <= helper->entries && is_nearly_all(*calls, helper))
            return true;
    return is_nearly_all(helper->waiting_calls, helper);
}

// True if it found more.
static bool judge_by_callers(struct survey *survey)
{
    bool found = false;
    array_for_each (index, &survey->undecided) {
        if (survey->waiting[*index])
            continue;
        uint64_t offset = survey->executed->entries.items[*index].offset;
        const struct helper *helper =
            helper_of(survey, module_function(survey->executed->module, offset));
        if (serves_waiting(survey, helper)) {
            flag_waiting(survey, *index);
            found = true;
        }
    }
    return found;
}

bool *waiting_entries(const struct module_counts *executed)
{
    struct survey survey = {.executed = executed,
                            .waiting = memory_zeroed(executed->entries.count + 1, sizeof(bool))};
    for (size_t first = 0, end; first < executed->entries.count; first = end) {
        uint64_t offset = executed->entries.items[first].offset;
        uint64_t reach = module_function_reach(executed->module, offset);
        end = first + module_counts_within(executed, first, reach);
        if (module_is_runtime_at(executed->module, offset))
            for (size_t i = first; i < end; i++)
                judge_alone(&survey, i);
    }
    while (judge_by_callers(&survey))
        continue;
    array_deinit(&survey.helpers);
    array_deinit(&survey.indirect_calls);
    array_deinit(&survey.undecided);
    return survey.waiting;
}
