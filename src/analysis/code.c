#include "analysis/code.h"

#include "analysis/analysis.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"

enum {
    SAMPLES_FOR_A_RATE = 10, // with fewer, a rate is off by a third or more
    ROWS_OF_A_LOCATION = 3,
};

bool code_has_quantity(const struct code *code, profile_id quantity)
{
    const struct reading *run = &code->run_readings[quantity];
    return code->sources[quantity] != READING_EXACT ||
           (code->has_exact_counts && reading_is_present(*run) && run->source == READING_EXACT);
}

static struct reading simulated_count_of(const struct code_row *row, profile_id quantity)
{
    if (!row->values || !row->error_bounds || row->error_bounds[quantity] < 0)
        return reading_absent(NOT_SIMULATED);
    return (struct reading){
        .value = row->values[quantity],
        .source = READING_SIMULATED,
        .estimate = true,
        .partial = row->is_partial,
        .error_bound = row->error_bounds[quantity],
    };
}

static struct reading count_of(const struct code_row *row, profile_id quantity)
{
    const struct code *code = &row->subject.analysis->code;
    const struct reading *run = &code->run_readings[quantity];
    uint64_t value = row->values ? row->values[quantity] : 0;
    if (!code_has_quantity(code, quantity))
        return reading_is_present(*run) ? reading_absent("it was not counted by function", NULL)
                                        : *run;
    if (!row->values && row->module && row->module == row->subject.analysis->scripts.module)
        return reading_absent("Python code is counted as the native code that runs it",
                              "see total_counts");
    if (code->sources[quantity] == READING_SIMULATED)
        return simulated_count_of(row, quantity);
    if (code->sources[quantity] != READING_EXACT)
        return value ? reading_of(value, code->sources[quantity])
                     : reading_absent("none of its samples fell here", NULL);
    if (!row->values && run->partial)
        return reading_absent("none of this code ran translated", NULL);
    return (struct reading){
        .value = value,
        .source = READING_EXACT,
        .estimate = run->estimate,
        .partial = run->partial || row->is_partial,
    };
}

static bool lookup(const struct subject *subject, const struct quantity *quantity,
                   struct reading *reading)
{
    const struct code_row *row = (const struct code_row *)subject;
    if (quantity->kind == QUANTITY_WALL_SECONDS || quantity->kind == QUANTITY_CPU_SECONDS) {
        *reading = row->self.samples >= SAMPLES_FOR_A_RATE
                       ? reading_of(seconds_from_ns(row->self.cpu_ns), READING_SAMPLED)
                       : reading_absent("it has too few samples of time", NULL);
        return true;
    }
    // Sampled times leave the bursts out.
    if (quantity->kind == QUANTITY_SIMULATION_SECONDS) {
        *reading = reading_of(0, READING_SAMPLED);
        return true;
    }
    if (quantity->id)
        *reading = count_of(row, quantity->id);
    return quantity->id != 0;
}

void code_row_init(struct code_row *row, const struct analysis *analysis, profile_id location)
{
    const struct profile_location *place = &analysis->profile->locations.items[location];
    *row = (struct code_row){
        .subject = {analysis, lookup},
        .module = analysis->profile->functions.items[place->function].module,
        .function = place->function,
        .file = place->file,
        .line = place->line,
    };
}

void code_row_count(struct code_row *row, struct analysis *analysis,
                    const struct profile_code_count *count)
{
    size_t quantities = analysis->profile->quantities.count;
    if (!row->values)
        row->values = arena_zeroed(&analysis->arena, quantities, sizeof *row->values);
    row->values[count->quantity] += count->value;
    if (strcmp(count->source, reading_source_name(READING_SIMULATED)) != 0)
        return;
    if (!row->error_bounds) {
        row->error_bounds = arena_zeroed(&analysis->arena, quantities, sizeof *row->error_bounds);
        for (size_t quantity = 0; quantity < quantities; quantity++)
            row->error_bounds[quantity] = -1;
    }
    float *bound = &row->error_bounds[count->quantity];
    *bound = MAX_OF(*bound, 0) + count->error_bound;
}

double code_row_misses(const struct code_row *row)
{
    return subject_value(&row->subject, "l1d_misses") + subject_value(&row->subject, "l2_misses") +
           subject_value(&row->subject, "llc_misses");
}

const struct subject *code_row_shown(const struct code_row *row)
{
    return row->script ? &row->script->subject : &row->subject;
}

bool code_row_spins(const struct code_row *row)
{
    if (row->self.cpu_ns)
        return row->self.spin_ns > row->self.cpu_ns / 2;
    return row->spin_instructions &&
           (double)row->spin_instructions > subject_value(&row->subject, "instructions") / 2;
}

// For each location, one more than the indexes of its module's, function's and line's rows, or 0.
typedef size_t row_numbers[ROWS_OF_A_LOCATION];

static size_t row_number(struct code_table *table, struct map *numbers, uint64_t key,
                         const struct code_row *first)
{
    uint64_t *number = map_insert(numbers, key, NULL);
    if (!*number) {
        *array_push(table) = *first;
        *number = table->count;
    }
    return *number;
}

static void mark_chain(const struct profile *profile, profile_id location, bool *marks, bool value)
{
    for (; location; location = profile->locations.items[location].inlined_at)
        marks[location] = value;
}

// Without exact counts, a listing has instructions of which nothing says that they ever ran.
static bool *locations_only_listed(const struct profile *profile)
{
    bool *only_listed = memory_zeroed(profile->locations.count, sizeof *only_listed);
    array_for_each (instruction, &profile->instructions)
        if (!instruction->is_counted)
            mark_chain(profile, instruction->location, only_listed, true);
    array_for_each (loop, &profile->loops)
        mark_chain(profile, loop->used_at, only_listed, true);
    array_for_each (count, &profile->location_counts)
        mark_chain(profile, count->owner, only_listed, false);
    array_for_each (context, &profile->contexts)
        mark_chain(profile, context->location, only_listed, false);
    array_for_each (site, &profile->sites)
        mark_chain(profile, site->location, only_listed, false);
    return only_listed;
}

static void create_rows(struct analysis *analysis, row_numbers *numbers)
{
    const struct profile *profile = analysis->profile;
    struct code *code = &analysis->code;
    struct map modules = {0}, functions = {0}, lines = {0};
    CLEANUP_FREE bool *only_listed = locations_only_listed(profile);
    for (size_t id = 1; id < profile->locations.count; id++) {
        if (only_listed[id])
            continue;
        struct code_row row;
        code_row_init(&row, analysis, (profile_id)id);
        if (row.file && row.line)
            numbers[id][2] =
                row_number(&code->lines, &lines, (uint64_t)row.file << 32 | row.line, &row);
        row.file = profile->functions.items[row.function].file;
        row.line = profile->functions.items[row.function].line;
        numbers[id][1] = row_number(&code->functions, &functions, (uint64_t)row.function, &row);
        row = (struct code_row){.subject = row.subject, .module = row.module};
        numbers[id][0] = row_number(&code->modules, &modules, (uint64_t)row.module, &row);
    }
    map_deinit(&modules);
    map_deinit(&functions);
    map_deinit(&lines);
}

// NULL where a location has no line.
static struct code_row *row_at(struct code *code, const row_numbers numbers, size_t which)
{
    struct code_table *tables[] = {&code->modules, &code->functions, &code->lines};
    return numbers[which] ? &tables[which]->items[numbers[which] - 1] : NULL;
}

static void take_source(struct code *code, const struct profile_code_count *count)
{
    enum reading_source source, *so_far = &code->sources[count->quantity];
    if (!reading_source_parse(count->source, &source))
        code->run_readings[count->quantity] = reading_absent(UNKNOWN_SOURCE, NULL);
    else if (source == READING_EXACT)
        code->has_exact_counts = true;
    else
        *so_far = *so_far == READING_EXACT ? source : MAX_OF(*so_far, source);
}

static void add_counts(struct analysis *analysis, row_numbers *numbers)
{
    struct code *code = &analysis->code;
    profile_id instructions = quantity_find(analysis->profile, "instructions");
    // Equal sources are the same text, so each is looked up once for each quantity.
    CLEANUP_FREE const char **last_sources =
        memory_zeroed(analysis->profile->quantities.count, sizeof *last_sources);
    array_for_each (count, &analysis->profile->location_counts) {
        if (last_sources[count->quantity] != count->source)
            take_source(code, count);
        last_sources[count->quantity] = count->source;
        bool spinning = analysis->profile->locations.items[count->owner].spinning;
        code_row_count(spinning ? &code->spin : &code->work, analysis, count);
        for (size_t which = 0; which < ROWS_OF_A_LOCATION; which++) {
            struct code_row *row = row_at(code, numbers[count->owner], which);
            if (row)
                code_row_count(row, analysis, count);
            if (row && spinning && count->quantity == instructions)
                row->spin_instructions += count->value;
        }
    }
}

static void add_times(struct analysis *analysis, row_numbers *numbers)
{
    struct code *code = &analysis->code;
    location_list stack = {0};
    array_for_each (time, &analysis->profile->times) {
        struct times times = times_of_row(analysis->profile, time);
        times_add(times.spin_ns ? &code->spin.self : &code->work.self, times);
        stack_of_context(analysis->profile, time->context, &stack);
        if (!stack.count)
            code->unplaced_cpu_ns += times.cpu_ns;
        array_for_each (location, &stack) {
            for (size_t which = 0; which < ROWS_OF_A_LOCATION; which++) {
                struct code_row *row = row_at(code, numbers[*location], which);
                if (!row || row->last_row == time)
                    continue;
                row->last_row = time;
                times_add(&row->total, times);
                if (location == stack.items)
                    times_add(&row->self, times);
            }
        }
    }
    array_deinit(&stack);
}

static int compare_rows(const void *first, const void *second)
{
    const struct code_row *a = first, *b = second;
    int by_time = COMPARE(times_work_ns(&b->self), times_work_ns(&a->self))
                      ?: COMPARE(b->self.cpu_ns, a->self.cpu_ns);
    int by_place = COMPARE(a->function, b->function) ?: COMPARE(a->line, b->line);
    return by_time ?: COMPARE(b->weight, a->weight) ?: by_place;
}

static void sort_table(struct code_table *table, const struct profile *profile)
{
    profile_id flops = quantity_find(profile, "flops");
    profile_id instructions = quantity_find(profile, "instructions");
    array_for_each (row, table)
        if (row->values)
            row->weight = (double)row->values[flops] + (double)row->values[instructions];
    array_sort(table, compare_rows);
}

void code_build(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct code *code = &analysis->code;
    size_t quantities = profile->quantities.count;
    code->sources = arena_zeroed(&analysis->arena, quantities, sizeof *code->sources);
    for (size_t id = 0; id < quantities; id++)
        code->sources[id] = READING_EXACT;
    code->run_readings = arena_zeroed(&analysis->arena, quantities, sizeof *code->run_readings);
    code->run_readings[0] = reading_absent("it was not recorded", NULL);
    for (size_t id = 1; id < quantities; id++)
        code->run_readings[id] =
            subject_reading(&analysis->run.subject, profile->quantities.items[id]);
    code_row_init(&code->work, analysis, 0);
    code_row_init(&code->spin, analysis, 0);

    row_numbers *numbers = memory_zeroed(profile->locations.count, sizeof *numbers);
    create_rows(analysis, numbers);
    add_counts(analysis, numbers);
    add_times(analysis, numbers);
    free(numbers);
    sort_table(&code->modules, profile);
    sort_table(&code->functions, profile);
    sort_table(&code->lines, profile);
}

void code_deinit(struct code *code)
{
    array_deinit(&code->modules);
    array_deinit(&code->functions);
    array_deinit(&code->lines);
}

static int compare_times(const void *first, const void *second, void *context)
{
    uint64_t (**time_of)(const struct code_row *) = context;
    const struct code_row *const *a = first, *const *b = second;
    return COMPARE((*time_of)(*b), (*time_of)(*a));
}

code_row_list code_longest(const struct code_table *table,
                           uint64_t (*time_of)(const struct code_row *row))
{
    code_row_list rows = {0};
    array_for_each (row, table)
        if (time_of(row))
            *array_push(&rows) = row;
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof(void *), compare_times, &time_of);
    return rows;
}
