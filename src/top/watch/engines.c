#include "top/watch/engines.h"

#include "base/cleanup.h"
#include "base/clock.h"

// A reading is stamped a little after it was taken.
#define LARGEST_EFFTIME 1.5

enum {
    MISS_COUNTER = 12 // of elements in mode 1, and of the lines that they bring in, in mode 0
};

// What a counter counts depends on its mode. VE_PERF_MODE=VECTOR-MEM sets mode 1 for two of them.
// The third generation starts with mode 1 for counter 12.
static const struct meaning {
    enum task_count count;
    unsigned counter;
    unsigned mode;
    double scale; // 0: it counts cycles, and the count is a time
} meanings[] = {
    {COUNT_INSTRUCTIONS, 0, 0, 1},          // EX
    {COUNT_VECTOR_INSTRUCTIONS, 1, 0, 1},   // VX
    {COUNT_FLOPS, 2, 0, 1},                 // FPEC
    {COUNT_VECTOR_ELEMENTS, 3, 0, 1},       // VE
    {COUNT_VECTOR_SECONDS, 4, 0, 0},        // VECC
    {COUNT_L1_MISS_SECONDS, 5, 0, 0},       // L1MCC
    {COUNT_PORT_CONFLICT_SECONDS, 9, 0, 0}, // PCCC
    {COUNT_LOAD_BYTES, 9, 1, 4},            // LTRC
    {COUNT_STORE_BYTES, 10, 1, 4},          // STRC
    {COUNT_LLC_ACCESSES, 11, 0, 1},         // VLEC
    {COUNT_LLC_MISSES, MISS_COUNTER, 1, 1}, // LLVME
    {COUNT_FMA_OPERATIONS, 13, 0, 1},       // FMAEC
};

static const struct reading wrapped = {.reason = "a counter wrapped or was reset in this interval"};

struct error *engines_init(struct engines *engines, struct nodes *nodes)
{
    const struct veosinfo *library = veosinfo_load();
    engine_reading_list readings = {0};
    struct error *error = library ? veosinfo_read(library, &readings) : NULL;
    *engines = (struct engines){.library = readings.count ? library : NULL};
    array_for_each (reading, &readings)
        if (!reading->tid)
            nodes_add_engine(nodes, (unsigned)reading->node);
    array_deinit(&readings);
    return error;
}

void engines_deinit(struct engines *engines)
{
    array_for_each (task, &engines->tasks)
        task_owner_deinit(&task->owner);
    array_deinit(&engines->tasks);
}

static unsigned mode_of(const struct engine_registers *registers, unsigned counter)
{
    return registers->modes >> (60 - 4 * counter) & 15;
}

static struct reading counted(const struct engine_task *task, struct meaning meaning)
{
    const struct engine_registers *now = &task->reading.registers, *then = &task->earlier.registers;
    unsigned counter = meaning.counter, mode = meaning.mode;
    if (mode_of(now, counter) != mode || mode_of(then, counter) != mode)
        return reading_absent("the task has set the engine's counter to another mode (PMMR)",
                              "see VE_PERF_MODE");
    if (now->counters[counter] < then->counters[counter])
        return wrapped;
    long double scale = meaning.scale ?: 1 / (long double)task->reading.hertz;
    return reading_of(scale * (now->counters[counter] - then->counters[counter]), READING_HARDWARE);
}

// One line serves up to 32 elements, so lines give no share of hits.
static void take_filled_lines(struct task_row *row, const struct engine_task *task)
{
    struct reading lines = counted(task, (struct meaning){.counter = MISS_COUNTER, .scale = 1});
    struct reading elements = row->counts[COUNT_LLC_ACCESSES];
    if (lines.reason)
        return;
    row->counts[COUNT_LLC_MISSES] = reading_absent(
        "the engine counts filled lines, not missed elements (PMC12 is in mode 0)", NULL);
    if (!elements.reason && elements.value > lines.value)
        row->original_vllchit = (double)(100 - 100 * lines.value / elements.value);
}

static void fill_row(struct task_row *row, const struct engine_task *task)
{
    const struct engine_reading *now = &task->reading;
    uint64_t cycles = now->registers.user_cycles - task->earlier.registers.user_cycles;
    row->elapsed_seconds = seconds_from_ns(now->time_ns - task->earlier.time_ns);
    row->total_user_seconds = (double)now->registers.user_cycles / now->hertz;
    row->counts[COUNT_SYSTEM_SECONDS] = reading_absent("an engine has no system time", NULL);
    row->counts[COUNT_USER_SECONDS] = wrapped;
    row_fill_counts(row, wrapped);
    if (cycles / now->hertz <= LARGEST_EFFTIME * row->elapsed_seconds) {
        row->counts[COUNT_USER_SECONDS] = reading_of(cycles / now->hertz, READING_HARDWARE);
        row->counts[COUNT_CYCLES] = reading_of(cycles, READING_HARDWARE);
        for (size_t i = 0; i < COUNT_OF(meanings); i++)
            row->counts[meanings[i].count] = counted(task, meanings[i]);
        take_filled_lines(row, task);
    }
    row_derive(row);
    row->metrics[COLUMN_USRSEC].source = READING_HARDWARE;
}

static int compare_tasks(const void *first, const void *second)
{
    const struct engine_task *a = first, *b = second;
    return COMPARE(a->reading.node, b->reading.node) ?: COMPARE(a->pid, b->pid) ?:
           COMPARE(a->reading.tid, b->reading.tid);
}

static struct engine_task follow(const struct engines *engines,
                                 const struct engine_reading *reading)
{
    struct task_status status = {0};
    struct engine_task task = {.reading = *reading, .pid = procfs_process_of(reading->tid)};
    procfs_status(task.pid, reading->tid, &status);
    task.birth = status.birth;
    task_owner_init(&task.owner, task.pid, "-", true);
    array_for_each (known, &engines->tasks)
        if (compare_tasks(known, &task) == 0 && known->birth == task.birth &&
            strcmp(known->owner.command, task.owner.command) == 0)
            task.earlier = known->reading;
    return task;
}

static void add_row(const struct engine_task *task, const struct nodes *nodes, task_row_list *rows)
{
    array_for_each (node, &nodes->all) {
        if (!node->is_engine || node->number != (unsigned)task->reading.node)
            continue;
        struct task_row *row = array_push(rows);
        *row = (struct task_row){
            .pid = task->pid,
            .tid = task->reading.tid,
            .threads = 1,
            .birth = task->birth,
            .node = (size_t)(node - nodes->all.items),
            .comm = basename(task->owner.program),
            .owner = &task->owner,
            .source = SOURCE_ENGINE,
        };
        fill_row(row, task);
    }
}

struct error *engines_read(struct engines *engines, const struct nodes *nodes, task_row_list *rows)
{
    if (!engines->library)
        return NULL;
    engine_reading_list readings = {0};
    engine_task_list tasks = {0};
    struct error *error = veosinfo_read(engines->library, &readings);
    array_for_each (reading, &readings)
        if (reading->tid)
            *array_push(&tasks) = follow(engines, reading);
    array_deinit(&readings);
    array_sort(&tasks, compare_tasks);
    engines_deinit(engines);
    engines->tasks = tasks;
    array_for_each (task, &engines->tasks)
        if (task->earlier.tid)
            add_row(task, nodes, rows);
    return error;
}
