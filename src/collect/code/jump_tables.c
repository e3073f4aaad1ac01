// A jump's table is found by walking back from it, along the instructions that compute its target,
// to one that names a fixed address at which addresses within the function are stored. Compilers
// load that address far ahead of a loop, so the walk follows the edges and not the order of code.
#include "collect/code/jump_tables.h"

#include "base/cleanup.h"
#include "symbols/module_parts.h"

enum {
    LONGEST_WALK = 1000, // instructions
    MOST_ENTRIES = 2048,
    FEWEST_ENTRIES = 3,
};

// Gives how many entries, from the first, lead to an instruction of the function. Those that the
// graph has left out are NO_INDEX.
static size_t read_targets(const struct control_flow *flow, const struct jump_table *table,
                           uint32_t *targets, size_t most)
{
    union {
        int32_t distances[MOST_ENTRIES];
        uint64_t addresses[MOST_ENTRIES];
    } entries;
    size_t width = table->is_relative ? sizeof(int32_t) : sizeof(uint64_t);
    const struct elf_file *file = flow->module->file;
    size_t count =
        file ? elf_file_read_data(file, table->address, &entries, most * width) / width : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = table->is_relative ? table->address + (uint64_t)entries.distances[i]
                                              : entries.addresses[i];
        targets[i] = control_flow_find_start(flow, address);
        if (targets[i] == NO_INDEX && !control_flow_is_left_out(flow, address))
            return i;
    }
    return count;
}

static bool is_table(const struct control_flow *flow, uint64_t address, struct jump_table *table)
{
    uint32_t targets[FEWEST_ENTRIES];
    for (int is_relative = 0; address && is_relative <= 1; is_relative++) {
        *table = (struct jump_table){.address = address, .is_relative = is_relative};
        if (read_targets(flow, table, targets, FEWEST_ENTRIES) == FEWEST_ENTRIES)
            return true;
    }
    return false;
}

struct walk_point {
    uint32_t block;
    uint32_t needed; // the registers whose values at its end go into the jump's target
};

// The table has no address if none was found.
static struct jump_table table_of(const struct control_flow *flow, uint32_t jump)
{
    const struct flow_instruction *all = flow->instructions.items;
    CLEANUP_FREE bool *is_seen = memory_zeroed(flow->blocks.count, sizeof *is_seen);
    CLEANUP_FREE struct walk_point *queue = memory_zeroed(flow->blocks.count + 1, sizeof *queue);
    queue[0].block = all[jump].block;
    struct jump_table table;
    for (size_t done = 0, queued = 1, walked = 0; done < queued && walked < LONGEST_WALK; done++) {
        struct walk_point at = queue[done];
        const struct basic_block *block = &flow->blocks.items[at.block];
        for (uint32_t i = block->first + block->count; i-- > block->first; walked++) {
            struct register_use use = machine_code_register_use(all[i].code, &all[i].step);
            if (i != jump && !(use.written & at.needed))
                continue;
            if (is_table(flow, use.fixed_address, &table))
                return table;
            at.needed = (at.needed & ~use.written) | use.read;
        }
        for_each_edge_into (edge, flow, at.block) {
            if (at.needed && !is_seen[edge->from])
                queue[queued++] = (struct walk_point){edge->from, at.needed};
            is_seen[edge->from] |= at.needed != 0;
        }
    }
    return (struct jump_table){0};
}

static int compare_tables(const void *first, const void *second)
{
    const struct jump_table *a = first, *b = second;
    return COMPARE(a->address - 1, b->address - 1);
}

static void add_jump(jump_table_list *tables, struct jump_table found, uint32_t jump)
{
    struct jump_table *table = NULL;
    array_for_each (known, tables)
        table = known->address == found.address ? known : table;
    if (!table) {
        table = array_push(tables);
        *table = found;
    }
    *array_push(&table->jumps) = jump;
}

// A table does not say how long it is, and the next one may follow at once.
static void list_targets(const struct control_flow *flow, struct jump_table *table,
                         uint64_t next_address)
{
    uint32_t targets[MOST_ENTRIES];
    size_t room =
        (next_address - table->address) / (table->is_relative ? sizeof(int32_t) : sizeof(uint64_t));
    size_t count = read_targets(flow, table, targets, MIN_OF(room, (size_t)MOST_ENTRIES));
    CLEANUP(map_deinit) struct map seen = {0};
    for (size_t i = 0; i < count; i++) {
        bool is_new;
        map_insert(&seen, targets[i], &is_new);
        if (is_new && targets[i] != NO_INDEX)
            *array_push(&table->targets) = targets[i];
    }
}

jump_table_list jump_tables_find(const struct control_flow *flow)
{
    jump_table_list tables = {0};
    for (uint32_t i = 0; i < flow->instructions.count; i++) {
        const struct flow_instruction *jump = &flow->instructions.items[i];
        if (jump->step.kind == STEP_JUMP && !jump->step.target && !jump->step.slot &&
            (jump->executions || !flow->is_counted))
            add_jump(&tables, table_of(flow, i), i);
    }
    array_sort(&tables, compare_tables);
    for (size_t i = 0; i < tables.count && tables.items[i].address; i++)
        list_targets(flow, &tables.items[i],
                     i + 1 < tables.count ? tables.items[i + 1].address : 0);
    return tables;
}

void jump_tables_deinit(jump_table_list *tables)
{
    array_for_each (table, tables) {
        array_deinit(&table->jumps);
        array_deinit(&table->targets);
    }
    array_deinit(tables);
}
