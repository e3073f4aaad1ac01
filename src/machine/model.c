#include "machine/model.h"

#include <math.h>

#include "machine/kernels.h"

// Page tables add about 3% to the reads, and write-combining buffers that are flushed early 1% to
// the writes. A cache keeps a little of arrays that are several times its size.
#define EXCESS_READS 0.035
#define EXCESS_WRITES 0.015
#define SHORTFALL 0.02
#define MOST_BACKGROUND 0.05 // a larger allowance would pass anything
#define EXACT_TOLERANCE 0.001
#define SIMULATED_TOLERANCE 0.005
#define HARDWARE_TOLERANCE 0.03

enum {
    ARRAYS_LOADED = 6,
    ARRAYS_STORED = 4, // a plain store reads its line first
    FLOPS_OF_AN_ELEMENT = 4,
    MOST_MISSING_CHANNELS = 24,
};

const char *const model_counts[] = {"flops", "loads", "stores", "load_bytes", "store_bytes", NULL};
const char *const model_simulated[] = {"dram_read_bytes", "dram_write_bytes", NULL};

static bool is_near(double ratio, double target)
{
    return ratio >= target * (1 - SHORTFALL) && ratio <= target * (1 + EXCESS_READS);
}

// NULL unless the ratio is a power of two.
static const char *wrong_scale(double ratio, struct arena *arena)
{
    double factor = exp2(round(log2(ratio)));
    if (!(ratio > 0) || factor == 1 || !is_near(ratio, factor))
        return NULL;
    return arena_format(arena, "a wrong scale: the figure is %.0f times too %s",
                        factor > 1 ? factor : 1 / factor, factor > 1 ? "large" : "small");
}

// Addresses are spread evenly, so what is seen is the share of the channels that are.
static const char *missing_channels(double ratio, unsigned seen, struct arena *arena)
{
    double all = round(seen / ratio * (1 + EXCESS_WRITES));
    if (!(all > seen && all <= seen + MOST_MISSING_CHANNELS && all <= 4 * seen) ||
        !is_near(ratio, seen / all))
        return NULL;
    return arena_format(arena,
                        "a missing channel: the %u that are counted carry the share of %u "
                        "in %.0f",
                        seen, seen, all);
}

static const char *traffic_cause(double ratio, unsigned channels, struct arena *arena)
{
    const char *scale = wrong_scale(ratio, arena);
    const char *missing = missing_channels(ratio, channels, arena);
    if (scale && missing)
        return arena_format(arena, "%s; or %s", missing, scale);
    if (scale || missing)
        return scale ?: missing;
    return ratio > 1 ? "other programs or devices used memory, or the events count more than data"
                     : "some traffic is not counted, or a cache held a part of the arrays";
}

static struct check check_bytes(struct check check, double excess,
                                const struct stream_traffic *traffic, struct arena *arena)
{
    if (!reading_is_present(check.measured))
        return check;
    double ratio = (double)check.measured.value / check.expected;
    double allowance = fmin(traffic->background_bytes / check.expected, MOST_BACKGROUND);
    if (traffic->total_bytes.value <= traffic->background_bytes)
        check.cause = "the counts do not rise above the background: these events do not follow "
                      "the traffic, or the machine is too busy";
    else if (ratio < 1 - SHORTFALL || ratio > 1 + excess + allowance)
        check.cause = traffic_cause(ratio, traffic->channels, arena);
    check.passed = !check.cause;
    return check;
}

// If the writes are right, so are the channels and the scale, and it is the CPU that differs.
static void explain_reads(struct check *reads)
{
    double ratio = (double)reads->measured.value / reads->expected;
    double with_targets = (double)(ARRAYS_LOADED + ARRAYS_STORED) / ARRAYS_LOADED;
    if (!reads->streaming && ratio < 1 && ratio >= (1 - SHORTFALL) / with_targets)
        reads->cause = "the CPU does not read lines that plain stores overwrite whole, as Ice Lake "
                       "and many Arm cores can";
    else if (reads->streaming && is_near(ratio, with_targets))
        reads->cause = "the CPU reads the targets of streaming stores too";
}

void model_check_traffic(struct stream_work work, const struct stream_traffic *traffic,
                         struct arena *arena, check_list *checks)
{
    double array = work.elements * sizeof(double);
    struct check all = {.name = "total_bytes",
                        .of = CHECK_OF_CONTROLLERS,
                        .streaming = work.streaming,
                        .measured = traffic->total_bytes};
    struct check reads = all, writes = all;
    reads.name = "read_bytes";
    reads.expected = array * (ARRAYS_LOADED + (work.streaming ? 0 : ARRAYS_STORED));
    reads.measured.value = traffic->read_bytes;
    writes.name = "write_bytes";
    writes.expected = array * ARRAYS_STORED;
    writes.measured.value = traffic->write_bytes;
    all.expected = reads.expected + writes.expected;
    if (!traffic->split) {
        *array_push(checks) = check_bytes(all, EXCESS_READS, traffic, arena);
        return;
    }
    reads = check_bytes(reads, EXCESS_READS, traffic, arena);
    writes = check_bytes(writes, EXCESS_WRITES, traffic, arena);
    if (writes.passed && !reads.passed)
        explain_reads(&reads);
    *array_push(checks) = reads;
    *array_push(checks) = writes;
}

static double count_of_an_element(const char *name)
{
    if (strcmp(name, "flops") == 0)
        return FLOPS_OF_AN_ELEMENT;
    double bytes = sizeof(double) * (strstr(name, "load") ? ARRAYS_LOADED : ARRAYS_STORED);
    return strstr(name, "bytes") ? bytes : bytes / (*kernel_sets())->vector_bytes;
}

void model_check_count(struct stream_work work, const char *name, struct reading measured,
                       struct arena *arena, check_list *checks)
{
    struct check *check = array_push(checks);
    *check = (struct check){.name = name,
                            .streaming = work.streaming,
                            .expected = work.elements * count_of_an_element(name),
                            .measured = measured};
    if (!reading_is_present(measured))
        return;
    double ratio = (double)measured.value / check->expected;
    check->passed = fabs(ratio - 1) <=
                    (measured.source == READING_EXACT ? EXACT_TOLERANCE : HARDWARE_TOLERANCE);
    if (check->passed)
        return;
    if (strcmp(name, "flops") == 0 && is_near(ratio, 1 - 1.0 / FLOPS_OF_AN_ELEMENT))
        check->cause = "an FMA is counted as one FLOP";
    else if (measured.estimate)
        check->cause = "the figure is an estimate: its event took turns on a counter, or counts "
                       "the parts of a wide or paired access, or speculated ones";
    else
        check->cause = wrong_scale(ratio, arena) ?: "the events count something else on this CPU";
}

void model_check_simulated(struct stream_work work, const char *name, struct reading measured,
                           check_list *checks)
{
    int read = ARRAYS_LOADED + (work.streaming ? 0 : ARRAYS_STORED);
    struct check *check = array_push(checks);
    *check = (struct check){
        .name = name,
        .of = CHECK_OF_SIMULATION,
        .streaming = work.streaming,
        .expected = work.elements * sizeof(double) * (strstr(name, "read") ? read : ARRAYS_STORED),
        .measured = measured,
    };
    check->passed = reading_is_present(measured) &&
                    fabs((double)measured.value / check->expected - 1) <= SIMULATED_TOLERANCE;
    if (check_has_failed(check))
        check->cause =
            "the simulation does not know an instruction that the kernels use on this CPU";
}
