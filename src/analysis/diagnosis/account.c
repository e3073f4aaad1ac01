// The model of the core gives the time of the instructions and of mispredictions. Each access's
// simulated misses are priced by the level that served them: at its bandwidth if a prefetcher can
// follow the access, at its rate of independent misses if not, and at its latency in a pointer
// chase. The sum is then held against the measured time, and a gain is claimed only for the part of
// that time which the account explains.
#include "analysis/diagnosis/account.h"

#include <math.h>

#include "analysis/cache_line.h"
#include "analysis/diagnosis/spot.h"
#include "base/clock.h"

// The calibration has the best that the machine can do. A spot may take this many times what its
// account says before the rest counts as unexplained. The core may be shared with another hardware
// thread, and has the cost of counting; memory is shared with the whole machine.
#define CORE_ALLOWANCE 2.0
#define MEMORY_ALLOWANCE 5.0
// Compiled code seldom reaches what the model gives for a change.
#define SHORTFALL 1.15

#define WELL_USED 0.7            // of a line
#define OFTEN_MISSED 0.25        // of an access's executions
#define MISSES_IN_ONE_SET 3.0    // that can be under way at once, since each needs a way of it
#define INSTRUCTIONS_A_CYCLE 3.0 // for code that the model cannot time

enum {
    LONGEST_PREFETCHED_STRIDE = 256,
};

// A busy machine leaves some figures unmeasured. They only divide the measured time among its
// causes, for which those of a common server will do.
static struct level_figures prices_of(const struct spot *spot, enum memory_level level)
{
    static const struct level_figures usual[MEMORY_LEVELS] = {
        [MEMORY_L2] = {.latency_ns = 5, .random_ns = 1, .read_bandwidth = 80e9},
        [MEMORY_LAST_CACHE] = {.latency_ns = 20, .random_ns = 2, .read_bandwidth = 30e9},
        [MEMORY_DRAM] = {.latency_ns = 100, .random_ns = 10, .read_bandwidth = 15e9},
    };
    const struct calibration *calibration = spot->diagnosis->calibration;
    struct level_figures figures = calibration->levels[level];
    if (!(figures.latency_ns > 0 && figures.random_ns > 0 && figures.read_bandwidth > 0))
        figures = usual[level];
    if (level == MEMORY_DRAM && calibration->all_cores_read_bandwidth > 0) {
        const struct analysis *analysis = spot->analysis;
        double busy = (double)analysis->run.times.cpu_ns / (double)analysis->profile->run.wall_ns;
        figures.read_bandwidth =
            fmin(figures.read_bandwidth,
                 calibration->all_cores_read_bandwidth / fmax(fmin(busy, calibration->cores), 1));
    }
    return figures;
}

static double stream_seconds_a_line(const struct spot *spot, enum memory_level level)
{
    // Lines that are stored to are also written back, which takes some of the bandwidth.
    const double with_stores = 1.3;
    bool stores = false;
    array_for_each (access, &spot->accesses)
        stores |= (*access)->seen->writes && (*access)->pattern != PATTERN_INVARIANT;
    return LINE_BYTES / prices_of(spot, level).read_bandwidth * (stores ? with_stores : 1);
}

static bool has_short_stride(const struct access *access)
{
    return access->seen->stride && fabs((double)access->seen->stride) <= LONGEST_PREFETCHED_STRIDE;
}

static bool is_prefetched(const struct missing_access *missing)
{
    return missing->kind == MISS_STREAM ||
           (missing->kind == MISS_STRIDED && has_short_stride(missing->access));
}

static bool mostly_conflicts(const struct missing_access *missing)
{
    return missing->conflict_seconds > missing->seconds / 2;
}

static bool is_waited_for(const struct missing_access *missing)
{
    return !is_prefetched(missing) || mostly_conflicts(missing);
}

const struct data_object *access_main_object(const struct access *access)
{
    const double most = 0.6;
    const struct data_object *object = access->object;
    return object && object->bytes && access->object_share >= most &&
                   (object->variable || object->kind == DATA_HEAP || object->kind == DATA_MAPPING)
               ? object
               : NULL;
}

bool account_chases_pointers(const struct spot *spot)
{
    return spot->model && spot->model->chain.nature == CHAIN_POINTER_CHASE;
}

// In a pointer chase each miss costs the level's whole latency, since the next address waits for
// it. Short chases, as through the buckets of a hash table, overlap with each other.
static double chased_ns(const struct spot *spot, enum memory_level level)
{
    const double long_chase = 8, most_overlapped = 3;
    return prices_of(spot, level).latency_ns /
           fmin(fmax(long_chase / spot->code.trips, 1), most_overlapped);
}

static double seconds_a_line(const struct spot *spot, const struct missing_access *missing,
                             enum memory_level level)
{
    if (missing->kind == MISS_IRREGULAR && account_chases_pointers(spot))
        return 1e-9 * chased_ns(spot, level);
    double streamed = stream_seconds_a_line(spot, level);
    return is_prefetched(missing) ? streamed
                                  : fmax(streamed, 1e-9 * prices_of(spot, level).random_ns);
}

enum memory_level account_costliest_level(const struct spot *spot,
                                          const struct missing_access *missing)
{
    enum memory_level most = MEMORY_L2;
    for (enum memory_level level = MEMORY_LAST_CACHE; level < MEMORY_LEVELS; level++)
        if (missing->served[level] * seconds_a_line(spot, missing, level) >
            missing->served[most] * seconds_a_line(spot, missing, most))
            most = level;
    return most;
}

static enum core_addressing addressing_of(const struct spot *spot, const struct access *access)
{
    return spot->model ? core_model_addressing(spot->model, access->seen->address)
                       : ADDRESSING_UNKNOWN;
}

// An index that is read from a table can step evenly for a while, and is still no stride that
// another order of the loops would shorten. So the code is asked too.
static enum miss_kind kind_of(const struct spot *spot, const struct missing_access *missing)
{
    const struct access *access = missing->access;
    const struct core_instruction *const *obstacles = spot->model ? spot->model->obstacles : NULL;
    bool gathers = obstacles && (obstacles[OBSTACLE_GATHER] || obstacles[OBSTACLE_SCATTER]);
    bool misses_often = missing->misses >= OFTEN_MISSED * access->seen->executions;
    if (access->pattern == PATTERN_IRREGULAR)
        return misses_often || missing->line_use < WELL_USED ? MISS_IRREGULAR : MISS_STREAM;
    if (access->pattern == PATTERN_UNIT || access->pattern == PATTERN_INVARIANT ||
        missing->line_use >= WELL_USED)
        return MISS_STREAM;
    if (access->pattern == PATTERN_UNKNOWN) {
        enum core_addressing addressing = addressing_of(spot, access);
        if (addressing == ADDRESSING_FROM_DATA || account_chases_pointers(spot))
            return MISS_IRREGULAR;
        return addressing == ADDRESSING_STRIDED ? MISS_STRIDED : MISS_STREAM;
    }
    return gathers && !obstacles[OBSTACLE_STRIDE] && !has_short_stride(access) ? MISS_IRREGULAR
                                                                               : MISS_STRIDED;
}

static double line_use_of(const struct spot *spot, const struct access *access, double misses)
{
    if (access->line_use >= 0)
        return access->line_use;
    if (addressing_of(spot, access) == ADDRESSING_CONTIGUOUS)
        return 1;
    return fmin(access->seen->executions * access->seen->size / (LINE_BYTES * misses), 1);
}

static void price_conflicts(const struct spot *spot, struct missing_access *missing)
{
    const struct profile_access *seen = missing->access->seen;
    double beyond_l2 = missing->misses - missing->served[MEMORY_L2];
    double in_l2 = fmin(seen->l2_conflicts, beyond_l2);
    double in_l1 = fmin(seen->l1_conflicts, missing->served[MEMORY_L2]);
    double saved = in_l1 * seconds_a_line(spot, missing, MEMORY_L2) +
                   in_l2 * seconds_a_line(spot, missing, MEMORY_LAST_CACHE);
    // A stream has a few conflict misses by chance. They count only if it misses far more often
    // than it meets new lines, which shows that lines are evicted before they are used up.
    double lines = seen->executions * fmin(fabs((double)seen->stride), LINE_BYTES) / LINE_BYTES;
    if (missing->kind == MISS_IRREGULAR ||
        (missing->kind == MISS_STREAM && !(missing->misses > 2 * lines)))
        return;
    double waited = 1e-9 / MISSES_IN_ONE_SET *
                    (in_l1 * prices_of(spot, MEMORY_L2).latency_ns +
                     in_l2 * prices_of(spot, MEMORY_LAST_CACHE).latency_ns);
    missing->conflict_seconds = fmax(saved, waited);
    missing->seconds += missing->conflict_seconds - saved;
}

// Each level's misses are estimated apart, and those of the outer levels are the more reliable.
static struct missing_access examine(const struct spot *spot, const struct access *access)
{
    const struct subject *counts = &access->row.subject;
    double from_dram = subject_value(counts, "llc_misses");
    if (spot->account.has_half_of_last_cache)
        from_dram =
            fmax(from_dram, fmin(subject_value(counts, "l2_misses"),
                                 subject_value(counts, "dram_read_bytes_half_llc") / LINE_BYTES));
    double beyond_l2 = fmax(subject_value(counts, "l2_misses"), from_dram);
    double misses = fmax(subject_value(counts, "l1d_misses"), beyond_l2);
    struct missing_access missing = {
        .access = access,
        .served = {0, misses - beyond_l2, beyond_l2 - from_dram, from_dram},
        .misses = misses,
        .line_use = line_use_of(spot, access, misses),
        .tlb_misses = subject_value(counts, "tlb_misses"),
    };
    missing.kind = kind_of(spot, &missing);
    for (enum memory_level level = MEMORY_L2; level < MEMORY_LEVELS; level++)
        missing.seconds += missing.served[level] * seconds_a_line(spot, &missing, level);
    price_conflicts(spot, &missing);

    const struct calibration *calibration = spot->diagnosis->calibration;
    const double usual_ns = 20, usual_overlapped_ns = 4;
    double tlb_ns = missing.kind == MISS_IRREGULAR && account_chases_pointers(spot)
                        ? calibration->tlb_miss_ns ?: usual_ns
                        : calibration->random_tlb_miss_ns ?: usual_overlapped_ns;
    missing.tlb_seconds = is_prefetched(&missing) ? 0 : 1e-9 * tlb_ns * missing.tlb_misses;
    return missing;
}

static int compare_missing(const void *first, const void *second)
{
    const struct missing_access *a = first, *b = second;
    return COMPARE(b->seconds + b->tlb_seconds, a->seconds + a->tlb_seconds)
               ?: COMPARE(a->access, b->access);
}

// The model knows what the core can overlap with an irregular miss, and what must wait for it.
static void tell_model(struct spot *spot, const struct missing_access *missing)
{
    const struct profile_access *seen = missing->access->seen;
    array_for_each (instruction, &spot->code.instructions) {
        if (instruction->address != seen->address || !(seen->executions > 0))
            continue;
        for (enum memory_level level = MEMORY_L2; level < MEMORY_LEVELS; level++)
            instruction->observed.served_by[level] =
                fmin(missing->served[level] / seen->executions, 1);
    }
}

static void add_memory(struct spot *spot)
{
    struct account *account = &spot->account;
    double bytes[MEMORY_LEVELS] = {0};
    array_for_each (access, &spot->accesses) {
        struct missing_access missing = examine(spot, *access);
        if (missing.seconds + missing.tlb_seconds > 0)
            *array_push(&account->missing) = missing;
    }
    array_sort(&account->missing, compare_missing);
    array_for_each (missing, &account->missing) {
        account->parts.tlb += missing->tlb_seconds;
        if (missing->kind == MISS_IRREGULAR)
            tell_model(spot, missing);
        if (is_waited_for(missing)) {
            account->parts.waits += missing->seconds;
            continue;
        }
        account->parts.streams += missing->seconds;
        for (enum memory_level level = MEMORY_L2; level < MEMORY_LEVELS; level++) {
            account->streamed[level] += missing->served[level] * stream_seconds_a_line(spot, level);
            bytes[level] += missing->served[level] * LINE_BYTES;
            if (account->streamed[level] > account->streamed[account->stream_level])
                account->stream_level = level;
        }
    }
    account->streamed_bytes = bytes[account->stream_level];
}

static void add_core(struct spot *spot)
{
    struct account *account = &spot->account;
    struct parts *parts = &account->parts;
    const struct core_model *model = spot->model;
    if (!model) {
        const struct subject *counts = &spot->loop->row.subject;
        double seconds_a_cycle = spot->seconds / spot->whole_seconds / account->clock_hz;
        parts->core =
            subject_value(counts, "instructions") / INSTRUCTIONS_A_CYCLE * seconds_a_cycle;
        parts->branches = subject_value(counts, "branch_misses") *
                          spot->diagnosis->calibration->misprediction_cycles * seconds_a_cycle;
        return;
    }
    parts->core = model->cycles * account->cycle_seconds;
    double mispredicting = core_model_cycles(model, CORE_WITH_MISPREDICTIONS);
    parts->branches = fmax(mispredicting - model->cycles, 0) * account->cycle_seconds;
    if (parts->waits > 0) {
        double missing = core_model_cycles(model, CORE_WITH_MISPREDICTIONS | CORE_WITH_MISSES);
        double modelled = (missing - mispredicting) * account->cycle_seconds;
        // Independent misses overlap with the core's own work.
        parts->waits = fmax(modelled, hypot(parts->core, parts->waits) - parts->core);
    }
}

static void add_up(struct spot *spot, bool has_half_of_last_cache)
{
    struct account *account = &spot->account;
    array_deinit(&account->missing);
    *account = (struct account){
        .is_known = true,
        .has_half_of_last_cache = has_half_of_last_cache,
        .clock_hz = account->clock_hz,
        .cycle_seconds = spot->iterations / account->clock_hz,
    };
    add_memory(spot);
    add_core(spot);
}

static double error_of_account(const struct spot *spot)
{
    return fabs(log(parts_total(&spot->account.parts) / spot->seconds));
}

void account_init(struct spot *spot)
{
    struct account *account = &spot->account;
    const struct calibration *calibration = spot->diagnosis->calibration;
    account->clock_hz = profile_clock_hz(spot->analysis->profile);
    spot->model = core_model_create(&spot->code, calibration);
    if (!(calibration && account->clock_hz > 0 && spot->iterations > 0 && spot->seconds > 0) ||
        (!spot->model && !spot->loop))
        return;
    add_up(spot, false);
    if (CORE_ALLOWANCE * parts_total(&account->parts) >= spot->seconds || !account->missing.count)
        return;
    // Other programs and virtual machines take a part of the last cache, which only the time shows.
    double error = error_of_account(spot);
    add_up(spot, true);
    if (error_of_account(spot) > error - log(SHORTFALL))
        add_up(spot, false);
}

void account_deinit(struct spot *spot)
{
    core_model_destroy(spot->model);
    array_deinit(&spot->account.missing);
}

// Streams overlap with the rest, though not perfectly when the two are close.
double parts_total(const struct parts *parts)
{
    return hypot(parts->core + parts->branches + parts->waits + parts->tlb, parts->streams);
}

// Adds `seconds` to the levels in proportion to their weights.
static void share_out(double *levels, const double *weights, double seconds)
{
    double sum = 0;
    for (enum memory_level level = MEMORY_L2; level < MEMORY_LEVELS; level++)
        sum += weights[level];
    for (enum memory_level level = MEMORY_L2; sum > 0 && level < MEMORY_LEVELS; level++)
        levels[level] += seconds * weights[level] / sum;
}

// Streams and the rest overlap, so each has the share of the total that its square has in
// parts_total. The examined version stands for all of the loop's.
void account_give_to_loop(const struct spot *spot)
{
    const struct parts *parts = &spot->account.parts;
    double total = parts_total(parts), in_core = parts->core + parts->branches;
    if (!(total > 0))
        return;
    double allowed = CORE_ALLOWANCE * in_core + MEMORY_ALLOWANCE * (total - in_core);
    double scale = fmin(allowed / spot->seconds, 1) * spot->whole_seconds / (total * total);
    double serial = scale * (in_core + parts->waits + parts->tlb);
    struct loop_account *given = &spot->loop->account;
    *given = (struct loop_account){.is_known = true,
                                   .core = serial * parts->core,
                                   .branches = serial * parts->branches,
                                   .tlb = serial * parts->tlb};
    double waited[MEMORY_LEVELS] = {0};
    array_for_each (missing, &spot->account.missing)
        for (enum memory_level level = MEMORY_L2; level < MEMORY_LEVELS; level++)
            if (is_waited_for(missing))
                waited[level] += missing->served[level] * seconds_a_line(spot, missing, level);
    share_out(given->levels, waited, serial * parts->waits);
    share_out(given->levels, spot->account.streamed, scale * parts->streams * parts->streams);
    double left = seconds_from_ns(spot->loop->row.self.cpu_ns);
    for (enum memory_level level = MEMORY_L2; level < MEMORY_LEVELS; level++)
        left -= given->levels[level];
    left -= given->core + given->branches + given->tlb;
    given->other = left > 1e-9 ? left : 0;
}

bool account_is_core_bound(const struct spot *spot)
{
    const double most = 0.55;
    const struct parts *parts = &spot->account.parts;
    return spot->account.is_known && parts->core >= most * parts_total(parts) &&
           CORE_ALLOWANCE * parts_total(parts) >= most * spot->seconds;
}

double account_gain_in_core(const struct spot *spot, double factor)
{
    struct parts after = spot->account.parts;
    double before = parts_total(&after);
    after.core *= fmin(factor * SHORTFALL, 1);
    return fmin(CORE_ALLOWANCE * before / spot->seconds, 1) * (1 - parts_total(&after) / before);
}

// If the measured time is longer than the account, the time after the change is scaled up too. Its
// factor is smaller, since most of the model's error probably lies in the part that is removed.
double account_gain(const struct spot *spot, struct parts after)
{
    const struct parts *parts = &spot->account.parts;
    double before = parts_total(parts), left = parts_total(&after);
    if (!(left < before))
        return 0;
    double explained =
        fmin(spot->seconds, CORE_ALLOWANCE * left + MEMORY_ALLOWANCE * (before - left));
    double scale = explained / before;
    double kept = scale > 1 ? pow(scale, fmax(left / before, 0.5)) : scale;
    return (explained - SHORTFALL * left * kept) / spot->seconds;
}

struct parts account_in_order(const struct spot *spot, enum miss_kind kind)
{
    struct parts after = spot->account.parts;
    double all_waits = 0, removed_waits = 0;
    array_for_each (missing, &spot->account.missing) {
        bool waits = is_waited_for(missing);
        all_waits += waits ? missing->seconds : 0;
        if (missing->kind != kind)
            continue;
        removed_waits += waits ? missing->seconds : 0;
        after.streams -= waits ? 0 : missing->seconds;
        after.tlb -= missing->tlb_seconds;
        // The lines that are left still come from as far away as they did.
        double lines = missing->misses * (account_chases_pointers(spot) ? 1 : missing->line_use);
        for (enum memory_level level = MEMORY_DRAM; level > MEMORY_L1; level--) {
            double from_here = fmin(lines, missing->served[level]);
            after.streams += from_here * stream_seconds_a_line(spot, level);
            lines -= from_here;
        }
    }
    after.waits *= all_waits > 0 ? 1 - removed_waits / all_waits : 1;
    return after;
}

// The conflicts' share of the cost of this kind's accesses is taken off the waits for them, and off
// those for other accesses that mostly conflict. No padding shortens the remaining waits.
struct parts account_without_conflicts(const struct spot *spot, enum miss_kind kind)
{
    double seconds = 0, conflict_seconds = 0, all_waits = 0, affected_waits = 0;
    array_for_each (missing, &spot->account.missing) {
        double waits = is_waited_for(missing) ? missing->seconds : 0;
        all_waits += waits;
        affected_waits += missing->kind == kind || mostly_conflicts(missing) ? waits : 0;
        seconds += missing->kind == kind ? missing->seconds : 0;
        conflict_seconds += missing->kind == kind ? missing->conflict_seconds : 0;
    }
    struct parts after = spot->account.parts;
    if (seconds > 0 && all_waits > 0)
        after.waits *= 1 - conflict_seconds / seconds * affected_waits / all_waits;
    return after;
}
