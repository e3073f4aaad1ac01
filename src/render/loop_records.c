// Loops and instructions as JSON objects.
#include "analysis/assembly.h"
#include "analysis/diagnosis/core_profile.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "isa/disassembly.h"
#include "render/access_records.h"
#include "render/parallel/fields.h"
#include "render/records.h"

static json_t *value_count_if(bool known, uint64_t count)
{
    return value_integer_if(known, (long long)count);
}

static json_t *value_address(uint64_t address)
{
    return json_sprintf("0x%llx", (unsigned long long)address);
}

static json_t *value_loop_id(const struct loops *loops, const struct loop *loop)
{
    return value_integer_if(loop, loop ? loop - loops->by_id : 0);
}

static json_t *record_versions(const struct analysis *analysis, const struct loop *loop)
{
    json_t *versions = json_array();
    array_for_each (version, &loop->versions) {
        const struct profile_compiled_loop *compiled = (*version)->compiled;
        json_t *object = json_object();
        value_set(object, "address", value_address(compiled->address));
        value_set(object, "entries", value_count_if(compiled->is_counted, compiled->entries));
        value_set(object, "iterations", value_count_if(compiled->is_counted, compiled->iterations));
        value_set(object, "self_seconds", value_sampled_seconds(analysis, (*version)->self.cpu_ns));
        json_array_append_new(versions, object);
    }
    return versions;
}

static json_t *record_account(const struct loop_account *account)
{
    if (!account->is_known)
        return json_null();
    json_t *object = json_object();
    value_set(object, "core_seconds", value_real(account->core));
    value_set(object, "branch_seconds", value_real(account->branches));
    value_set(object, "l2_seconds", value_real(account->levels[MEMORY_L2]));
    value_set(object, "llc_seconds", value_real(account->levels[MEMORY_LAST_CACHE]));
    value_set(object, "memory_seconds", value_real(account->levels[MEMORY_DRAM]));
    value_set(object, "tlb_seconds", value_real(account->tlb));
    value_set(object, "other_seconds", value_real(account->other));
    return object;
}

json_t *record_loop(const struct analysis *analysis, const struct core_index *index,
                    const struct loop *loop)
{
    const struct profile *profile = analysis->profile;
    const struct code_row *row = &loop->row;
    const struct profile_location *use = &profile->locations.items[loop->source->used_at];
    json_int_t depth = 0;
    for (const struct loop *outer = loop->parent; outer; outer = outer->parent)
        depth++;
    json_t *object = json_object();
    value_set(object, "id", value_loop_id(&analysis->loops, loop));
    value_set(object, "parent", value_loop_id(&analysis->loops, loop->parent));
    value_set(object, "depth", json_integer(depth));
    value_set(object, "function", value_text(profile->functions.items[row->function].name));
    field_place(object, profile, row->file, row->line);
    value_set(object, "last_line",
              value_count_if(loop->source->last_line, loop->source->last_line));
    value_set(object, "use_file", value_text(profile->files.items[use->file].path));
    value_set(object, "use_line", value_count_if(use->line, use->line));
    value_set(object, "module", value_text(profile->modules.items[row->module].path));
    value_set(object, "address", value_address(loop->versions.items[0]->compiled->address));
    value_set(object, "entries", value_count_if(loop->is_counted, loop->entries));
    value_set(object, "iterations", value_count_if(loop->is_counted, loop->iterations));
    value_set(object, "partial", json_boolean(loop_is_partial(loop)));
    value_set(object, "self_seconds", value_sampled_seconds(analysis, row->self.cpu_ns));
    value_set(object, "total_seconds",
              loop->has_total ? value_sampled_seconds(analysis, row->total.cpu_ns) : json_null());
    value_set(object, "samples", json_integer((json_int_t)row->self.samples));
    value_set(object, "spin_waiting", json_boolean(code_row_spins(row)));
    value_set(object, "cycles_per_iteration", value_real(loop_cycles_per_iteration(profile, loop)));
    value_set(object, "core_cycles_per_iteration",
              value_real(loop_core_cycles_per_iteration(index, loop)));
    value_set(object, "account", record_account(&loop->account));
    value_set(object, "verdict", value_text(loop->verdict.kind));
    value_set(object, "verdict_message", value_text(loop->verdict.message));
    value_set(object, "counts",
              value_readings(&row->subject, &analysis->labels.code_counts, false));
    value_set(object, "metrics",
              value_readings(&row->subject, &analysis->labels.code_metrics, analysis->translated));
    value_set(object, "versions", record_versions(analysis, loop));
    value_set(object, "accesses", record_accesses(analysis, &loop->accesses));
    return object;
}

void records_of_loops(const struct analysis *analysis, struct record_sink *sink)
{
    CLEANUP(core_index_deinit) struct core_index index;
    core_index_init(&index, analysis);
    array_for_each (loop, &analysis->loops.all)
        record_emit(sink, record_loop(analysis, &index, *loop));
}

static json_t *record_instruction(const struct analysis *analysis,
                                  const struct assembly_function *function,
                                  const struct assembly_line *line)
{
    const struct profile *profile = analysis->profile;
    const struct profile_instruction *row = line->instruction;
    const struct profile_location *place = &profile->locations.items[row->location];
    profile_id loop = profile->compiled_loops.items[row->compiled_loop].loop;
    json_t *object = json_object();
    value_set(object, "module",
              value_text(profile->modules.items[module_of_location(profile, row->location)].path));
    value_set(object, "address", value_address(row->address));
    value_set(object, "function", value_text(profile->functions.items[place->function].name));
    field_place(object, profile, place->file, place->line);
    value_set(object, "loop", value_integer_if(loop, loop));
    value_set(object, "text",
              row->size
                  ? value_text(disassemble(row->machine, row->code, row->size, row->address).text)
                  : json_null());
    value_set(object, "executions", value_count_if(row->is_counted, row->executions));
    value_set(object, "taken", value_count_if(row->is_counted_branch, row->taken));
    value_set(object, "partial", json_boolean(function->is_partial));
    value_set(object, "self_seconds", value_sampled_seconds(analysis, line->self.cpu_ns));
    value_set(object, "samples", json_integer((json_int_t)line->self.samples));
    return object;
}

void records_of_instructions(const struct analysis *analysis, struct record_sink *sink)
{
    CLEANUP(assembly_deinit) assembly functions = assembly_build(analysis);
    array_for_each (function, &functions)
        array_for_each (line, &function->lines)
            record_emit(sink, record_instruction(analysis, function, line));
}
