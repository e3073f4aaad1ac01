#include "top/exposition.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/printable.h"

#define REST_LABELS "user=\"[other]\",command=\"[other]\",slurm_job=\"\""

enum {
    // Long enough for the last value of a counter to be scraped.
    LINGER_SECONDS = 300,
    LONGEST_LABEL = 128,
    OWN_SERIES = 1,
};

// NaN is not written.
enum figure {
    USER_SECONDS,
    SYSTEM_SECONDS,
    INSTRUCTIONS,
    FLOPS,
    FIRST_GAUGE,
    BUSY_TASKS = FIRST_GAUGE,
    FLOP_RATE,
    OPERATION_RATE,
    USER_TIME_RATIO,
    VECTOR_LENGTH,
    VECTOR_OPERATION_RATIO,
    VECTOR_TIME_RATIO,
    FIGURE_COUNT,

    SERIES_PER_GROUP = FIGURE_COUNT + SLOW_CAUSE_TOTAL - 1,
};

static const struct {
    const char *name;
    const char *help;
    double scale;
    int input;    // a count for a counter, and a column for a gauge
    bool is_mean; // weighted by CPU time; otherwise a sum
} figures[FIGURE_COUNT] = {
    {"user_seconds_total", "User time while watched.", 1, COUNT_USER_SECONDS, false},
    {"system_seconds_total", "System time while watched.", 1, COUNT_SYSTEM_SECONDS, false},
    {"instructions_total", "Instructions while counted.", 1, COUNT_INSTRUCTIONS, false},
    {"flops_total", "Floating-point operations while counted.", 1, COUNT_FLOPS, false},
    {"busy_tasks", "Threads that had 1% of a core or more.", 1, -1, false},
    {"flop_rate", "FLOPs per user second, summed over threads.", 1e6, COLUMN_MFLOPS, false},
    {"operation_rate", "Operations per user second, summed over threads.", 1e6, COLUMN_MOPS, false},
    {"user_time_ratio", "User time over elapsed time (EFFTIME).", 1, COLUMN_EFFTIME, true},
    {"vector_length", "Mean elements of a vector instruction (AVGVL).", 1, COLUMN_AVGVL, true},
    {"vector_operation_ratio", "Share of operations in vectors (VOPRAT).", 0.01, COLUMN_VOPRAT,
     true},
    {"vector_time_ratio", "Share of user time in vector code (VTIMERATIO).", 0.01,
     COLUMN_VTIMERATIO, true},
};

struct task_group {
    char *labels;
    uint64_t busy_ns; // when it last had a busy task
    double values[FIGURE_COUNT];
    double weights[FIGURE_COUNT];
    enum reading_source sources[FIGURE_COUNT];
    unsigned slow_tasks[SLOW_CAUSE_TOTAL];
};

size_t exposition_fewest_series(void)
{
    return OWN_SERIES + 2 * SERIES_PER_GROUP;
}

void exposition_deinit(struct exposition *exposition)
{
    array_for_each (group, &exposition->groups)
        free(group->labels);
    array_deinit(&exposition->groups);
}

// Once it is printable, only backslashes and quotes are left to escape.
static char *label_value(const char *text)
{
    CLEANUP_FREE char *start = memory_checked(strndup(text, LONGEST_LABEL));
    CLEANUP_FREE char *printable = printable_copy(start);
    char *value = memory_zeroed(strlen(printable) + 1, 2);
    for (char *from = printable, *to = value; *from; *to++ = *from++)
        if (*from == '\\' || *from == '"')
            *to++ = '\\';
    return value;
}

static char *labels_of(const struct task_owner *owner)
{
    CLEANUP_FREE char *user = label_value(owner->user);
    CLEANUP_FREE char *command = label_value(basename(owner->program));
    return text_format("user=\"%s\",command=\"%s\",slurm_job=\"%s\"", user, command,
                       owner->slurm_job ?: "");
}

static struct task_group new_group(const char *labels)
{
    struct task_group group = {.labels = text_copy(labels)};
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        group.values[i] = i == BUSY_TASKS ? 0 : NAN;
    return group;
}

static struct task_group *find_group(const struct exposition *exposition, const char *labels)
{
    for (size_t i = 0; i < exposition->groups.count; i++)
        if (strcmp(exposition->groups.items[i].labels, labels) == 0)
            return &exposition->groups.items[i];
    return NULL;
}

// A new group takes the place of the one that has been idle the longest, if any is.
static struct task_group *admit(struct exposition *exposition, const char *labels, uint64_t now_ns)
{
    struct task_group *stalest = NULL;
    if (exposition->groups.count < (exposition->most_series - OWN_SERIES) / SERIES_PER_GROUP)
        stalest = array_push(&exposition->groups);
    for (size_t i = 1; i < exposition->groups.count; i++)
        if (!stalest || exposition->groups.items[i].busy_ns < stalest->busy_ns)
            stalest = &exposition->groups.items[i];
    if (!stalest || stalest->busy_ns == now_ns)
        return &exposition->groups.items[0];
    free(stalest->labels);
    *stalest = new_group(labels);
    return stalest;
}

static void add_row(struct task_group *group, const struct task_row *row, uint64_t now_ns)
{
    group->busy_ns = now_ns;
    group->values[BUSY_TASKS]++;
    group->slow_tasks[row->slow]++;
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        if (i == BUSY_TASKS)
            continue;
        struct reading reading = (i < FIRST_GAUGE ? row->counts : row->metrics)[figures[i].input];
        double weight = figures[i].is_mean ? row_cpu_seconds(row) : 1;
        if (reading.reason)
            continue;
        group->values[i] = (isnan(group->values[i]) ? 0 : group->values[i]) +
                           weight * figures[i].scale * (double)reading.value;
        group->weights[i] += weight;
        group->sources[i] = MAX_OF(group->sources[i], reading.source);
    }
}

static void start_interval(struct exposition *exposition, uint64_t now_ns)
{
    size_t kept = 0;
    if (!exposition->groups.count)
        *array_push(&exposition->groups) = new_group(REST_LABELS);
    for (size_t at = 0; at < exposition->groups.count; at++) {
        const struct task_group *group = &exposition->groups.items[at];
        if (kept && now_ns - group->busy_ns > LINGER_SECONDS * UINT64_C(1000000000)) {
            free(group->labels);
            continue;
        }
        struct task_group next = {.labels = group->labels, .busy_ns = group->busy_ns};
        for (size_t i = 0; i < FIGURE_COUNT; i++)
            next.values[i] = i < FIRST_GAUGE ? group->values[i] : NAN;
        next.values[BUSY_TASKS] = 0;
        exposition->groups.items[kept++] = next;
    }
    exposition->groups.count = kept;
}

static int compare_busy(const void *a, const void *b)
{
    return COMPARE(row_cpu_seconds(*(const struct task_row *const *)b),
                   row_cpu_seconds(*(const struct task_row *const *)a));
}

// Groups that are known keep their series; what room is left goes to the busiest.
static void add_rows(struct exposition *exposition, const struct interval *interval)
{
    ARRAY(const struct task_row *) strangers = {0};
    array_for_each (row, &interval->threads) {
        if (row_is_idle(row))
            continue;
        CLEANUP_FREE char *labels = labels_of(row->owner);
        struct task_group *group = find_group(exposition, labels);
        if (group)
            add_row(group, row, interval->end_ns);
        else
            *array_push(&strangers) = row;
    }
    array_sort(&strangers, compare_busy);
    array_for_each (row, &strangers) {
        CLEANUP_FREE char *labels = labels_of((*row)->owner);
        add_row(find_group(exposition, labels) ?: admit(exposition, labels, interval->end_ns), *row,
                interval->end_ns);
    }
    array_deinit(&strangers);
}

static void write_head(FILE *out, const char *name, const char *help, bool is_counter)
{
    fprintf(out, "# HELP fathom_%s %s\n# TYPE fathom_%s %s\n", name, help, name,
            is_counter ? "counter" : "gauge");
}

static void write_figure(const struct exposition *exposition, enum figure figure, FILE *out)
{
    write_head(out, figures[figure].name, figures[figure].help, figure < FIRST_GAUGE);
    array_for_each (group, &exposition->groups) {
        double value =
            group->values[figure] / (figures[figure].is_mean ? group->weights[figure] : 1);
        if (isnan(value) || !group->busy_ns)
            continue;
        fprintf(out, "fathom_%s{%s", figures[figure].name, group->labels);
        if (figure > BUSY_TASKS)
            fprintf(out, ",source=\"%s\"", reading_source_name(group->sources[figure]));
        fprintf(out, "} %.15g\n", value);
    }
}

char *exposition_advance(struct exposition *exposition, const struct interval *interval)
{
    start_interval(exposition, interval->end_ns);
    add_rows(exposition, interval);
    char *text = NULL;
    size_t size;
    FILE *out = memory_checked(open_memstream(&text, &size));
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        write_figure(exposition, i, out);
    write_head(out, "slow_tasks", "Threads that stay busy below a threshold, by likely cause.",
               false);
    array_for_each (group, &exposition->groups)
        for (size_t cause = NOT_SLOW + 1; cause < SLOW_CAUSE_TOTAL; cause++)
            if (group->slow_tasks[cause])
                fprintf(out, "fathom_slow_tasks{%s,cause=\"%s\"} %u\n", group->labels,
                        slow_cause_names[cause], group->slow_tasks[cause]);
    write_head(out, "watched_tasks", "Threads that are watched, busy or not.", false);
    fprintf(out, "fathom_watched_tasks %zu\n", interval->threads.count);
    fclose(out);
    return text;
}
