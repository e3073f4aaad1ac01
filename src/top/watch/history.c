#include "top/watch/history.h"

#include <math.h>

#define BUSY_SHARE 0.5
#define TELLING_SECONDS 0.1 // of user time; with less, any source may have nothing to show
#define SYSTEM_CALL_SHARE 0.4
#define SCALAR_VECTOR_PERCENT 20
#define STALLED_PERCENT 40
#define STALLED_INSTRUCTIONS_PER_CYCLE 0.5
// Where cycles are not counted, this is about as slow.
#define STALLED_INSTRUCTIONS_PER_SECOND 1.2e9

static double count_of(const struct task_row *row, enum task_count count)
{
    return row->counts[count].reason ? NAN : (double)row->counts[count].value;
}

static double metric_of(const struct task_row *row, enum task_column column)
{
    return row->metrics[column].reason ? NAN : (double)row->metrics[column].value;
}

// An engine's system calls run on the host while the task keeps its core.
static double user_share(const struct task_row *row)
{
    double held =
        row->source == SOURCE_ENGINE ? row->elapsed_seconds * row->threads : row_cpu_seconds(row);
    return count_of(row, COUNT_USER_SECONDS) / held;
}

// A task that waits for a CPU is as busy as one that has it.
static bool is_busy(const struct task_row *row)
{
    return !row_is_idle(row) &&
           (row->source == SOURCE_ENGINE ||
            row_cpu_seconds(row) + row->runnable_seconds >= BUSY_SHARE * row->elapsed_seconds);
}

// Unlike the column, it counts time in system calls. A process is judged by its average thread.
static double delivered_mflops(const struct task_row *row)
{
    double seconds = count_of(row, COUNT_USER_SECONDS) / user_share(row);
    return count_of(row, COUNT_FLOPS) / (seconds > 0 ? seconds : row_cpu_seconds(row)) / 1e6;
}

static bool is_slow(const struct slow_limits *limits, const struct task_row *row)
{
    return (delivered_mflops(row) < limits->mflops ||
            metric_of(row, COLUMN_VOPRAT) < limits->vector_percent) &&
           is_busy(row);
}

bool slow_limits_miss(const struct slow_limits *limits, const struct task_row *row)
{
    return (limits->mflops || limits->vector_percent) && is_busy(row) &&
           count_of(row, COUNT_USER_SECONDS) >= TELLING_SECONDS &&
           (!limits->mflops || isnan(delivered_mflops(row))) &&
           (!limits->vector_percent || isnan(metric_of(row, COLUMN_VOPRAT)));
}

static bool waits_for_memory(const struct task_row *row)
{
    double instructions = count_of(row, COUNT_INSTRUCTIONS);
    if (row->source == SOURCE_ENGINE || !isnan(metric_of(row, COLUMN_L1CMISS)))
        return metric_of(row, COLUMN_L1CMISS) >= STALLED_PERCENT;
    if (row->source == SOURCE_PMU && !isnan(count_of(row, COUNT_CYCLES)))
        return instructions < STALLED_INSTRUCTIONS_PER_CYCLE * count_of(row, COUNT_CYCLES);
    // A chain of divisions is as slow, but loads next to nothing.
    return instructions < STALLED_INSTRUCTIONS_PER_SECOND * count_of(row, COUNT_USER_SECONDS) &&
           count_of(row, COUNT_LOAD_BYTES) >= instructions / 2;
}

static enum slow_cause likely_cause(const struct task_row *row)
{
    if (1 - user_share(row) >= SYSTEM_CALL_SHARE)
        return SLOW_IN_SYSTEM_CALLS;
    if (waits_for_memory(row))
        return SLOW_WAITING_FOR_MEMORY;
    return metric_of(row, COLUMN_VOPRAT) < SCALAR_VECTOR_PERCENT ? SLOW_SCALAR : SLOW_UNKNOWN;
}

static void append(float values[HISTORY_LENGTH], double value)
{
    memmove(values, values + 1, (HISTORY_LENGTH - 1) * sizeof *values);
    values[HISTORY_LENGTH - 1] = (float)value;
}

static struct task_history empty_history(void)
{
    struct task_history history = {0};
    for (size_t i = 0; i < HISTORY_LENGTH; i++)
        history.mflops[i] = history.efftime[i] = NAN;
    return history;
}

void histories_advance(struct histories *histories, task_row_list *rows,
                       const struct slow_limits *limits)
{
    struct histories next = {.items = memory_resize(NULL, rows->count + 1, sizeof *next.items)};
    for (size_t i = 0; i < rows->count; i++) {
        struct task_row *row = &rows->items[i];
        struct task_history *history = &next.items[i];
        uint64_t key = task_row_key(row);
        const uint64_t *index = map_find(&histories->indexes, key);
        *history = index ? histories->items[*index] : empty_history();
        *map_insert(&next.indexes, key, NULL) = i;

        append(history->mflops, count_of(row, COUNT_FLOPS) / row->elapsed_seconds / 1e6);
        append(history->efftime, metric_of(row, COLUMN_EFFTIME));
        history->slow_intervals = is_slow(limits, row) ? history->slow_intervals + 1 : 0;
        bool lasts = history->slow_intervals >= MAX_OF(limits->intervals, 1);
        row->slow = lasts ? likely_cause(row) : NOT_SLOW;
        row->history = history;
    }
    histories_deinit(histories);
    *histories = next;
}

void histories_deinit(struct histories *histories)
{
    map_deinit(&histories->indexes);
    free(histories->items);
}
