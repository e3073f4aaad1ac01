#include "collect/code/code_counts.h"

#include "base/arena.h"
#include "base/cleanup.h"
#include "collect/code/hot_code.h"
#include "collect/code/locations.h"
#include "collect/code/module_counts.h"
#include "collect/code/waiting_counts.h"
#include "collect/simulation/access_rows.h"

enum {
    SHARE_WORTH_LINES = 100, // one part in this many
    NEGLIGIBLE_COST_NS = 2000000,
};

struct code_counts {
    ARRAY(struct module_counts *) modules;
    struct map index_by_module;
    struct map class_by_hash;
    struct simulated_sum simulated; // of all modules
    struct data_tally data;
    struct arena arena;
};

struct code_counts *code_counts_create(void)
{
    return memory_zeroed(1, sizeof(struct code_counts));
}

void code_counts_destroy(struct code_counts *counts)
{
    if (!counts)
        return;
    array_for_each (executed, &counts->modules) {
        array_deinit(&(*executed)->entries);
        map_deinit(&(*executed)->entry_by_offset);
        simulated_code_deinit(&(*executed)->simulated);
    }
    array_deinit(&counts->modules);
    map_deinit(&counts->index_by_module);
    map_deinit(&counts->class_by_hash);
    data_tally_deinit(&counts->data);
    arena_deinit(&counts->arena);
    free(counts);
}

static const struct instruction_class *intern_class(struct code_counts *counts,
                                                    const struct instruction_class *class)
{
    uint64_t words[2];
    memcpy(words, class, sizeof words);
    for (uint64_t key = words[0] * UINT64_C(0x9e3779b97f4a7c15) + words[1];; key++) {
        uint64_t *known = map_insert(&counts->class_by_hash, key, NULL);
        if (!*known)
            *known = (uintptr_t)memcpy(arena_zeroed(&counts->arena, 1, sizeof *class), class,
                                       sizeof *class);
        if (!memcmp((const void *)*known, class, sizeof *class))
            return (const struct instruction_class *)*known;
    }
}

static uint64_t key_of(const struct counted_instruction *entry)
{
    // Code that is rewritten has several classes at one offset.
    return entry->offset + (uintptr_t)entry->class * UINT64_C(0x9e3779b97f4a7c15);
}

static struct module_counts *counts_of_module(struct code_counts *counts, struct module *module)
{
    uint64_t *known = map_insert(&counts->index_by_module, (uintptr_t)module, NULL);
    if (!*known) {
        struct module_counts *executed = arena_zeroed(&counts->arena, 1, sizeof *executed);
        executed->module = module;
        *array_push(&counts->modules) = executed;
        *known = (uintptr_t)executed;
    }
    struct module_counts *executed = (struct module_counts *)*known;
    for (; executed->indexed < executed->entries.count; executed->indexed++)
        *map_insert(&executed->entry_by_offset, key_of(&executed->entries.items[executed->indexed]),
                    NULL) = executed->indexed;
    return executed;
}

static void add_executed(struct module_counts *executed, const struct counted_instruction *entry)
{
    const uint64_t *index = map_find(&executed->entry_by_offset, key_of(entry));
    if (index) {
        struct counted_instruction *known = &executed->entries.items[*index];
        if (known->offset == entry->offset && known->class == entry->class) {
            known->executions += entry->executions;
            known->units += entry->units;
            return;
        }
    }
    *array_push(&executed->entries) = *entry;
}

void code_counts_add(struct code_counts *counts, const struct ledger_reader *reader,
                     const struct generated_code *generated, const struct ledger_counts *ledger,
                     const struct ledger_estimates *estimates)
{
    CLEANUP_FREE const struct instruction_class **classes =
        memory_zeroed(reader->classes.count + 1, sizeof(void *));
    for (size_t i = 0; i < reader->classes.count; i++)
        classes[i] = intern_class(counts, &reader->classes.items[i]);
    CLEANUP_FREE struct module_counts **modules =
        memory_zeroed(reader->modules.count + 1, sizeof(void *));
    array_for_each (instruction, &ledger->instructions) {
        if (!modules[instruction->module])
            modules[instruction->module] =
                counts_of_module(counts, generated_code_module(generated, instruction->module));
        struct counted_instruction entry = {
            .offset = generated_code_offset(generated, instruction->module, instruction->address),
            .length = instruction->length,
            .executions = instruction->executions,
            .units = instruction->units,
            .class = classes[instruction->class],
        };
        add_executed(modules[instruction->module], &entry);
    }
    simulated_sum_add(&counts->simulated, &estimates->total, 1);
    data_tally_add(&counts->data, generated, reader, estimates);
    array_for_each (estimate, &estimates->instructions) {
        if (modules[estimate->module])
            simulated_code_add(
                &modules[estimate->module]->simulated,
                generated_code_offset(generated, estimate->module, estimate->address), estimate);
    }
}

double code_counts_burst_share(void *counts, struct module *module, uint64_t offset)
{
    const uint64_t *known =
        map_find(&((struct code_counts *)counts)->index_by_module, (uintptr_t)module);
    return known ? simulated_code_burst_share(&((struct module_counts *)*known)->simulated, offset)
                 : 0;
}

struct weight {
    uint64_t instructions;
    uint64_t flops;
};

static void weigh(const struct module_counts *executed, struct weight *weight)
{
    array_for_each (entry, &executed->entries) {
        weight->instructions += entry->executions;
        weight->flops += counted_instruction_flops(entry);
    }
}

static struct weight weigh_all(const struct code_counts *counts)
{
    struct weight total = {0};
    array_for_each (executed, &counts->modules)
        weigh(*executed, &total);
    return total;
}

// Lines may cost about a nanosecond for each instruction that the module ran.
static void want_lines(const struct module_counts *executed, struct weight total)
{
    struct weight own = {0};
    weigh(executed, &own);
    bool is_hot = own.instructions >= total.instructions / SHARE_WORTH_LINES ||
                  (own.flops && own.flops >= total.flops / SHARE_WORTH_LINES);
    if (is_hot)
        module_want_lines_within(executed->module, NEGLIGIBLE_COST_NS + own.instructions);
    else if (own.flops && module_lines_cost_ns(executed->module) <= NEGLIGIBLE_COST_NS)
        module_want_lines(executed->module);
}

void code_counts_want_lines(const struct code_counts *counts)
{
    struct weight total = weigh_all(counts);
    array_for_each (executed, &counts->modules)
        want_lines(*executed, total);
    data_rows_want_lines(&counts->data, &counts->simulated);
}

// The entries of one place and activity, as a list, so that one set of counts serves all in turn.
struct group {
    const struct code_place *place;
    size_t last; // one more than an entry's index, or 0
};

static void write_group(const struct module_counts *executed, const struct group *group,
                        const size_t *earlier, bool waiting, struct profile_writer *writer)
{
    struct exact_counts sum = {0};
    struct simulated_sum simulated = {0};
    for (size_t i = group->last; i; i = earlier[i - 1]) {
        const struct counted_instruction *entry = &executed->entries.items[i - 1];
        counted_instruction_add_to(entry, &sum);
        simulated_code_add_to(&executed->simulated, entry->offset, entry->class, entry->executions,
                              &simulated);
    }
    profile_id location = location_of_place(writer, executed->module, group->place, waiting);
    for (enum exact_quantity quantity = 0; quantity < EXACT_QUANTITY_COUNT; quantity++)
        profile_add_location_count(
            writer, location, 0,
            &(struct profile_count){.quantity = exact_quantity_name(quantity),
                                    .value = sum.of[quantity],
                                    .source = "exact"});
    simulated_sum_write_for_code(&simulated, writer, PROFILE_TABLE_location_count, location);
}

static void write_locations(const struct module_counts *executed, struct code_use *use,
                            struct profile_writer *writer)
{
    CLEANUP_FREE bool *waiting = waiting_entries(executed);
    CLEANUP_FREE size_t *earlier = memory_zeroed(executed->entries.count + 1, sizeof *earlier);
    ARRAY(struct group) groups = {0}; // two for each place: working, then waiting
    struct module_use *module = code_use_add_module(use, executed);
    for (size_t i = 0, next_span = 0; i < executed->entries.count; i++) {
        // In the same pass, since looking up the function that was just looked up costs nothing.
        if (i == next_span)
            next_span += code_use_add_span(use, module, executed, i);
        const struct code_place *place =
            module_place(executed->module, executed->entries.items[i].offset);
        size_t number = 2 * (size_t)place->number + waiting[i];
        while (groups.count <= number)
            array_push(&groups);
        earlier[i] = groups.items[number].last;
        groups.items[number] = (struct group){place, i + 1};
    }
    for (size_t i = 0; i < groups.count; i++)
        if (groups.items[i].place)
            write_group(executed, &groups.items[i], earlier, i % 2, writer);
    array_deinit(&groups);
}

void code_counts_write(const struct code_counts *counts, const struct sampler *sampler,
                       const struct source_choice *sources, struct profile_writer *writer)
{
    CLEANUP(code_samples_deinit) struct code_samples samples;
    code_samples_init(&samples, sampler);
    CLEANUP(code_use_deinit) struct code_use use;
    code_use_init(&use, &samples);
    CLEANUP(data_rows_deinit) struct data_rows objects;
    data_rows_init(&objects, &counts->data, &counts->simulated, sources, writer);
    array_for_each (executed, &counts->modules) {
        write_locations(*executed, &use, writer);
        access_rows_write(&(*executed)->simulated, (*executed)->module, &counts->simulated,
                          &objects, writer);
    }
    hot_code_write(&use, sources, writer);
}
