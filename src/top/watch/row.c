#include "top/watch/row.h"

// The kernel's times move in ticks, so a rate over less than a few of them would be noise.
#define LEAST_USER_SECONDS 0.02
#define IDLE_SHARE 0.01

const struct column_format column_formats[] = {
#define X(heading, name, width, decimals, unit) {#heading, #name, width, decimals, unit},
    TASK_COLUMNS(X)
#undef X
};

const char *const task_count_names[] = {
#define X(constant, name) #name,
    TASK_COUNTS(X)
#undef X
};

const char *const task_source_names[] = {"ve", "ledger", "pmu", "sampled", "kernel"};
const char *const slow_cause_names[] = {NULL, "system_calls", "memory", "scalar", "unknown"};
const char *const slow_cause_words[] = {NULL, "in system calls", "waiting for memory", "scalar",
                                        "cause unknown"};

void row_fill_counts(struct task_row *row, struct reading reading)
{
    for (size_t i = COUNT_INSTRUCTIONS; i < TASK_COUNT_TOTAL; i++)
        row->counts[i] = reading;
}

// An id has at most 22 bits. A task on an engine has the id of the host's thread that serves it.
uint64_t task_row_key(const struct task_row *row)
{
    return (row->birth << 1 | (row->source == SOURCE_ENGINE)) << 22 | (uint32_t)row->tid;
}

double row_cpu_seconds(const struct task_row *row)
{
    return (double)(row->counts[COUNT_USER_SECONDS].value +
                    row->counts[COUNT_SYSTEM_SECONDS].value);
}

bool row_is_idle(const struct task_row *row)
{
    return row_cpu_seconds(row) < IDLE_SHARE * row->elapsed_seconds;
}

static struct reading ratio(long double scale, struct reading part, struct reading whole,
                            const char *if_none)
{
    if (!part.reason && !whole.reason && whole.value <= 0)
        return reading_absent(if_none, NULL);
    return reading_derive(whole.value > 0 ? scale * part.value / whole.value : 0, part, whole);
}

static struct reading per_user_second(const struct task_row *row, long double scale,
                                      struct reading count)
{
    struct reading user = row->counts[COUNT_USER_SECONDS];
    if (row->source != SOURCE_ENGINE && user.value < LEAST_USER_SECONDS)
        user.value = 0;
    return ratio(scale, count, user, "it had next to no user time in this interval");
}

// A PMU may count instructions and not their lanes. The sum is then a lower bound.
static struct reading operations_of(const struct task_row *row)
{
    const struct reading *counts = row->counts;
    struct reading sum = counts[COUNT_INSTRUCTIONS];
    struct reading lanes = reading_derive(
        counts[COUNT_VECTOR_ELEMENTS].value - counts[COUNT_VECTOR_INSTRUCTIONS].value,
        counts[COUNT_VECTOR_ELEMENTS], counts[COUNT_VECTOR_INSTRUCTIONS]);
    const struct reading terms[] = {lanes, counts[COUNT_FMA_OPERATIONS]};
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        if (terms[i].reason && row->source == SOURCE_PMU)
            sum.partial = true;
        else
            sum = reading_derive(sum.value + terms[i].value, sum, terms[i]);
    }
    return sum;
}

static void derive_vector_use(struct task_row *row)
{
    struct reading all = row->counts[COUNT_INSTRUCTIONS];
    struct reading vectors = row->counts[COUNT_VECTOR_INSTRUCTIONS];
    struct reading elements = row->counts[COUNT_VECTOR_ELEMENTS];
    if ((all.reason || vectors.reason || elements.reason) && row->mix.samples) {
        all = reading_of(row->mix.samples, READING_SAMPLED);
        vectors = reading_of(row->mix.vector_instructions, READING_SAMPLED);
        elements = reading_of(row->mix.vector_elements, READING_SAMPLED);
    }
    struct reading others = reading_derive(MAX_OF(all.value - vectors.value, 0), all, vectors);
    row->metrics[COLUMN_AVGVL] = ratio(1, elements, vectors, "it did no vector arithmetic");
    row->metrics[COLUMN_VOPRAT] =
        ratio(100, elements, reading_derive(others.value + elements.value, others, elements),
              "it did not run in this interval");
}

void row_derive(struct task_row *row)
{
    const struct reading *counts = row->counts;
    struct reading *metrics = row->metrics;
    struct reading user = counts[COUNT_USER_SECONDS];
    metrics[COLUMN_USRSEC] = reading_of(row->total_user_seconds, user.source);
    metrics[COLUMN_EFFTIME] =
        ratio(1, user, reading_of(row->elapsed_seconds, READING_KERNEL), "no time has passed");
    metrics[COLUMN_MOPS] = per_user_second(row, 1e-6L, operations_of(row));
    metrics[COLUMN_MFLOPS] = per_user_second(row, 1e-6L, counts[COUNT_FLOPS]);
    derive_vector_use(row);
    metrics[COLUMN_VTIMERATIO] =
        row->mix.samples
            ? reading_of(100 * row->mix.vector_samples / row->mix.samples, READING_SAMPLED)
            : per_user_second(row, 100, counts[COUNT_VECTOR_SECONDS]);
    metrics[COLUMN_L1CMISS] = per_user_second(row, 100, counts[COUNT_L1_MISS_SECONDS]);
    metrics[COLUMN_PORTCONF] = per_user_second(row, 100, counts[COUNT_PORT_CONFLICT_SECONDS]);
    struct reading missed = ratio(100, counts[COUNT_LLC_MISSES], counts[COUNT_LLC_ACCESSES],
                                  "none of its loads reached the last-level cache");
    metrics[COLUMN_VLLCHIT] = reading_derive(MAX_OF(100 - missed.value, 0), missed, missed);
}

// A sum that lacks a thread which ran is partial.
static void add_reading(struct reading *sum, struct reading more, bool matters)
{
    if (!sum->reason && !more.reason)
        *sum = reading_derive(sum->value + more.value, *sum, more);
    else if (!more.reason && matters)
        *sum = more, sum->partial = true;
    else
        sum->partial |= matters;
}

// Threads are sampled at one rate, but a ring holds only the last samples, so time weighs them.
static void add_mix(struct code_mix *sum, const struct task_row *thread)
{
    const struct code_mix *mix = &thread->mix;
    double weight =
        mix->samples ? (double)thread->counts[COUNT_USER_SECONDS].value / mix->samples : 0;
    sum->samples += weight * mix->samples;
    sum->vector_samples += weight * mix->vector_samples;
    sum->vector_instructions += weight * mix->vector_instructions;
    sum->vector_elements += weight * mix->vector_elements;
}

struct task_row row_of_process(const struct task_row *threads, size_t count)
{
    const struct task_row *busiest = threads;
    for (size_t i = 1; i < count; i++)
        busiest = row_cpu_seconds(&threads[i]) > row_cpu_seconds(busiest) ? &threads[i] : busiest;
    struct task_row sum = *busiest;
    sum.tid = sum.pid;
    sum.comm = threads->comm;
    sum.birth = threads->birth;
    sum.threads = (unsigned)count;
    if (count == 1)
        return sum;

    struct reading mops = sum.metrics[COLUMN_MOPS], mflops = sum.metrics[COLUMN_MFLOPS];
    sum.mix = (struct code_mix){0};
    for (const struct task_row *thread = threads; thread < threads + count; thread++) {
        add_mix(&sum.mix, thread);
        if (thread == busiest)
            continue;
        sum.total_user_seconds += thread->total_user_seconds;
        if (row_cpu_seconds(thread) <= 0)
            continue;
        bool matters = !row_is_idle(thread);
        sum.runnable_seconds += thread->runnable_seconds;
        for (size_t i = 0; i < TASK_COUNT_TOTAL; i++)
            add_reading(&sum.counts[i], thread->counts[i], matters);
        add_reading(&mops, thread->metrics[COLUMN_MOPS], matters);
        add_reading(&mflops, thread->metrics[COLUMN_MFLOPS], matters);
    }
    row_derive(&sum);
    sum.metrics[COLUMN_MOPS] = mops;
    sum.metrics[COLUMN_MFLOPS] = mflops;
    return sum;
}
