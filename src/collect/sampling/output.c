// Writes what the sampler has gathered into a profile.
//
// Contexts are written as they are first needed, callers first, and only then get their functions
// and lines. A sample counts as spin-waiting if the innermost frame that is not a mere helper of a
// runtime is in a wait loop. A thread's rows add up to its own times: what no sample took gets a
// row with no context.
#include "base/system_paths.h"
#include "collect/code/locations.h"
#include "collect/sampling/state.h"
#include "symbols/python_provider.h"

enum {
    // A module's lines are worth reading for this share of the time,
    LINES_SHARE_DIVISOR = 100,
    // and a system library's only if that takes much less than was spent in it.
    LINES_COST_FACTOR = 50,
    // Where it had most of the time, there is little else to show.
    MAIN_LINES_COST_FACTOR = 10,
    // With this share of the CPU time so far, a module is likely to get its lines for its exact
    // counts, at the rate of code_counts.c.
    EXPECTED_SHARE_DIVISOR = 25,
};

// Finds, by a pid or tid, the items of one of the sampler's lists. Numbers are indexes plus one.
struct chains {
    struct map first;
    uint32_t *next;
};

struct sampler_output {
    const struct sampler *sampler;
    struct profile_writer *writer;
    profile_id *callers; // each context's id as that of a caller, once it is written
    struct chains images;
    struct chains timelines;
};

struct module_time {
    struct module *module;
    uint64_t self_ns;
    uint64_t total_ns;
    const struct context_time *counted; // the last that was added to the total
};

typedef ARRAY(struct module_time) module_time_list;

struct module_times {
    module_time_list modules;
    uint64_t longest_ns; // of their totals
    uint64_t cpu_ns;
};

static const struct pc_entry *pc_of(const struct sampler *sampler, uint32_t context)
{
    return &sampler->pcs.all.items[sampler->tree.all.items[context].pc];
}

static void add_module_times(const struct sampler *sampler, const struct context_time *time,
                             module_time_list *modules, struct map *indexes)
{
    for (uint32_t at = time->context; at; at = sampler->tree.all.items[at].parent) {
        bool added;
        struct module *module = pc_of(sampler, at)->module;
        uint64_t *index = map_insert(indexes, (uintptr_t)module, &added);
        if (added)
            *index = modules->count;
        struct module_time *sum =
            *index < modules->count ? &modules->items[*index] : array_push(modules);
        sum->module = module;
        sum->self_ns += at == time->context ? time->cpu_ns : 0;
        sum->total_ns += sum->counted == time ? 0 : time->cpu_ns + time->off_cpu_ns;
        sum->counted = time;
    }
}

static struct module_times time_by_module(const struct sampler *sampler)
{
    struct module_times times = {0};
    struct map indexes = {0};
    array_for_each (timeline, &sampler->timelines) {
        array_for_each (time, &(*timeline)->times)
            add_module_times(sampler, time, &times.modules, &indexes);
    }
    array_for_each (sum, &times.modules) {
        times.longest_ns = MAX_OF(times.longest_ns, sum->total_ns);
        times.cpu_ns += sum->self_ns;
    }
    map_deinit(&indexes);
    return times;
}

static void choose_lines(const struct module_times *times,
                         void (*choose)(struct module *, uint64_t affordable_ns))
{
    array_for_each (sum, &times->modules) {
        if (!sum->module || sum->total_ns < times->longest_ns / LINES_SHARE_DIVISOR)
            continue;
        uint64_t factor =
            2 * sum->self_ns > times->cpu_ns ? MAIN_LINES_COST_FACTOR : LINES_COST_FACTOR;
        if (!path_is_in_system_libraries(module_path(sum->module)))
            choose(sum->module, UINT64_MAX);
        else if (sum->self_ns > times->cpu_ns / LINES_SHARE_DIVISOR ||
                 sum->self_ns / factor > module_lines_cost_ns(sum->module))
            choose(sum->module, sum->self_ns / factor);
    }
}

static void want_lines(const struct sampler *sampler)
{
    struct module_times times = time_by_module(sampler);
    choose_lines(&times, module_want_lines_within);
    array_deinit(&times.modules);
}

void sampler_expect_lines(const struct sampler *sampler)
{
    struct module_times times = time_by_module(sampler);
    choose_lines(&times, module_expect_lines_within);
    array_for_each (sum, &times.modules)
        if (sum->module && sum->self_ns > times.cpu_ns / EXPECTED_SHARE_DIVISOR)
            module_expect_lines_within(sum->module, sum->self_ns);
    array_deinit(&times.modules);
}

static void chain(struct chains *chains, int32_t key, size_t index)
{
    uint64_t *first = map_insert(&chains->first, (uint32_t)key, NULL);
    chains->next[index] = (uint32_t)*first;
    *first = index + 1;
}

static uint32_t first_in_chain(const struct chains *chains, int32_t key)
{
    const uint64_t *first = map_find(&chains->first, (uint32_t)key);
    return first ? (uint32_t)*first : 0;
}

struct sampler_output *sampler_output_create(struct sampler *sampler, struct profile_writer *writer)
{
    struct sampler_output *output = memory_zeroed(1, sizeof *output);
    *output = (struct sampler_output){
        .sampler = sampler,
        .writer = writer,
        .callers = memory_zeroed(sampler->tree.all.count, sizeof(profile_id)),
        .images.next = memory_zeroed(sampler->images.count + 1, sizeof(uint32_t)),
        .timelines.next = memory_zeroed(sampler->timelines.count + 1, sizeof(uint32_t)),
    };
    for (size_t i = 0; i < sampler->images.count; i++)
        chain(&output->images, sampler->images.items[i]->identity.pid, i);
    for (size_t i = 0; i < sampler->timelines.count; i++)
        chain(&output->timelines, sampler->timelines.items[i]->tid, i);
    want_lines(sampler);
    return output;
}

void sampler_output_destroy(struct sampler_output *output)
{
    map_deinit(&output->images.first);
    map_deinit(&output->timelines.first);
    free(output->images.next);
    free(output->timelines.next);
    free(output->callers);
    free(output);
}

static profile_id write_location(const struct sampler_output *output, uint32_t number,
                                 bool spinning)
{
    const struct pc_entry *pc = &output->sampler->pcs.all.items[number];
    if (pc->module)
        return location_of_place(output->writer, pc->module, module_place(pc->module, pc->offset),
                                 spinning);
    const struct profile_function function = {
        .module = profile_intern_module(output->writer, "[unknown]", NULL),
        .name = number == PC_CUT ? "[unknown callers]" : "[unknown]",
    };
    return profile_intern_location(
        output->writer,
        &(struct profile_location){.function = profile_intern_function(output->writer, &function)});
}

static profile_id write_caller(struct sampler_output *output, uint32_t number)
{
    const struct context *context = &output->sampler->tree.all.items[number];
    if (number != CONTEXT_NONE && !output->callers[number])
        output->callers[number] =
            profile_intern_context(output->writer, write_caller(output, context->parent),
                                   write_location(output, context->pc, false), 0);
    return output->callers[number];
}

static enum code_activity activity_of(const struct pc_entry *pc)
{
    return pc->module ? module_activity(pc->module, pc->offset) : CODE_WORKS;
}

static bool is_spinning(const struct sampler *sampler, uint32_t context)
{
    enum code_activity activity = CODE_SERVES;
    for (; context && activity == CODE_SERVES; context = sampler->tree.all.items[context].parent)
        activity = activity_of(pc_of(sampler, context));
    return activity == CODE_WAITS;
}

static profile_id write_leaf(struct sampler_output *output, uint32_t number)
{
    const struct context *context = &output->sampler->tree.all.items[number];
    const struct pc_entry *pc = pc_of(output->sampler, number);
    profile_id caller = write_caller(output, context->parent);
    profile_id location = write_location(output, context->pc, is_spinning(output->sampler, number));
    uint64_t address = pc->module ? module_address(pc->module, pc->offset) : 0;
    return profile_intern_context(output->writer, caller, location,
                                  module_is_python(pc->module) ? address & PYTHON_IN_BYTECODE
                                                               : address);
}

void sampler_output_scripts(struct sampler_output *output)
{
    const double largest = 0x1p62;
    context_work_list contexts = script_work_by_context(output->sampler->script_work);
    array_for_each (work, &contexts) {
        struct profile_script_work row = {
            .flops = (uint64_t)MIN_OF(work->flops + 0.5, largest),
            .filtered_accesses = MIN_OF(work->filtered_accesses, (uint64_t)largest),
            .filtered_misses = MIN_OF(work->filtered_misses, (uint64_t)largest),
            .repeated_faults = MIN_OF(work->repeated_faults, (uint64_t)largest),
            .repeated_faults_ns = MIN_OF(work->repeated_faults_ns, (uint64_t)largest),
        };
        if (!row.flops && !row.filtered_accesses && !row.repeated_faults)
            continue;
        row.context = write_caller(output, (uint32_t)(work - contexts.items));
        profile_add_script_work(output->writer, &row);
    }
    array_deinit(&contexts);
}

static bool lies_within(uint64_t time_ns, uint64_t start_ns, uint64_t end_ns)
{
    return time_ns >= start_ns && (!end_ns || time_ns <= end_ns);
}

static void write_image(const struct sampler_output *output, profile_id process,
                        const struct sampled_image *image)
{
    if (image->lost_samples)
        profile_add_lost_samples(output->writer, process, image->lost_samples);
    array_for_each (remark, &image->remarks)
        profile_add_note(output->writer, process, PROFILE_NOTE_WARNING, remark->message,
                         remark->remedy);
    array_for_each (counts, &image->counts) {
        const struct pc_entry *pc = &output->sampler->pcs.all.items[counts->pc];
        profile_id location = write_location(output, counts->pc, activity_of(pc) == CODE_WAITS);
        for (size_t i = 0; i < SAMPLED_QUANTITY_COUNT; i++)
            profile_add_location_count(
                output->writer, location, process,
                &(struct profile_count){.quantity = sampled_quantities[i],
                                        .value = (uint64_t)MAX_OF(counts->of[i], 0),
                                        .source = "sampled"});
    }
}

void sampler_output_process(struct sampler_output *output, profile_id id,
                            const struct profile_process *process)
{
    for (uint32_t at = first_in_chain(&output->images, process->pid); at;
         at = output->images.next[at - 1]) {
        const struct sampled_image *image = output->sampler->images.items[at - 1];
        if (lies_within(image->identity.start_ns, process->start_ns, process->end_ns))
            write_image(output, id, image);
    }
}

// Clocks that are read apart disagree a little, so no row gets more than is left.
static void write_time(struct sampler_output *output, const struct context_time *time,
                       struct profile_context_time *left)
{
    const struct profile_context_time row = {
        .thread = left->thread,
        .context = write_leaf(output, time->context),
        .samples = time->samples,
        .cpu_ns = MIN_OF(time->cpu_ns, left->cpu_ns),
        .off_cpu_ns = MIN_OF(time->off_cpu_ns, left->off_cpu_ns),
        .preempted_ns = MIN_OF(time->preempted_ns, left->off_cpu_ns),
    };
    left->cpu_ns -= row.cpu_ns;
    left->off_cpu_ns -= row.off_cpu_ns;
    profile_add_context_time(output->writer, &row);
}

uint64_t sampler_output_cpu_ns(const struct sampler_output *output, int32_t tid, uint64_t start_ns,
                               uint64_t end_ns)
{
    uint64_t cpu_ns = 0;
    for (uint32_t at = first_in_chain(&output->timelines, tid); at;
         at = output->timelines.next[at - 1]) {
        const struct timeline *timeline = output->sampler->timelines.items[at - 1];
        if (lies_within(timeline->start_ns, start_ns, end_ns))
            cpu_ns += timeline->known.cpu_ns;
    }
    return cpu_ns;
}

uint64_t sampler_output_thread(struct sampler_output *output, profile_id id,
                               const struct profile_thread *thread, uint64_t burst_ns)
{
    uint64_t wall_ns = excess_ns(thread->end_ns, thread->start_ns), restored_ns = 0;
    struct profile_context_time left = {.thread = id, .cpu_ns = MIN_OF(thread->cpu_ns, wall_ns)};
    left.off_cpu_ns = wall_ns - left.cpu_ns;
    for (uint32_t at = first_in_chain(&output->timelines, thread->tid); at;
         at = output->timelines.next[at - 1]) {
        const struct timeline *timeline = output->sampler->timelines.items[at - 1];
        if (!lies_within(timeline->start_ns, thread->start_ns, thread->end_ns))
            continue;
        array_for_each (time, &timeline->times)
            write_time(output, time, &left);
        restored_ns += timeline->restored_ns;
    }
    left.cpu_ns = excess_ns(left.cpu_ns, excess_ns(burst_ns, restored_ns));
    if (left.cpu_ns || left.off_cpu_ns)
        profile_add_context_time(output->writer, &left);
    return restored_ns;
}
