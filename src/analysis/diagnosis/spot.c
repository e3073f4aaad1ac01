#include "analysis/diagnosis/spot.h"

#include <math.h>

#include "analysis/diagnosis/library_names.h"
#include "analysis/diagnosis/wording.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

#define HOT_SHARE 0.01     // of the run's work
#define LEAST_SPEEDUP 1.15 // of the spot; a smaller one is within the error of the model

enum {
    FEWEST_SAMPLES = 3,
    MOST_SPOTS = 24, // which bounds the time that the diagnosis takes
    MOST_LOOPS_AROUND = 16,
    SKID_BYTES = 6, // a sample falls on an instruction after the one that was waited for
};

// The sampled time of a loop, or of a function outside its loops.
struct sampled_code {
    struct loop *loop;
    profile_id function;
    profile_id context; // the busiest
    uint64_t context_ns;
    struct times times;
};

typedef ARRAY(struct sampled_code) sampled_list;

static int compare_sampled(const void *first, const void *second)
{
    const struct sampled_code *a = first, *b = second;
    return COMPARE(times_work_ns(&b->times), times_work_ns(&a->times))
               ?: COMPARE(a->context, b->context);
}

static sampled_list add_up_samples(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP_FREE struct times *times = memory_zeroed(profile->contexts.count, sizeof *times);
    array_for_each (time, &profile->times)
        if (time->cpu_ns)
            times_add(&times[time->context], times_of_row(profile, time));

    sampled_list all = {0};
    for (size_t i = 0; i < profile->loops.count + profile->functions.count; i++)
        array_push(&all);
    for (profile_id id = 1; (size_t)id < profile->contexts.count && all.items; id++) {
        uint64_t ns = times_work_ns(&times[id]);
        if (!ns)
            continue;
        const struct loop_version *version = analysis->loops.of_contexts[id];
        profile_id function = outermost_function(profile, profile->contexts.items[id].location);
        struct sampled_code *sampled =
            &all.items[version ? (size_t)version->compiled->loop
                               : profile->loops.count + (size_t)function];
        sampled->loop = version ? &analysis->loops.by_id[version->compiled->loop] : NULL;
        times_add(&sampled->times, times[id]);
        if (ns > sampled->context_ns && (!version || version == sampled->loop->versions.items[0]))
            *sampled = (struct sampled_code){sampled->loop, function, id, ns, sampled->times};
    }
    array_sort(&all, compare_sampled);
    return all;
}

static bool is_in_header(const struct profile *profile, profile_id location)
{
    return is_system_header(profile->files.items[profile->locations.items[location].file].path);
}

profile_id spot_user_location(const struct spot *spot, profile_id location)
{
    const struct profile *profile = spot->analysis->profile;
    profile_id id = location;
    for (profile_id context = spot->context; context;) {
        for (; id; id = profile->locations.items[id].inlined_at)
            if (!is_in_header(profile, id))
                return id;
        context = profile->contexts.items[context].parent;
        id = profile->contexts.items[context].location;
    }
    return location;
}

profile_id spot_location_of(const struct spot *spot, const struct core_instruction *instruction)
{
    // clang gives no line to an instruction that stands for several, such as the jump of a switch.
    const struct profile *profile = spot->analysis->profile;
    for (size_t i = (size_t)(instruction - spot->code.instructions.items) + 1;
         i-- > 0 && spot->code.instructions.items[i].place == instruction->place;) {
        profile_id location = spot_user_location(
            spot, profile->instructions.items[spot->code.instructions.items[i].row].location);
        if (profile->locations.items[location].line)
            return location;
    }
    return spot->location;
}

profile_id spot_location_at(const struct spot *spot, profile_id location, uint64_t address)
{
    array_for_each (instruction, &spot->code.instructions)
        if (instruction->address == address)
            return spot_location_of(spot, instruction);
    return spot_user_location(spot, location);
}

unsigned spot_line_of(const struct spot *spot, const struct core_instruction *instruction)
{
    return spot->analysis->profile->locations.items[spot_location_of(spot, instruction)].line;
}

const char *spot_text_at(const struct spot *spot, profile_id location)
{
    const struct profile_location *place = &spot->analysis->profile->locations.items[location];
    return sources_line(spot->sources, place->file, place->line) ?: "";
}

bool spot_is_in_header(const struct spot *spot)
{
    const struct profile *profile = spot->analysis->profile;
    profile_id file =
        spot->loop ? spot->loop->row.file : profile->functions.items[spot->function].file;
    return is_system_header(profile->files.items[file].path);
}

const struct loop *spot_outer_loop(const struct spot *spot)
{
    const struct loop *outer = spot->loop ? spot->loop->parent : NULL;
    return outer && outer->row.function == spot->loop->row.function ? outer : NULL;
}

// A caller's frame has no address, so its loop is found by the line of the call.
static const struct loop *loop_around_call(const struct analysis *analysis, profile_id location)
{
    const struct loop *loop = NULL;
    for (; location && !loop; location = analysis->profile->locations.items[location].inlined_at)
        loop = loop_around_location(analysis, location);
    return loop;
}

static bool is_around(const struct spot *spot, const struct loop *loop)
{
    array_for_each (other, &spot->around)
        if (*other == loop)
            return true;
    return loop == spot->loop;
}

static void find_loops_around(struct spot *spot)
{
    const struct profile *profile = spot->analysis->profile;
    const struct loop *loop = spot->loop ? spot->loop->parent : NULL;
    for (profile_id context = spot->context; context && spot->around.count < MOST_LOOPS_AROUND;) {
        for (; loop && !is_around(spot, loop); loop = loop->parent)
            *array_push(&spot->around) = loop;
        context = profile->contexts.items[context].parent;
        loop = loop_around_call(spot->analysis, profile->contexts.items[context].location);
    }
}

static double calls_of(const struct core_code *code)
{
    array_for_each (instruction, &code->instructions)
        if (instruction->address == code->header)
            return (double)instruction->executions;
    return 0;
}

static void fill_in(struct spot *spot, const struct core_index *index)
{
    const struct profile *profile = spot->analysis->profile;
    if (spot->loop) {
        const struct loop *loop = spot->loop;
        spot->version = loop->versions.items[0];
        spot->whole_seconds -= spot->diagnosis->kernel_seconds[loop - spot->analysis->loops.by_id];
        spot->seconds = spot->whole_seconds * (double)spot->version->self.cpu_ns /
                        (double)loop->row.self.cpu_ns;
        spot->code = core_code_of_loop(index, spot->version->compiled);
        spot->iterations = loop_is_partial(loop) ? 0 : (double)spot->version->compiled->iterations;
    } else {
        spot->seconds = spot->whole_seconds;
        spot->code = core_code_of_function(index, spot->function);
        spot->iterations = calls_of(&spot->code);
    }
    spot->location = spot_user_location(
        spot, spot->loop ? spot->loop->busiest : profile->contexts.items[spot->context].location);
    array_for_each (access, &spot->analysis->accesses.all)
        if ((*access)->version == spot->version &&
            outermost_function(profile, (*access)->seen->location) == spot->function)
            *array_push(&spot->accesses) = *access;
    find_loops_around(spot);
    spot->build = build_of(spot->analysis, spot->function, &spot->code);
}

// The compiler's helpers, and all of libc in a static program, lie in the user's own file.
static bool is_users(struct analysis *analysis, profile_id id)
{
    const struct profile *profile = analysis->profile;
    const struct profile_function *function = &profile->functions.items[id];
    if (!build_is_users(analysis, function->module))
        return false;
    // Numba calls a script's function `__main__::solve`.
    return function->line || starts_with(function->name, "__main__::") ||
           !(starts_with(function->name, "__") ||
             library_function_named(library_plain_name(&analysis->arena, function->name)).work);
}

spot_list spots_find(struct diagnosis *diagnosis, const struct core_index *index,
                     struct sources *sources)
{
    struct analysis *analysis = diagnosis->analysis;
    double least = HOT_SHARE * seconds_from_ns(times_work_ns(&analysis->run.times));
    sampled_list all = add_up_samples(analysis);
    spot_list spots = {0};
    array_for_each (sampled, &all) {
        double seconds = seconds_from_ns(times_work_ns(&sampled->times));
        if (seconds < least || spots.count == MOST_SPOTS)
            break;
        if (!sampled->context || sampled->times.samples < FEWEST_SAMPLES ||
            !is_users(analysis, sampled->function))
            continue;
        struct spot *spot = array_push(&spots);
        *spot = (struct spot){
            .diagnosis = diagnosis,
            .analysis = analysis,
            .sources = sources,
            .index = index,
            .loop = sampled->loop,
            .function = sampled->function,
            .context = sampled->context,
            .whole_seconds = seconds,
        };
        fill_in(spot, index);
    }
    array_deinit(&all);
    // A model borrows its spot's code, so the list must have stopped moving.
    array_for_each (spot, &spots)
        account_init(spot);
    return spots;
}

void spots_deinit(spot_list *spots)
{
    array_for_each (spot, spots) {
        account_deinit(spot);
        core_code_deinit(&spot->code);
        array_deinit(&spot->accesses);
        array_deinit(&spot->around);
    }
    array_deinit(spots);
}

static bool follows_one_that_passes(const struct spot *spot, uint64_t address,
                                    bool (*test)(const struct data_flow *flow))
{
    array_for_each (instruction, &spot->code.instructions) {
        struct data_flow flow;
        if (instruction->place == CORE_OWN &&
            address - instruction->address <= instruction->size + SKID_BYTES &&
            core_decode(&spot->code, instruction, &flow) && test(&flow))
            return true;
    }
    return false;
}

double spot_sampled_share(const struct spot *spot, bool (*test)(const struct data_flow *flow))
{
    const struct profile *profile = spot->analysis->profile;
    double passed = 0, all = 0;
    array_for_each (time, &profile->times) {
        const struct profile_context *context = &profile->contexts.items[time->context];
        if (!time->context || spot->analysis->loops.of_contexts[time->context] != spot->version ||
            outermost_function(profile, context->location) != spot->function)
            continue;
        all += (double)time->cpu_ns;
        passed += follows_one_that_passes(spot, context->address, test) ? (double)time->cpu_ns : 0;
    }
    return all > 0 ? passed / all : 0;
}

const void *spot_module(const struct spot *spot)
{
    const struct profile *profile = spot->analysis->profile;
    return &profile->modules.items[profile->functions.items[spot->function].module];
}

void spot_offer(const struct spot *spot, struct cause cause)
{
    double speedup = 1 / (1 - fmin(cause.gain, 0.99));
    if (!(cause.gain > 0 && speedup >= LEAST_SPEEDUP))
        return;
    const struct profile_location *places = spot->analysis->profile->locations.items;
    const struct profile_location *place =
        &places[places[cause.location].line ? cause.location : spot->location];
    struct finding finding = {
        .kind = cause.kind,
        .headline = cause.headline,
        .evidence = cause.evidence,
        .advice = spot_format(spot, "%s %s", cause.advice, wording_speedup(spot, speedup)),
        .function = place->function,
        .file = place->file,
        .line = place->line,
        .seconds = spot->whole_seconds * (1 - 1 / speedup),
        .at_stake_seconds = spot->whole_seconds,
    };
    for (size_t i = 0; spot->loop && i < spot->loop->ranks.count; i++)
        *array_push(&finding.ranks) = spot->loop->ranks.items[i];
    diagnosis_offer(spot->diagnosis, spot->loop, finding);
    struct offer *offer = &spot->diagnosis->offers.items[spot->diagnosis->offers.count - 1];
    offer->spot = spot;
    offer->change = cause.change;
}
