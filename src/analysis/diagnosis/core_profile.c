#include "analysis/diagnosis/core_profile.h"

#include <math.h>

#include "analysis/stack.h"
#include "base/cleanup.h"
#include "isa/data_flow.h"

#define MINOR_VERSION 0.02 // of a loop's iterations

enum {
    FEWEST_SAMPLES = 5,
    FEWEST_WATCHED = 16,   // executions of an access
    MOST_FUNCTIONS = 16,   // the loop's own, and those that it calls
    WIDEST_GAP = 16 << 10, // between the instructions of one piece of a function
};

struct indexed_instruction {
    profile_id function;
    const struct profile_instruction *row;
};

static int compare_indexed(const void *first, const void *second)
{
    const struct indexed_instruction *a = first, *b = second;
    return COMPARE(a->function, b->function) ?: COMPARE(a->row->address, b->row->address);
}

static uint64_t key_of(const struct profile *profile, profile_id function, uint64_t address)
{
    return (uint64_t)profile->functions.items[function].module << 44 ^ address;
}

static uint64_t key_at(const struct profile *profile, profile_id location, uint64_t address)
{
    return key_of(profile, profile->locations.items[location].function, address);
}

static void index_simulation(struct core_index *index)
{
    const struct profile *profile = index->profile;
    for (size_t id = 1; id < profile->accesses.count; id++) {
        const struct profile_access *seen = &profile->accesses.items[id];
        if (!seen->operand && seen->watched >= FEWEST_WATCHED)
            *map_insert(&index->accesses, key_at(profile, seen->location, seen->address), NULL) =
                id;
    }
    for (size_t i = 0; i < profile->branches.count; i++) {
        const struct profile_branch *seen = &profile->branches.items[i];
        if (seen->executions > 0)
            *map_insert(&index->branches, key_at(profile, seen->location, seen->address), NULL) = i;
    }
}

static struct core_observed observed_at(const struct core_index *index, uint64_t key)
{
    struct core_observed observed = {0};
    const uint64_t *found = map_find(&index->accesses, key);
    if (found) {
        const struct access *access = &index->analysis->accesses.by_id[*found];
        const struct profile_access *seen = access->seen;
        observed = (struct core_observed){
            .has_pattern = true,
            .is_irregular = access->pattern == PATTERN_IRREGULAR,
            .stride = seen->stride,
            .forwarded = fmin(seen->forwarded / seen->watched, 1),
            .store = seen->store_address,
            .store_distance = seen->store_distance,
            .has_splits = true,
            .splits = fmin(seen->split / seen->watched, 1),
        };
    }
    found = map_find(&index->branches, key);
    if (found) {
        const struct profile_branch *seen = &index->profile->branches.items[*found];
        observed.mispredicted = fmin(seen->mispredictions / seen->executions, 1);
    }
    return observed;
}

const struct calibration *profile_whole_calibration(const struct profile *profile)
{
    array_for_each (machine, &profile->machines)
        if (calibration_is_whole(&machine->calibration))
            return &machine->calibration;
    return NULL;
}

void core_index_init(struct core_index *index, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    *index = (struct core_index){.analysis = analysis, .profile = profile};
    index_simulation(index);
    index->calibration = profile_whole_calibration(profile);
    for (size_t id = 1; index->calibration && id < profile->instructions.count; id++) {
        const struct profile_instruction *row = &profile->instructions.items[id];
        profile_id function = outermost_function(profile, row->location);
        if (!row->size)
            continue;
        *array_push(&index->instructions) = (struct indexed_instruction){function, row};
        *map_insert(&index->functions, key_of(profile, function, row->address), NULL) =
            (uint64_t)function;
    }
    array_sort(&index->instructions, compare_indexed);
}

void core_index_deinit(struct core_index *index)
{
    array_deinit(&index->instructions);
    map_deinit(&index->functions);
    map_deinit(&index->accesses);
    map_deinit(&index->branches);
}

void core_code_deinit(struct core_code *code)
{
    array_deinit(&code->instructions);
}

static const struct indexed_instruction *first_of(const struct core_index *index,
                                                  profile_id function)
{
    size_t low = 0;
    for (size_t high = index->instructions.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (index->instructions.items[middle].function < function)
            low = middle + 1;
        else
            high = middle;
    }
    return &index->instructions.items[low];
}

// `loop` is 0 for the code outside all loops.
static enum core_place place_in(const struct profile *profile, profile_id innermost,
                                profile_id loop)
{
    if (innermost == loop)
        return CORE_OWN;
    while (innermost && innermost != loop)
        innermost = profile->compiled_loops.items[innermost].parent;
    return innermost == loop ? CORE_INNER : CORE_OUTSIDE;
}

struct gathering {
    const struct core_index *index;
    profile_id loop;
    profile_id functions[MOST_FUNCTIONS];
    size_t function_count;
    struct core_code code;
};

static void want_callee(struct gathering *gathering, const struct indexed_instruction *call)
{
    const struct profile_instruction *row = call->row;
    struct data_flow flow;
    if (gathering->function_count == MOST_FUNCTIONS ||
        !data_flow_decode(row->machine, row->code, row->size, row->address, &flow))
        return;
    const struct core_index *index = gathering->index;
    const uint64_t *callee =
        map_find(&index->functions, key_of(index->profile, call->function, flow.target));
    for (size_t i = 0; callee && i < gathering->function_count; i++)
        if (gathering->functions[i] == (profile_id)*callee)
            return;
    if (callee)
        gathering->functions[gathering->function_count++] = (profile_id)*callee;
}

static void add_function(struct gathering *gathering, profile_id function)
{
    const struct core_index *index = gathering->index;
    const struct indexed_instruction *end = index->instructions.items + index->instructions.count;
    for (const struct indexed_instruction *item = first_of(index, function);
         item < end && item->function == function; item++) {
        const struct profile_instruction *row = item->row;
        enum core_place place = function == gathering->functions[0]
                                    ? place_in(index->profile, row->compiled_loop, gathering->loop)
                                    : CORE_CALLEE;
        *array_push(&gathering->code.instructions) = (struct core_instruction){
            .address = row->address,
            .code = row->code,
            .size = row->size,
            .executions = row->executions,
            .taken = row->taken,
            .place = place,
            .row = (int32_t)(row - index->profile->instructions.items),
            .observed = observed_at(index, key_of(index->profile, function, row->address)),
        };
        if (place == CORE_OWN) {
            gathering->code.machine = row->machine;
            gathering->code.is_counted = row->is_counted;
        }
        if (row->callee && (place == CORE_OWN || place == CORE_CALLEE))
            want_callee(gathering, item);
    }
}

static int compare_addresses(const void *first, const void *second)
{
    const struct core_instruction *a = first, *b = second;
    return COMPARE(a->address, b->address);
}

static struct core_code gather(const struct core_index *index, profile_id function, profile_id loop)
{
    struct gathering gathering = {
        .index = index, .loop = loop, .functions = {function}, .function_count = 1};
    for (size_t i = 0; i < gathering.function_count && index->instructions.count; i++)
        add_function(&gathering, gathering.functions[i]);
    array_sort(&gathering.code.instructions, compare_addresses);
    return gathering.code;
}

// The start of the piece that holds the address. A function's rare code lies far from the rest.
static uint64_t entry_before(const struct core_code *code, uint64_t address)
{
    for (size_t i = code->instructions.count; i-- > 0;) {
        const struct core_instruction *instruction = &code->instructions.items[i];
        if (instruction->address > address)
            continue;
        if (instruction->place == CORE_CALLEE || address - instruction->address > WIDEST_GAP)
            break;
        address = instruction->address;
    }
    return address;
}

struct core_code core_code_of_loop(const struct core_index *index,
                                   const struct profile_compiled_loop *compiled)
{
    const struct profile *profile = index->profile;
    struct core_code code = gather(index, outermost_function(profile, compiled->busiest),
                                   (profile_id)(compiled - profile->compiled_loops.items));
    code.is_loop = true;
    code.header = compiled->address;
    code.entry = entry_before(&code, code.header);
    code.trips = (double)compiled->iterations / (double)MAX_OF(compiled->entries, 1U);
    return code;
}

struct core_code core_code_of_function(const struct core_index *index, profile_id function)
{
    struct core_code code = gather(index, function, 0);
    const struct core_instruction *busiest = NULL;
    array_for_each (instruction, &code.instructions)
        if (instruction->place == CORE_OWN &&
            (!busiest || instruction->executions > busiest->executions))
            busiest = instruction;
    code.entry = code.header = busiest ? entry_before(&code, busiest->address) : 0;
    code.trips = 1;
    return code;
}

double profile_clock_hz(const struct profile *profile)
{
    double sum = 0, hosts = 0;
    array_for_each (machine, &profile->machines) {
        sum += machine->calibration.clock_hz;
        hosts += machine->calibration.clock_hz > 0;
    }
    return hosts > 0 ? sum / hosts : NAN;
}

double loop_cycles_per_iteration(const struct profile *profile, const struct loop *loop)
{
    if (!loop->is_counted || !loop->iterations || loop_is_partial(loop) ||
        loop->row.self.samples < FEWEST_SAMPLES)
        return NAN;
    return 1e-9 * (double)loop->row.self.cpu_ns * profile_clock_hz(profile) /
           (double)loop->iterations;
}

// Without counts, the versions cannot be weighed, so the busiest stands for all.
double loop_core_cycles_per_iteration(const struct core_index *index, const struct loop *loop)
{
    double cycles = 0, iterations = 0;
    for (size_t i = 0; i < (loop->is_counted ? loop->versions.count : 1); i++) {
        const struct profile_compiled_loop *compiled = loop->versions.items[i]->compiled;
        double weight = loop->is_counted ? (double)compiled->iterations : 1;
        CLEANUP(core_code_deinit) struct core_code code = core_code_of_loop(index, compiled);
        struct core_model *model = core_model_create(&code, index->calibration);
        if (!model && weight > MINOR_VERSION * (double)loop->iterations)
            return NAN;
        cycles += model ? weight * model->cycles : 0;
        iterations += model ? weight : 0;
        core_model_destroy(model);
    }
    return iterations > 0 ? cycles / iterations : NAN;
}
