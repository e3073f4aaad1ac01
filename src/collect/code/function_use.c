#include "collect/code/function_use.h"

#include "symbols/module_parts.h"

static struct module_use *module_use_of(struct code_use *use, struct module *module)
{
    array_for_each (known, &use->modules)
        if ((*known)->module == module)
            return *known;
    struct module_use *added = *array_push(&use->modules) = memory_zeroed(1, sizeof *added);
    added->module = module;
    return added;
}

struct function_use *module_use_function(struct module_use *module, const struct function *function)
{
    while (module->functions.count <= function->number)
        array_push(&module->functions);
    struct function_use **use = &module->functions.items[function->number];
    if (!*use) {
        *use = memory_zeroed(1, sizeof **use);
        **use = (struct function_use){.module = module, .function = function};
    }
    return *use;
}

static struct function_use *function_at(struct module_use *module, uint64_t offset)
{
    const struct function *function = module_function(module->module, offset);
    return function->end && !function->is_stub ? module_use_function(module, function) : NULL;
}

static void add_frame(struct code_use *use, uint32_t index)
{
    const struct sampled_frame *frames = use->samples->frames.items, *frame = &frames[index];
    struct function_use *function =
        frame->module && frame->total_ns
            ? function_at(module_use_of(use, frame->module), frame->offset)
            : NULL;
    use->function_of_frame[index] = function;
    if (!function)
        return;
    *array_push(&function->frames) = index;
    function->weight.self_ns += frame->self_ns;
    // Recursion counts several times, which only makes a function more likely to be chosen.
    function->weight.total_ns += frame->total_ns;
}

void code_use_init(struct code_use *use, const struct code_samples *samples)
{
    *use = (struct code_use){
        .samples = samples,
        .weight.self_ns = samples->frames.items[0].total_ns,
        .weight.total_ns = samples->frames.items[0].total_ns,
        .function_of_frame = memory_zeroed(samples->frames.count, sizeof(void *)),
    };
    for (uint32_t i = 1; i < samples->frames.count; i++)
        add_frame(use, i);
    array_for_each (count, &samples->counts) {
        struct function_use *function =
            function_at(module_use_of(use, count->module), count->offset);
        if (function)
            *array_push(&function->sampled_counts) = count;
    }
}

void code_use_add_counts(struct code_use *use, const struct module_counts *counts)
{
    struct module_use *module = module_use_of(use, counts->module);
    module->simulated = &counts->simulated;
    const struct function_use *last = NULL;
    array_for_each (entry, &counts->entries) {
        uint64_t flops = counted_instruction_flops(entry);
        use->weight.instructions += entry->executions;
        use->weight.flops += flops;
        struct function_use *function = function_at(module, entry->offset);
        if (function && function != last)
            array_push(&function->counted)->items = entry;
        last = function;
        if (!function)
            continue;
        function->counted.items[function->counted.count - 1].count++;
        function->counted_instructions++;
        function->weight.instructions += entry->executions;
        function->weight.flops += flops;
    }
}

static void module_use_destroy(struct module_use *module)
{
    array_for_each (function, &module->functions) {
        if (!*function)
            continue;
        array_deinit(&(*function)->counted);
        array_deinit(&(*function)->frames);
        array_deinit(&(*function)->sampled_counts);
        free(*function);
    }
    array_deinit(&module->functions);
    free(module);
}

void code_use_deinit(struct code_use *use)
{
    array_for_each (module, &use->modules)
        module_use_destroy(*module);
    array_deinit(&use->modules);
    free(use->function_of_frame);
}
