#include "analysis/phases.h"

#include <math.h>

#include "analysis/analysis.h"

// Speeds are compared as logarithms to the base of 2.
#define LEAST_STEP 1.0
// A single stretch is a phase only if it stands out by more than a loaded machine can explain.
#define LEAST_LONE_STEP 2.5
// Below this share of the top speed, all are alike: the program is doing something else.
#define FLOOR_SHARE (1.0 / 32)

// A spurt that does less of the work than this is not what the others are held against.
#define TOP_SHARE 0.1
#define WAITING_CPU_SHARE 0.25
#define MOST_IN_BURSTS 0.6

// Stretches `first` up to `end`.
struct segment {
    size_t first;
    size_t end;
    double amount;
    double seconds; // in which the amount was measured
};

struct splitting {
    ARRAY(struct segment) segments;
    double floor;
};

// The seconds in which the basis was measured, less those that bursts of simulation added. It is 0
// for a stretch that was mostly a burst, whose speed says nothing of the program.
static double steady_seconds(const struct stretch *stretch, enum stretch_quantity basis)
{
    double seconds = stretch->counted_seconds[basis];
    double added = (double)stretch->amounts[STRETCH_SIMULATION_SECONDS].value;
    if (!(added > 0) || basis >= STRETCH_USER_SECONDS)
        return seconds;
    struct reading cpu = stretch->amounts[STRETCH_CPU_SECONDS];
    double share =
        added / (cpu.reason ? seconds : fmax((double)cpu.value, WAITING_CPU_SHARE * seconds));
    return share > MOST_IN_BURSTS ? 0 : seconds * (1 - share);
}

static double speed_of(const struct stretch *stretch, enum stretch_quantity basis)
{
    double seconds = steady_seconds(stretch, basis);
    return stretch->amounts[basis].reason || !(seconds > 0)
               ? NAN
               : (double)stretch->amounts[basis].value / seconds;
}

double phases_relative_speed(const struct phases *phases, const struct stretch *stretch)
{
    double speed = speed_of(stretch, phases->basis);
    return phases->top_speed > 0 ? speed / phases->top_speed : speed + 1;
}

bool phase_is_fast(const struct phases *phases, const struct stretch *phase)
{
    return !(phases_relative_speed(phases, phase) < 0.5);
}

static enum stretch_quantity choose_basis(const struct analysis *analysis,
                                          const stretch_list *series)
{
    struct stretch whole = stretch_empty(analysis, 0);
    array_for_each (stretch, series)
        stretch_add(&whole, stretch);
    stretch_deinit(&whole);
    enum stretch_quantity basis =
        subject_hardly_has_flops(&whole.subject) ? STRETCH_INSTRUCTIONS : STRETCH_FLOPS;
    while (basis < STRETCH_CPU_SECONDS &&
           whole.counted_seconds[basis] < stretch_seconds(&whole) / 2)
        basis++;
    return basis;
}

// From segment `i` to the next. One that was not measured differs from none.
static double step_after(const struct splitting *splitting, size_t i)
{
    const struct segment *a = &splitting->segments.items[i], *b = a + 1;
    double step = log2((b->amount / b->seconds + splitting->floor) /
                       (a->amount / a->seconds + splitting->floor));
    return isnan(step) ? 0 : step;
}

// A stretch that holds the change from one phase to the next lies between them.
static bool is_stray(const struct splitting *splitting, size_t i)
{
    const struct segment *segment = &splitting->segments.items[i];
    if (segment->end - segment->first > 1)
        return false;
    double in = i > 0 ? step_after(splitting, i - 1) : NAN;
    double out = i + 1 < splitting->segments.count ? step_after(splitting, i) : NAN;
    return in * out > 0 || fmin(fabs(in), fabs(out)) < LEAST_LONE_STEP;
}

// The pair of neighbours that is most alike, among those that must not stay apart; or the count.
static size_t next_to_join(const struct splitting *splitting)
{
    size_t best = splitting->segments.count;
    double least = INFINITY;
    for (size_t i = 0; i + 1 < splitting->segments.count; i++) {
        double step = fabs(step_after(splitting, i));
        if (step < least &&
            (step < LEAST_STEP || is_stray(splitting, i) || is_stray(splitting, i + 1))) {
            least = step;
            best = i;
        }
    }
    return best;
}

static void split(struct phases *phases, const struct analysis *analysis)
{
    struct splitting splitting = {0};
    for (size_t i = 0; i < phases->series.count; i++) {
        const struct stretch *stretch = &phases->series.items[i];
        double seconds = steady_seconds(stretch, phases->basis);
        *array_push(&splitting.segments) = (struct segment){
            i, i + 1, seconds > 0 ? (double)stretch->amounts[phases->basis].value : 0, seconds};
        splitting.floor = fmax(splitting.floor, FLOOR_SHARE * speed_of(stretch, phases->basis));
    }
    for (size_t i; (i = next_to_join(&splitting)) < splitting.segments.count;) {
        struct segment *a = &splitting.segments.items[i], *b = a + 1;
        *a = (struct segment){a->first, b->end, a->amount + b->amount, a->seconds + b->seconds};
        memmove(b, b + 1, (--splitting.segments.count - i - 1) * sizeof *b);
    }
    array_for_each (segment, &splitting.segments) {
        struct stretch phase =
            stretch_empty(analysis, phases->series.items[segment->first].start_seconds);
        for (size_t i = segment->first; i < segment->end; i++)
            stretch_add(&phase, &phases->series.items[i]);
        phase.end_seconds = phases->series.items[segment->end - 1].end_seconds;

        *array_push(&phases->all) = phase;
    }
    array_deinit(&splitting.segments);
}

// A phase's simulated counts come from the few of its stretches that bursts covered, and the run's
// are better. The phases add up to those, or to no more if some have none.
static void scale_to_run(struct phases *phases, const struct analysis *analysis, size_t quantity)
{
    const char *name = stretch_quantity_names[quantity];
    double sum = 0, most_factor = INFINITY;
    array_for_each (phase, &phases->all) {
        sum += subject_value(&phase->subject, name);
        most_factor = reading_is_present(phase->amounts[quantity]) ? most_factor : 1;
    }
    if (!(sum > 0))
        return;
    double factor = fmin(subject_value(&analysis->run.subject, name) / sum, most_factor);
    array_for_each (phase, &phases->all) {
        struct reading *amount = &phase->amounts[quantity];
        amount->error_bound += (float)(fabs(factor - 1) * (double)amount->value);
        amount->value *= factor;
    }
}

static double find_top_speed(const struct phases *phases)
{
    double top = 0;
    array_for_each (phase, &phases->all) {
        double speed = speed_of(phase, phases->basis), as_fast = 0, all = 0;
        array_for_each (other, &phases->all) {
            double amount = (double)other->amounts[phases->basis].value;
            as_fast += speed_of(other, phases->basis) >= speed ? amount : 0;
            all += amount;
        }
        if (as_fast >= TOP_SHARE * all)
            top = fmax(top, speed);
    }
    return top;
}

// Helper threads wait all the time, and must not hide what the others compute.
bool phase_is_waiting(const struct phases *phases, const struct stretch *phase)
{
    return !phase_is_fast(phases, phase) &&
           phase->amounts[STRETCH_CPU_SECONDS].value < WAITING_CPU_SHARE * stretch_seconds(phase);
}

static void sort_functions(const struct phases *phases, struct stretch *first, size_t count)
{
    for (size_t i = 0; i < count; i++)
        stretch_sort_functions(&first[i], phase_is_waiting(phases, &first[i]));
}

static void choose_labels(label_list *chosen, const label_list *all, const char *const *names,
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        array_for_each (label, all)
            if (strcmp(label->name, names[i]) == 0)
                *array_push(chosen) = *label;
}

void phases_build(struct analysis *analysis)
{
    static const char *const counts[] = {"flops", "instructions"};
    static const char *const metrics[] = {"mflops", "mips", "avg_vector_length",
                                          "vector_op_percent", "utilization_percent"};
    struct phases *phases = &analysis->phases;
    phases->series = stretches_build(analysis);
    phases->basis = choose_basis(analysis, &phases->series);
    split(phases, analysis);
    for (size_t quantity = STRETCH_FIRST_SIMULATED; quantity < STRETCH_QUANTITY_COUNT; quantity++)
        scale_to_run(phases, analysis, quantity);
    phases->top_speed = find_top_speed(phases);
    phases->fast = phases->slow = stretch_empty(analysis, 0);
    array_for_each (phase, &phases->all)
        stretch_add(phase_is_fast(phases, phase) ? &phases->fast : &phases->slow, phase);
    sort_functions(phases, phases->series.items, phases->series.count);
    sort_functions(phases, phases->all.items, phases->all.count);
    sort_functions(phases, &phases->fast, 1);
    sort_functions(phases, &phases->slow, 1);
    choose_labels(&phases->counts, &analysis->labels.counts, counts, COUNT_OF(counts));
    choose_labels(&phases->metrics, &analysis->labels.metrics, metrics, COUNT_OF(metrics));
    if (analysis->simulation.clock_hz > 0) {
        choose_labels(&phases->counts, &analysis->labels.counts, (const char *[]){"cycles"}, 1);
        choose_labels(&phases->metrics, &analysis->labels.metrics, (const char *[]){"ipc"}, 1);
    }
    if (analysis->simulation.is_sampled || analysis->simulation.is_full)
        choose_labels(&phases->counts, &analysis->labels.counts,
                      stretch_quantity_names + STRETCH_FIRST_SIMULATED,
                      STRETCH_QUANTITY_COUNT - STRETCH_FIRST_SIMULATED);
}

void phases_deinit(struct phases *phases)
{
    stretches_deinit(&phases->series);
    stretches_deinit(&phases->all);
    stretch_deinit(&phases->fast);
    stretch_deinit(&phases->slow);
    array_deinit(&phases->counts);
    array_deinit(&phases->metrics);
}
