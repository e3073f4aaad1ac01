#include "exact/code/counters.h"

#include "exact/code/fragments.h"
#include "exact/native.h"
#include "exact/table.h"

struct known_class {
    struct table_node node;
    struct instruction_class class;
    uint16_t number;
};

struct tally {
    const struct instruction_class *class;
    uint64_t executions;
    uint64_t units;
};

// A counter that is found by its edge, not through a fragment.
struct shared_counter {
    struct table_node node;
    uint32_t number;
};

static struct table classes;
static struct tally *tallies; // by class
static struct table shared_counters;
static const struct ledger_counter **counters;
static uint32_t counter_count;

uint16_t counters_class_number(const struct instruction_class *class)
{
    uint64_t words[2];
    memcpy(words, class, sizeof words);
    uint64_t key = words[0] * 31 + words[1];
    struct known_class *known = table_find(&classes, key);
    while (known && memcmp(&known->class, class, sizeof *class) != 0)
        known = table_find_next(&known->node);
    if (known)
        return known->number;
    known = process_allocate(sizeof *known);
    *known = (struct known_class){{.key = key}, *class, (uint16_t)classes.count};
    tallies = process_grow(tallies, classes.count, sizeof *tallies);
    tallies[known->number].class = &known->class;
    struct ledger_class *record = process_append(LEDGER_RECORD_CLASS, sizeof *record);
    record->class = *class;
    table_insert(&classes, &known->node);
    return known->number;
}

uint32_t counters_add(enum ledger_counter_kind kind, uint32_t from, uint32_t to, uint16_t weight)
{
    if (counter_count == thread_counter_capacity)
        native_give_up(LEDGER_NOTE_TOO_MUCH_CODE);
    counters = process_grow(counters, counter_count, sizeof(struct ledger_counter *));
    struct ledger_counter *counter = process_append(LEDGER_RECORD_COUNTER, sizeof *counter);
    counter->kind = (uint16_t)kind;
    counter->weight = weight;
    counter->from = from;
    counter->to = to;
    ledger_publish(&process.ledger);
    counters[counter_count] = counter;
    return counter_count++;
}

uint32_t counters_in_use(void)
{
    return counter_count;
}

static uint32_t shared_counter(enum ledger_counter_kind kind, uint32_t from, uint32_t to)
{
    uint64_t key = (uint64_t)(kind == LEDGER_COUNTER_UNITS ? FROM_BEFORE : from) << 32 | to;
    struct shared_counter *shared = table_find(&shared_counters, key);
    if (!shared) {
        shared = process_allocate(sizeof *shared);
        *shared = (struct shared_counter){{.key = key}, counters_add(kind, from, to, 1)};
        table_insert(&shared_counters, &shared->node);
    }
    return shared->number;
}

uint32_t counters_of_units(uint32_t instruction)
{
    return shared_counter(LEDGER_COUNTER_UNITS, LEDGER_NONE, instruction);
}

void counters_adjust(uint64_t *values, uint32_t from, uint32_t to, int64_t amount)
{
    if (process.has_ledger && !process.ledger.header->lost_data &&
        counter_count < thread_counter_capacity)
        values[shared_counter(LEDGER_COUNTER_EDGE, from, to)] += (uint64_t)amount;
}

// Adds to an instruction's successors, and to itself unless `skipped` is 1.
static void add_flow(uint32_t number, uint32_t skipped, uint64_t events)
{
    const struct run *run = runs_numbered(number);
    for (uint32_t i = number - run->first + skipped; run;
         i = run->next.ordinal, run = run->next.run) {
        for (; i < run->count; i++)
            tallies[run->counted[i].class].executions += events;
    }
}

static void add_counter(const struct ledger_counter *counter, uint64_t events)
{
    if (counter->kind == LEDGER_COUNTER_UNITS) {
        const struct run *run = runs_numbered(counter->to);
        tallies[run->counted[counter->to - run->first].class].units += events;
        return;
    }
    if (counter->to != LEDGER_NONE)
        add_flow(counter->to, 0, events);
    if (counter->from != LEDGER_NONE)
        add_flow(counter->from, 1, -events);
}

void counters_add_up(const uint64_t *values, struct exact_counts *totals)
{
    for (uint32_t i = 0; i < counter_count; i++) {
        if (values[i])
            add_counter(counters[i], values[i] * counters[i]->weight);
    }
    for (struct tally *tally = tallies; tally < tallies + classes.count; tally++) {
        if (tally->executions || tally->units)
            instruction_class_add(tally->class, tally->executions, tally->units, totals);
        tally->executions = tally->units = 0;
    }
}
