// Each reading is added to the last stretch until that is as wide as the others. Counts are plain
// sums. Sampled time is kept by place in the code, and a stretch's list of places is bounded too:
// when it is full, it is thinned by systematic sampling, which keeps its total. Places get their
// functions' names only when the series is written.
#include "collect/series/series.h"

#include "base/cleanup.h"
#include "base/map.h"

const char *const series_quantities[] = {"instructions", "flops", "vector_instructions",
                                         "vector_elements", "user_seconds"};

static void stretch_deinit(struct series_stretch *stretch)
{
    for (size_t kind = 0; kind < SERIES_TIME_COUNT; kind++)
        array_deinit(&stretch->times[kind]);
}

void series_deinit(struct series *series)
{
    array_for_each (stretch, &series->stretches)
        stretch_deinit(stretch);
    array_deinit(&series->stretches);
}

static int compare_places(const void *a, const void *b)
{
    return COMPARE(((const struct place_time *)a)->place, ((const struct place_time *)b)->place);
}

static double sum_by_place(place_time_list *times)
{
    size_t kept = 0;
    double total = 0;
    array_sort(times, compare_places);
    array_for_each (time, times) {
        total += time->ns;
        if (kept && times->items[kept - 1].place == time->place)
            times->items[kept - 1].ns += time->ns;
        else
            times->items[kept++] = *time;
    }
    times->count = kept;
    return total;
}

// Keeps the places that an evenly spaced comb meets. Unlike keeping the heaviest, this leaves a
// function its share however many places it is spread over, and needs no symbols during the run.
static void thin(struct series *series, place_time_list *times)
{
    double tooth = sum_by_place(times) / SERIES_MOST_PLACES;
    if (times->count <= SERIES_MOST_PLACES)
        return;
    // Steps of the golden ratio shift the comb evenly, so that no place is always missed.
    double reach = tooth * (++series->thinnings * 2654435769U + 0.5) / 0x1p32;
    size_t kept = 0;
    array_for_each (time, times) {
        reach += time->ns;
        double met = tooth * (double)(uint64_t)(reach / tooth);
        reach -= met;
        if (met > 0)
            times->items[kept++] = (struct place_time){time->place, met};
    }
    times->count = kept;
}

static void add_place(struct series *series, place_time_list *times, struct place_time time)
{
    *array_push(times) = time;
    if (times->count == 2 * SERIES_MOST_PLACES)
        thin(series, times);
}

void series_bursts_add_gain(struct series_bursts *sum, const struct series_bursts *now,
                            const struct series_bursts *before)
{
    observed_thread_add_gain(&sum->observed, &now->observed, &before->observed);
    for (size_t q = 0; q < EXACT_QUANTITY_COUNT; q++)
        sum->counts.of[q] += now->counts.of[q] - MIN_OF(before->counts.of[q], now->counts.of[q]);
}

static void absorb(struct series *series, struct series_stretch *into, struct series_stretch *next)
{
    into->end_ns = next->end_ns;
    into->counted |= next->counted;
    series_bursts_add_gain(&into->bursts, &next->bursts, &(struct series_bursts){0});
    for (size_t i = 0; i < SERIES_QUANTITY_COUNT; i++)
        into->counts[i] += next->counts[i];
    for (size_t kind = 0; kind < SERIES_TIME_COUNT; kind++)
        array_for_each (time, &next->times[kind])
            add_place(series, &into->times[kind], *time);
    stretch_deinit(next);
}

static void halve(struct series *series)
{
    struct series_stretch *stretches = series->stretches.items;
    series->stretches.count /= 2;
    for (size_t i = 0; i < series->stretches.count; i++) {
        stretches[i] = stretches[2 * i];
        absorb(series, &stretches[i], &stretches[2 * i + 1]);
    }
    // A little less than their mean, since a stretch ends at the first reading past its width.
    series->width_ns = (series->end_ns - stretches->start_ns) / series->stretches.count / 8 * 7;
}

static struct series_stretch *last_stretch(const struct series *series)
{
    return &series->stretches.items[series->stretches.count - 1];
}

void series_extend(struct series *series, uint64_t now_ns)
{
    bool has_room = series->stretches.count &&
                    (now_ns <= series->end_ns ||
                     series->end_ns - last_stretch(series)->start_ns < series->width_ns);
    if (!has_room && series->stretches.count == SERIES_MOST_STRETCHES)
        halve(series);
    if (!has_room)
        array_push(&series->stretches)->start_ns = series->end_ns;
    last_stretch(series)->end_ns = series->end_ns = MAX_OF(now_ns, series->end_ns);
}

void series_add_count(struct series *series, size_t quantity, double value, const char *source)
{
    last_stretch(series)->counts[quantity] += value;
    last_stretch(series)->counted |= 1U << quantity;
    series->sources[quantity] = source;
}

void series_add_bursts(struct series *series, const struct series_bursts *gain)
{
    series_bursts_add_gain(&last_stretch(series)->bursts, gain, &(struct series_bursts){0});
}

double series_cpu_ns(const struct series_stretch *stretch)
{
    double ns = (double)stretch->bursts.observed.burst_ns;
    array_for_each (time, &stretch->times[SERIES_ON_CPU])
        ns += time->ns;
    return ns;
}

void series_add_time(struct series *series, enum series_time kind, struct place_time time,
                     uint64_t end_ns)
{
    for (size_t i = series->stretches.count; i-- > 0 && time.ns > 0;) {
        struct series_stretch *stretch = &series->stretches.items[i];
        if (stretch->start_ns >= end_ns && i > 0)
            continue;
        double room = (double)(MIN_OF(end_ns, stretch->end_ns) - stretch->start_ns);
        double ns = i > 0 ? MIN_OF(time.ns, room) : time.ns;
        add_place(series, &stretch->times[kind], (struct place_time){time.place, ns});
        time.ns -= ns;
    }
}

struct series_output {
    struct profile_writer *writer;
    profile_id host;
    place_namer *function_of;
    place_namer *caller_of;
    void *context;
    struct map functions; // by place, each with its caller in the upper half
};

static void write_point(const struct series_output *output, const struct series_stretch *stretch,
                        struct profile_series row, double value)
{
    row.host = output->host;
    profile_add_series_point(output->writer,
                             &(struct profile_series_point){
                                 .series = profile_intern_series(output->writer, &row),
                                 .start_ns = stretch->start_ns,
                                 .end_ns = stretch->end_ns,
                                 .value = value,
                             });
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(((const struct place_time *)b)->ns, ((const struct place_time *)a)->ns);
}

static void rank_by_time(place_time_list *times)
{
    sum_by_place(times);
    array_sort(times, compare_times);
}

static void write_functions(struct series_output *output, const struct series_stretch *stretch,
                            enum series_time kind)
{
    place_time_list functions = {0};
    array_for_each (time, &stretch->times[kind]) {
        bool added;
        uint64_t *function = map_insert(&output->functions, time->place, &added);
        if (added && time->place)
            *function = (uint64_t)output->function_of(output->context, time->place);
        if (added && time->place && kind == SERIES_BLOCKED)
            *function |= (uint64_t)output->caller_of(output->context, time->place) << 32;
        *array_push(&functions) = (struct place_time){*function, time->ns};
    }
    rank_by_time(&functions);
    size_t most = SERIES_MOST_FUNCTIONS;
    if (kind == SERIES_BLOCKED) {
        // A function with many callers keeps all its time, though only the first few are named.
        for (size_t i = most; i < functions.count; i++)
            functions.items[i].place &= UINT32_MAX;
        rank_by_time(&functions);
        most *= 2;
    }
    functions.count = MIN_OF(functions.count, most);
    array_for_each (function, &functions) {
        const struct profile_series row = {
            .function = (profile_id)(function->place & UINT32_MAX),
            .caller = (profile_id)(function->place >> 32),
            .quantity = kind == SERIES_ON_CPU ? "cpu_seconds" : "blocked_seconds",
            .source = "sampled",
        };
        if (row.function)
            write_point(output, stretch, row, function->ns / 1e9);
    }
    array_deinit(&functions);
}

void series_write(const struct series *series, struct profile_writer *writer, profile_id host,
                  place_namer *function_of, place_namer *caller_of, void *context)
{
    struct series_output output = {writer, host, function_of, caller_of, context, {0}};
    bool has_cpu_time = false;
    array_for_each (stretch, &series->stretches)
        has_cpu_time |= stretch->times[SERIES_ON_CPU].count || stretch->times[SERIES_BLOCKED].count;
    array_for_each (stretch, &series->stretches) {
        for (size_t i = 0; i < SERIES_QUANTITY_COUNT; i++) {
            const struct profile_series row = {.quantity = series_quantities[i],
                                               .source = series->sources[i]};
            if (stretch->counted & 1U << i)
                write_point(&output, stretch, row, stretch->counts[i]);
        }
        write_functions(&output, stretch, SERIES_ON_CPU);
        write_functions(&output, stretch, SERIES_BLOCKED);
        if (has_cpu_time)
            write_point(&output, stretch,
                        (struct profile_series){.quantity = "cpu_seconds", .source = "kernel"},
                        series_cpu_ns(stretch) / 1e9);
    }
    map_deinit(&output.functions);
}
