#include "collect/simulation/access_rows.h"

#include "collect/code/locations.h"
#include "simulate/trace.h"

// Of the run's accesses, branches, or any kind of miss.
static const double LEAST_SHARE = 1e-4;

static bool is_hot(const struct simulated_sum *sum, const struct simulated_sum *whole)
{
    for (int quantity = 0; quantity < SIMULATED_QUANTITIES; quantity++) {
        const struct simulated_part *part = &sum->of[quantity];
        double weight = simulated_sum_weight(whole, quantity);
        // A kind of miss that the whole run has hardly any of makes nothing hot.
        double least = LEAST_SHARE * MAX_OF(10 * whole->of[quantity].value, weight / 100);
        if (part->covered > LEAST_SHARE * weight || part->value > least)
            return true;
    }
    return false;
}

// Each figure of the pattern was seen in so many steps, and is scaled up to all executions.
static profile_id write_access(const struct access_estimate *access, struct profile_access row,
                               struct profile_writer *writer)
{
    const struct observed_pattern *seen = &access->pattern;
    double executions = access->sum.accesses, steps = (double)MAX_OF(seen->steps, 1);
    row.size = access->size;
    row.reads = access->flags & ACCESS_READS;
    row.writes = access->flags & ACCESS_WRITES;
    row.streams = access->flags & ACCESS_STREAMS;
    row.on_stack = access->flags & ACCESS_ON_STACK;
    row.gathers = access->form == ACCESS_GATHERED;
    row.repeats = access->form == ACCESS_REPEATED;
    row.executions = executions;
    row.watched = seen->steps ? executions : 0;
    row.regular = executions * MIN_OF((double)seen->regular_steps / steps, 1);
    row.split = executions * MIN_OF((double)seen->split / steps, 1);
    row.falsely_shared = executions * MIN_OF((double)seen->falsely_shared / steps, 1);
    row.truly_shared = executions * MIN_OF((double)seen->truly_shared / steps, 1);
    row.forwarded = executions * MIN_OF((double)seen->forwarded / steps, 1);
    // The most frequent of irregular steps is a chance distance between two of the data's
    // addresses.
    row.stride = 2 * seen->regular_steps >= seen->steps || 4 * seen->stride.lead >= seen->steps
                     ? seen->stride.value
                     : 0;
    row.at_stride = executions * MIN_OF((double)seen->stride.lead / steps, 1);
    if (seen->forwarded) {
        row.store_address = row.address + (uint64_t)seen->store.value;
        row.store_distance = (unsigned)seen->store_distance.value;
    }
    double lines = access->sum.of[SIMULATED_L1_MISSES].value;
    row.lines = seen->lines ? lines : 0;
    row.used_bytes = lines * (double)seen->used_bytes / (double)MAX_OF(seen->lines, 1);
    row.l1_conflicts = access->l1_conflicts;
    row.l2_conflicts = access->l2_conflicts;
    profile_id id = profile_add_access(writer, &row);
    simulated_sum_write_for_code(&access->sum, writer, PROFILE_TABLE_access_count, id);
    return id;
}

static void write_instruction(const struct simulated_instruction *instruction,
                              struct module *module, const struct data_rows *objects,
                              struct profile_writer *writer)
{
    const struct instruction_estimate *estimate = &instruction->estimate;
    profile_id location =
        location_of_place(writer, module, module_place(module, instruction->offset), false);
    uint64_t address = module_address(module, instruction->offset);
    for (unsigned operand = 0; operand < COUNT_OF(estimate->accesses); operand++) {
        if (!estimate->accesses[operand].size)
            continue;
        profile_id id = write_access(
            &estimate->accesses[operand],
            (struct profile_access){.location = location, .address = address, .operand = operand},
            writer);
        data_rows_add_access(objects, (struct data_frame){module, instruction->offset}, operand,
                             id);
    }
    const struct simulated_part *branch = &estimate->sum.of[SIMULATED_MISPREDICTIONS];
    if (branch->covered > 0)
        profile_add_branch(writer, &(struct profile_branch){.location = location,
                                                            .address = address,
                                                            .executions = branch->covered,
                                                            .mispredictions = branch->value,
                                                            .error_bound = branch->bound});
}

void access_rows_write(const struct simulated_code *code, struct module *module,
                       const struct simulated_sum *whole, const struct data_rows *objects,
                       struct profile_writer *writer)
{
    array_for_each (instruction, &code->instructions) {
        if (is_hot(&instruction->estimate.sum, whole))
            write_instruction(instruction, module, objects, writer);
    }
}
