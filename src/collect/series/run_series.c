#include "collect/series/run_series.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/raw_syscall.h"
#include "collect/code/locations.h"
#include "collect/sampling/state.h"

enum {
    SHORTEST_STRETCH_NS = 40000000,
    LONGEST_PAUSE_NS = 1000000000, // the samples since the last reading wait in memory
    // Solving the counters of a large program takes milliseconds.
    PAUSE_PER_COST = 100,
    OFFSET_BITS = 40,
};

// Blocked time is kept by its whole stack, since `read` alone says little. Such a place is this bit
// and the number of the context.
#define WHOLE_STACK (UINT64_C(1) << 63)

static const enum exact_quantity exact_quantities[SERIES_COUNTED] = {
    EXACT_INSTRUCTIONS, EXACT_FLOPS, EXACT_VECTOR_INSTRUCTIONS, EXACT_VECTOR_ELEMENTS};

// The last argument of series_write.
struct naming {
    const struct run_series *series;
    struct profile_writer *writer;
};

void run_series_deinit(struct run_series *series)
{
    series_deinit(&series->series);
    map_deinit(&series->module_numbers);
    array_deinit(&series->modules);
}

bool run_series_is_due(const struct run_series *series)
{
    return clock_monotonic_ns() >= (series->due_ns ?: series->series.end_ns + SHORTEST_STRETCH_NS);
}

// A total that was read while it moved, or was scaled, may be ahead of the next.
static void record_total(struct run_series *series, size_t quantity, double total,
                         const char *source)
{
    double gain = MAX_OF(total - series->recorded[quantity], 0);
    series->recorded[quantity] += gain;
    // A total runs from the start, so the stretches before the first had none.
    if (!series->series.sources[quantity])
        array_for_each (stretch, &series->series.stretches)
            stretch->counted |= 1U << quantity;
    series_add_count(&series->series, quantity, gain, source);
}

static void add_thread(struct series_bursts *sum, const struct observed_thread *observed)
{
    observed_thread_add_gain(&sum->observed, observed, &(struct observed_thread){0});
}

static void add_counts(struct series_bursts *sum, const struct exact_counts *more)
{
    for (size_t q = 0; q < EXACT_QUANTITY_COUNT; q++)
        sum->counts.of[q] += more->of[q];
}

static void read_exact(struct run_series *series, const image_list *ended,
                       const live_ledger_list *live)
{
    while (series->ended_images < ended->count) {
        const struct image *image = &ended->items[series->ended_images++];
        array_for_each (thread, &image->threads) {
            add_counts(&series->ended, &thread->counts);
            add_thread(&series->ended, &thread->observed);
        }
    }
    struct series_bursts totals = series->ended, gain = {0};
    array_for_each (ledger, live) {
        if (ledger->reader->header.mode != LEDGER_MODE_TRANSLATED)
            continue;
        error_destroy(ledger_totals_update(ledger->totals, ledger->reader));
        add_counts(&totals, &ledger->totals->sum);
        array_for_each (thread, &ledger->reader->threads)
            if (thread->record.simulated.accesses)
                add_thread(&totals, &thread->record.simulated);
    }
    for (size_t i = 0; totals.counts.of[EXACT_INSTRUCTIONS] && i < SERIES_COUNTED; i++)
        record_total(series, i, (double)totals.counts.of[exact_quantities[i]], "exact");
    series_bursts_add_gain(&gain, &totals, &series->recorded_bursts);
    series_bursts_add_gain(&series->recorded_bursts, &gain, &(struct series_bursts){0});
    series_add_bursts(&series->series, &gain);
}

static void add_session(struct counter_session *session, double totals[SERIES_COUNTED])
{
    counter_session_read_totals(session);
    for (size_t i = 0; i < SERIES_COUNTED; i++) {
        struct reading total = counter_session_total(session, series_quantities[i]);
        if (!total.reason)
            totals[i] = MAX_OF(totals[i], 0) + (double)total.value;
    }
}

static void read_hardware(struct run_series *series)
{
    double totals[SERIES_COUNTED] = {-1, -1, -1, -1};
    add_session(series->counters, totals);
    array_for_each (local_rank, &series->local_ranks->sessions)
        if (!local_rank->is_in_totals)
            add_session(local_rank->session, totals);
    for (size_t i = 0; i < SERIES_COUNTED; i++)
        if (totals[i] >= 0)
            record_total(series, i, totals[i], "hardware");
}

static uint64_t place_of(struct run_series *series, const struct spell *spell)
{
    const struct sampler *sampler = series->sampler;
    uint32_t pc_number = sampler->tree.all.items[spell->context].pc;
    const struct pc_entry *pc = &sampler->pcs.all.items[pc_number];
    if (!pc->module)
        return 0;
    if (spell->is_blocked)
        return WHOLE_STACK | spell->context;
    // Generated code gets its offsets only when its process ends.
    if (pc->is_generated)
        return pc_number;
    uint64_t *number = map_insert(&series->module_numbers, (uintptr_t)pc->module, NULL);
    if (!*number) {
        *array_push(&series->modules) = pc->module;
        *number = series->modules.count;
    }
    return *number << OFFSET_BITS | pc->offset % (UINT64_C(1) << OFFSET_BITS);
}

static void read_samples(struct run_series *series)
{
    array_for_each (spell, &series->sampler->spells)
        series_add_time(&series->series, spell->is_blocked ? SERIES_BLOCKED : SERIES_ON_CPU,
                        (struct place_time){place_of(series, spell), (double)spell->ns},
                        spell->end_ns);
    series->sampler->spells.count = 0;
}

// The collector may wait for a CPU, which is no reason to read less often.
static uint64_t own_cpu_ns(void)
{
    return raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void run_series_read(struct run_series *series, const image_list *ended,
                     const live_ledger_list *live, uint64_t end_ns)
{
    uint64_t cost_ns = own_cpu_ns();
    series_extend(&series->series, end_ns ?: clock_monotonic_ns());
    if (counter_session_uses_pmu(series->counters))
        read_hardware(series);
    else
        read_exact(series, ended, live);
    cost_ns = own_cpu_ns() - cost_ns;
    if (series->sampler)
        read_samples(series);
    uint64_t pause_ns =
        MIN_OF(MAX_OF(series->series.width_ns, SHORTEST_STRETCH_NS), LONGEST_PAUSE_NS);
    series->due_ns = series->series.end_ns + MAX_OF(pause_ns, PAUSE_PER_COST * cost_ns);
}

static const struct pc_entry *pc_of(const struct sampler *sampler, uint32_t context)
{
    return &sampler->pcs.all.items[sampler->tree.all.items[context].pc];
}

static profile_id function_of(void *context, uint64_t place)
{
    const struct naming *naming = context;
    const struct run_series *series = naming->series;
    uint64_t number = place >> OFFSET_BITS;
    const struct pc_entry pc =
        place & WHOLE_STACK ? *pc_of(series->sampler, (uint32_t)place)
        : number            ? (struct pc_entry){.module = series->modules.items[number - 1],
                                                .offset = place % (UINT64_C(1) << OFFSET_BITS)}
                            : series->sampler->pcs.all.items[place];
    return function_of_frame(naming->writer, pc.module,
                             &module_place(pc.module, pc.offset)->frames[0]);
}

// The innermost of the user's lines. A program that came with the system has none, and gets the
// first caller outside the library that blocked.
static profile_id caller_of(void *context, uint64_t place)
{
    const struct naming *naming = context;
    const struct sampler *sampler = naming->series->sampler;
    const struct pc_entry *blocked = pc_of(sampler, (uint32_t)place), *outside = NULL;
    for (uint32_t at = (uint32_t)place; at; at = sampler->tree.all.items[at].parent) {
        const struct pc_entry *pc = pc_of(sampler, at);
        const struct code_place *code = pc->module ? module_place(pc->module, pc->offset) : NULL;
        for (size_t i = 0; code && i < code->count; i++)
            if (frame_is_users(pc->module, &code->frames[i]))
                return pc == blocked && i == 0
                           ? 0
                           : location_of_frame(naming->writer, pc->module, code, i);
        if (!outside && code && pc->module != blocked->module && !module_is_fathoms(pc->module))
            outside = pc;
    }
    return outside ? location_of_place(naming->writer, outside->module,
                                       module_place(outside->module, outside->offset), false)
                   : 0;
}

void run_series_write(struct run_series *series, struct profile_writer *writer, profile_id host)
{
    series_write(&series->series, writer, host, function_of, caller_of,
                 &(struct naming){series, writer});
}
