// Most counters stand for an edge of the control flow. Each step of one adds an execution to the
// instruction that the edge leads to and to all that follow it, and takes one from those after the
// branch that it left; ledger/layout.h has the algorithm. A counter of units adds up the active
// lanes or the repeats of one instruction. What recovery must correct goes to counters that belong
// to no fragment. A thread that needs its own totals sums executions by class first, since classes
// are few.
#include "exact/code/counters.h"

#include "exact/code/fragments.h"
#include "exact/code/tracking.h"
#include "exact/native.h"
#include "exact/slot.h"
#include "exact/table.h"

struct known_class {
    struct table_node node;
    struct instruction_class class;
    uint16_t number;
};

struct class_sum {
    const struct instruction_class *class;
    uint64_t executions;
    uint64_t units;
};

// A counter that is found by its edge, not through a fragment.
struct shared_counter {
    struct table_node node;
    uint32_t number;
};

static struct table classes = {.is_lasting = true};
static struct class_sum *class_sums;    // by class
static struct table shared_counters[2]; // by whether they are tracked
static const struct ledger_counter **counters;
static uint32_t counter_count;

// For each counter: how often it has been added up, and from then on its recipe.
static union recipe_slot {
    uintptr_t uses;
    const struct counter_recipe *recipe;
} * recipe_slots;
static uint32_t recipe_slot_count;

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
    known = heap_allocate(&lasting_heap, sizeof *known);
    *known = (struct known_class){{.key = key}, *class, (uint16_t)classes.count};
    class_sums = heap_grow(&lasting_heap, class_sums, classes.count, sizeof *class_sums);
    class_sums[known->number].class = &known->class;
    struct ledger_class *record = process_append(LEDGER_RECORD_CLASS, sizeof *record);
    record->class = *class;
    table_insert(&classes, &known->node);
    return known->number;
}

const struct instruction_class *counters_class(uint16_t number)
{
    return class_sums[number].class;
}

static bool has_room(void)
{
    return slots_make_room(counter_count + TRACKED_CELL_WORDS);
}

static uint32_t record(enum ledger_counter_kind kind, uint32_t from, uint32_t to, uint16_t weight)
{
    counters = heap_grow(&cache_heap, counters, counter_count, sizeof(struct ledger_counter *));
    struct ledger_counter *counter = process_append(LEDGER_RECORD_COUNTER, sizeof *counter);
    counter->kind = (uint16_t)kind;
    counter->weight = weight;
    counter->from = from;
    counter->to = to;
    ledger_publish(&process.ledger);
    counters[counter_count] = counter;
    return counter_count++;
}

uint32_t counters_add(enum ledger_counter_kind kind, uint32_t from, uint32_t to, uint16_t weight)
{
    if (!has_room())
        native_give_up(slots_counter_capacity < slots_counter_limit ? LEDGER_NOTE_NO_MEMORY
                                                                    : LEDGER_NOTE_TOO_MUCH_CODE);
    uint32_t number = record(kind, from, to, weight);
    flop_gains_add_counter(number);
    if (tracking_is_on()) {
        while (counter_count < number + TRACKED_CELL_WORDS)
            record(LEDGER_COUNTER_SPARE, LEDGER_NONE, LEDGER_NONE, 0);
        tracking_add(number);
    }
    return number;
}

uint32_t counters_in_use(void)
{
    return counter_count;
}

const struct ledger_counter *counters_record(uint32_t number)
{
    return counters[number];
}

void counters_forget_all(void)
{
    flop_gains_forget_all();
    counters = NULL;
    counter_count = 0;
    recipe_slots = NULL;
    recipe_slot_count = 0;
    memset(shared_counters, 0, sizeof shared_counters);
}

static uint32_t shared_counter(enum ledger_counter_kind kind, uint32_t from, uint32_t to,
                               bool tracked)
{
    uint64_t key = (uint64_t)(kind == LEDGER_COUNTER_UNITS ? FROM_BEFORE : from) << 32 | to;
    struct shared_counter *shared = table_find(&shared_counters[tracked], key);
    if (!shared) {
        shared = heap_allocate(&cache_heap, sizeof *shared);
        *shared = (struct shared_counter){{.key = key}, counters_add(kind, from, to, 1)};
        table_insert(&shared_counters[tracked], &shared->node);
    }
    return shared->number;
}

uint32_t counters_of_units(uint32_t instruction, bool tracked)
{
    return shared_counter(LEDGER_COUNTER_UNITS, 1, instruction, tracked);
}

static bool can_adjust(void)
{
    return process.has_ledger && !process.ledger.header->lost_data && has_room();
}

void counters_adjust_units(struct thread *thread, uint32_t instruction, int64_t amount)
{
    if (can_adjust())
        tracking_step(thread, counters_of_units(instruction, tracking_is_on()), amount);
}

void counters_adjust(struct thread *thread, uint32_t from, uint32_t to, int64_t amount)
{
    if (can_adjust())
        tracking_step(thread, shared_counter(LEDGER_COUNTER_EDGE, from, to, tracking_is_on()),
                      amount);
}

// Adds to an instruction's successors, and to itself unless `skipped` is 1.
static void add_flow(uint32_t number, uint32_t skipped, uint64_t events)
{
    const struct superblock *superblock = superblocks_numbered(number);
    for (uint32_t i = number - superblock->first + skipped; superblock;
         i = superblock->next.ordinal, superblock = superblock->next.superblock) {
        for (; i < superblock->count; i++)
            class_sums[superblock->record->instructions[i].class].executions += events;
        if (superblock->record->falls_when_taken)
            class_sums[superblock->record->instructions[i - 1].class].units += events;
    }
}

static struct class_sum *class_sum_of(uint32_t number)
{
    const struct superblock *superblock = superblocks_numbered(number);
    return &class_sums[superblock->record->instructions[number - superblock->first].class];
}

static void add_counter(const struct ledger_counter *counter, uint64_t events)
{
    if (counter->kind == LEDGER_COUNTER_UNITS) {
        for (uint32_t left = counter->sharers; left; left &= left - 1)
            class_sum_of(counter->to + (uint32_t)__builtin_ctz(left))->units += events;
        return;
    }
    if (counter->to != LEDGER_NONE)
        add_flow(counter->to, 0, events);
    if (counter->from == LEDGER_NONE)
        return;
    add_flow(counter->from, 1, -events);
    const struct superblock *superblock = superblocks_numbered(counter->from);
    struct class_sum *branch = class_sum_of(counter->from);
    if (branch->class->branch & BRANCH_CONDITIONAL &&
        superblock->instructions[counter->from - superblock->first].kind !=
            INSTRUCTION_FOLLOWED_CONDITIONAL)
        branch->units += events;
}

static void take_class_sums(struct exact_counts *totals)
{
    for (struct class_sum *class_sum = class_sums; class_sum < class_sums + classes.count;
         class_sum++) {
        if (class_sum->executions || class_sum->units)
            instruction_class_add(class_sum->class, class_sum->executions, class_sum->units,
                                  totals);
        class_sum->executions = class_sum->units = 0;
    }
}

const struct counter_recipe *counters_make_recipe(uint32_t counter)
{
    struct exact_counts step = {0};
    add_counter(counters[counter], counters[counter]->weight);
    take_class_sums(&step);
    size_t term_count = 0;
    for (uint32_t quantity = 0; quantity < EXACT_QUANTITY_COUNT; quantity++)
        term_count += step.of[quantity] != 0;
    struct counter_recipe *recipe =
        heap_allocate(&cache_heap, sizeof *recipe + term_count * sizeof(struct recipe_term));
    recipe->counter = counter;
    for (uint32_t quantity = 0; quantity < EXACT_QUANTITY_COUNT; quantity++) {
        if (step.of[quantity])
            recipe->terms[recipe->term_count++] =
                (struct recipe_term){quantity, (int32_t)step.of[quantity]};
    }
    return recipe;
}

static void add_value(void *unused, uint32_t number, uint64_t value)
{
    (void)unused;
    add_counter(counters[number], value * counters[number]->weight);
}

void counters_add_up(struct thread *thread, struct exact_counts *totals)
{
    slot_visit_counters(thread, add_value, NULL);
    take_class_sums(totals);
}

// Making a recipe costs as much as following the flow a few times, and using it a tenth of that.
static void add_value_again(void *context, uint32_t number, uint64_t value)
{
    enum {
        USES_BEFORE_RECIPE = 8
    };
    struct exact_counts *totals = context;
    union recipe_slot *slot = &recipe_slots[number];
    if (slot->uses < USES_BEFORE_RECIPE) {
        slot->uses++;
        add_value(NULL, number, value);
        return;
    }
    if (slot->uses == USES_BEFORE_RECIPE) {
        take_class_sums(totals);
        slot->recipe = counters_make_recipe(number);
    }
    counter_recipe_apply(slot->recipe, value, totals->of);
}

void counters_add_up_again(struct thread *thread, struct exact_counts *totals)
{
    if (recipe_slot_count < counter_count) {
        uint32_t count = counter_count + counter_count / 2;
        union recipe_slot *slots = heap_allocate(&cache_heap, count * sizeof *slots);
        if (recipe_slots)
            memcpy(slots, recipe_slots, recipe_slot_count * sizeof *slots);
        recipe_slots = slots;
        recipe_slot_count = count;
    }
    slot_visit_counters(thread, add_value_again, totals);
    take_class_sums(totals);
}
