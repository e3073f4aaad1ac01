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
    function->weight.samples += frame->samples;
    function->weight.self_ns += frame->self_ns;
    // Recursion counts several times, which only makes a function more likely to be chosen.
    function->weight.total_samples += frame->total_samples;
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

// How many entries, from `first` on, are in its function. Looking each one up would be slow.
static size_t span_length(const struct module_counts *counts, size_t first,
                          const struct function *function)
{
    const struct counted_instruction *entries = counts->entries.items;
    uint64_t offset = entries[first].offset;
    uint64_t start = offset - (module_address(counts->module, offset) - function->start);
    size_t end = first + 1;
    while (end < counts->entries.count &&
           (uint64_t)entries[end].offset - start < function->end - function->start)
        end++;
    return end - first;
}

static void add_counted_weight(struct code_weight *sum, const struct code_weight *part)
{
    sum->instructions += part->instructions;
    sum->flops += part->flops;
}

struct module_use *code_use_add_module(struct code_use *use, const struct module_counts *counts)
{
    struct module_use *module = module_use_of(use, counts->module);
    module->simulated = &counts->simulated;
    return module;
}

size_t code_use_add_span(struct code_use *use, struct module_use *module,
                         const struct module_counts *counts, size_t first)
{
    const struct counted_instruction *entries = &counts->entries.items[first];
    struct function_use *function = function_at(module, entries->offset);
    size_t count = function ? span_length(counts, first, function->function) : 1;
    struct code_weight weight = {0};
    for (size_t i = 0; i < count; i++) {
        weight.instructions += entries[i].executions;
        weight.flops += counted_instruction_flops(&entries[i]);
    }
    add_counted_weight(&use->weight, &weight);
    if (function) {
        *array_push(&function->counted) = (struct counted_span){entries, count};
        function->counted_instructions += count;
        add_counted_weight(&function->weight, &weight);
    }
    return count;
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
