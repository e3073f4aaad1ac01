// Decoding all the code that ran would take longer than the rest of collecting, so only hot
// functions get loops, and only hotter ones their instructions. The user's own code gets both for
// its other functions too, as far as a fixed allowance reaches, which covers all of a small
// program.
#include "collect/code/hot_code.h"

#include "base/cleanup.h"
#include "collect/code/instruction_rows.h"
#include "collect/code/loop_rows.h"
#include "collect/code/loop_source.h"
#include "collect/code/loop_trips.h"
#include "collect/code/loop_versions.h"

// Shares are one part in so many of the run's.
enum {
    SHARE_WORTH_LOOPS = 1000,
    // A division on a few lanes can take as long as a thousand fused FLOPs.
    FLOP_SHARE_WORTH_LOOPS = 10000,
    CALLER_SHARE_WORTH_LOOPS = 100,
    SHARE_WORTH_INSTRUCTIONS = 100,
    // In a very short run, even the dynamic linker would be hot.
    FEWEST_HOT_INSTRUCTIONS = 1000000,
    FEWEST_HOT_SAMPLES = 3,
    FEWEST_CALLER_SAMPLES = 10,
    ALLOWED_BYTES_FOR_LOOPS = 128 * 1024,
    ALLOWED_INSTRUCTIONS = 2000,
    USUAL_LENGTH = 4, // bytes of an instruction
};

typedef ARRAY(struct function_use *) function_list;

static bool has_share(uint64_t part, uint64_t whole, uint64_t share)
{
    return part > whole / share;
}

static enum function_detail detail_for(const struct code_weight *own, const struct code_weight *run)
{
    uint64_t instructions = own->instructions >= FEWEST_HOT_INSTRUCTIONS ? own->instructions : 0;
    uint64_t self_ns = own->samples >= FEWEST_HOT_SAMPLES ? own->self_ns : 0;
    uint64_t total_ns = own->total_samples >= FEWEST_CALLER_SAMPLES ? own->total_ns : 0;
    if (has_share(self_ns, run->self_ns, SHARE_WORTH_INSTRUCTIONS) ||
        has_share(instructions, run->instructions, SHARE_WORTH_INSTRUCTIONS))
        return DETAIL_INSTRUCTIONS;
    bool is_hot = has_share(self_ns, run->self_ns, SHARE_WORTH_LOOPS) ||
                  has_share(instructions, run->instructions, SHARE_WORTH_LOOPS) ||
                  has_share(own->flops, run->flops, FLOP_SHARE_WORTH_LOOPS) ||
                  has_share(total_ns, run->total_ns, CALLER_SHARE_WORTH_LOOPS);
    return is_hot ? DETAIL_LOOPS : DETAIL_NONE;
}

static int busiest_first(const void *first, const void *second)
{
    const struct function_use *const *a = first, *const *b = second;
    return COMPARE((*b)->weight.instructions, (*a)->weight.instructions)
               ?: COMPARE((*b)->weight.total_ns, (*a)->weight.total_ns)
                  ?: COMPARE((*a)->function->start, (*b)->function->start);
}

static void spend_allowance(function_list *functions)
{
    uint64_t bytes = ALLOWED_BYTES_FOR_LOOPS, instructions = ALLOWED_INSTRUCTIONS;
    array_sort(functions, busiest_first);
    array_for_each (item, functions) {
        struct function_use *use = *item;
        uint64_t size = use->function->end - use->function->start;
        if (use->detail == DETAIL_NONE && size <= bytes) {
            bytes -= size;
            use->detail = DETAIL_LOOPS;
        }
        uint64_t length = use->counted_instructions
                              ?: use->weight.samples ? size / USUAL_LENGTH
                                                     : 0;
        if (use->detail == DETAIL_LOOPS && length && length <= instructions) {
            instructions -= length;
            use->detail = DETAIL_INSTRUCTIONS;
        }
    }
}

// Compilers clone a function, and a profile knows the clones as one. Its loops would seem to lack
// some of their counts if one clone were left out.
static void treat_clones_alike(const struct module_use *module)
{
    CLEANUP(map_deinit) struct map details = {0};
    array_for_each (use, &module->functions) {
        if (*use && (*use)->detail) {
            uint64_t *detail = map_insert(&details, map_key_of_text((*use)->function->name), NULL);
            *detail = MAX_OF(*detail, (uint64_t)(*use)->detail);
        }
    }
    for (size_t i = 0; details.count && i < module->functions.count; i++) {
        struct function_use *use = module->functions.items[i];
        const uint64_t *detail =
            use ? map_find(&details, map_key_of_text(use->function->name)) : NULL;
        if (detail)
            use->detail = (enum function_detail) * detail;
    }
}

static void choose(const struct code_use *use)
{
    function_list users = {0};
    array_for_each (module, &use->modules) {
        if (module_is_fathoms((*module)->module))
            continue;
        bool is_users = !module_is_systems((*module)->module);
        array_for_each (function, &(*module)->functions) {
            if (!*function)
                continue;
            (*function)->detail = detail_for(&(*function)->weight, &use->weight);
            if (is_users)
                *array_push(&users) = *function;
        }
    }
    spend_allowance(&users);
    array_deinit(&users);
    array_for_each (module, &use->modules)
        treat_clones_alike(*module);
}

static void write_function(const struct code_use *use, struct function_use *function,
                           struct loop_sources *sources, struct profile_writer *writer)
{
    CLEANUP(loop_nest_deinit) struct loop_nest nest;
    loop_nest_init(&nest, function);
    loop_sources_locate(sources, &nest);
    if (nest.flow.is_counted)
        loop_trips_count(&nest);
    loop_versions_join_split(&nest);
    if (nest.flow.is_counted)
        loop_versions_count_entries(&nest);
    CLEANUP_FREE profile_id *loops = loop_rows_write(&nest, use, writer);
    bool has_instructions = function->detail == DETAIL_INSTRUCTIONS;
    if (has_instructions)
        instruction_rows_write(&nest, loops, use, !sources->choice->left_out, writer);
    loop_rows_write_coverage(&nest, has_instructions, writer);
    array_for_each (piece, &nest.flow.pieces)
        (*piece)->is_written = true;
}

void hot_code_write(struct code_use *use, const struct source_choice *sources,
                    struct profile_writer *writer)
{
    choose(use);
    CLEANUP(loop_sources_deinit) struct loop_sources files = {.choice = sources};
    array_for_each (module, &use->modules) {
        // A function takes in its piece of rare code, so those pieces come last. The list may grow.
        for (int cold_pieces = 0; cold_pieces <= 1; cold_pieces++) {
            for (size_t i = 0; i < (*module)->functions.count; i++) {
                struct function_use *function = (*module)->functions.items[i];
                if (function && function->detail && !function->is_written &&
                    function_is_cold_piece(function->function) == cold_pieces)
                    write_function(use, function, &files, writer);
            }
        }
    }
}
