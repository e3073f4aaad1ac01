// Ledgers are made with the writer from random programs, which are then walked instruction by
// instruction: the walk's own count is the truth that the solved counters must equal.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "ledger/flushed_totals.h"
#include "ledger/reader/counts.h"
#include "ledger/writer.h"

#define LEDGER_NAME "77-5-0" LEDGER_SUFFIX

enum {
    PID = 77,
    CODE_START = 0x400000,
    LENGTH = 4, // of every instruction
    MOST_IN_SUPERBLOCK = 6,
    MOST_INSTRUCTIONS = 20000,
    COUNTER_AREA_SIZE = 64 << 20,
};

struct step {
    uint32_t next;   // by falling through, or LEDGER_NONE
    uint32_t target; // of its branch, or LEDGER_NONE
    uint32_t counter;
    uint16_t class;
    uint64_t executions;
};

struct fixture {
    char folder[32];
    int folder_fd;
    struct ledger ledger;
    unsigned seed;
    struct step steps[MOST_INSTRUCTIONS];
    uint32_t step_count;
    uint32_t counter_count;
    uint32_t slot_count;
};

static const struct instruction_class classes[] = {
    {0},
    {.loads = 1, .load_bytes = 8},
    {.stores = 1, .store_bytes = 32},
};

static int set_up(void **state)
{
    struct fixture *f = *state = memory_zeroed(1, sizeof *f);
    strcpy(f->folder, "/dev/shm/reader-test-XXXXXX");
    assert_non_null(mkdtemp(f->folder));
    f->folder_fd = open(f->folder, O_RDONLY | O_DIRECTORY);
    f->seed = 1;
    struct ledger_identity identity = {.pid = PID, .start_ns = 5};
    return ledger_create(&f->ledger, f->folder, &identity, LEDGER_MODE_TRANSLATED,
                         (uint64_t)getpagesize());
}

static int tear_down(void **state)
{
    CLEANUP_FREE struct fixture *f = *state;
    unlinkat(f->folder_fd, LEDGER_NAME, 0);
    close(f->folder_fd);
    return rmdir(f->folder);
}

static uint32_t below(struct fixture *f, uint32_t limit)
{
    return (uint32_t)rand_r(&f->seed) % limit;
}

static uint32_t add_counter(struct fixture *f, uint32_t from, uint32_t to)
{
    struct ledger_counter *counter =
        ledger_append(&f->ledger, LEDGER_RECORD_COUNTER, sizeof *counter);
    counter->weight = 1;
    counter->from = from;
    counter->to = to;
    return f->counter_count++;
}

static void add_superblock(struct fixture *f, uint32_t falls_into)
{
    uint32_t count = 1 + below(f, MOST_IN_SUPERBLOCK);
    struct ledger_superblock *superblock =
        ledger_append(&f->ledger, LEDGER_RECORD_SUPERBLOCK,
                      sizeof *superblock + count * sizeof superblock->instructions[0]);
    superblock->address = CODE_START + f->step_count * LENGTH;
    superblock->falls_into = falls_into;
    superblock->instruction_count = count;
    for (uint32_t i = 0; i < count; i++) {
        struct step *step = &f->steps[f->step_count++];
        step->class = (uint16_t)below(f, COUNT_OF(classes));
        step->next = i + 1 < count ? f->step_count : falls_into;
        superblock->instructions[i] =
            (struct ledger_instruction){.class = step->class, .length = LENGTH};
    }
}

// Counter 0 enters the program at instruction 0.
static void add_program(struct fixture *f, uint32_t size)
{
    const char path[] = "/bin/example";
    struct ledger_module *module =
        ledger_append(&f->ledger, LEDGER_RECORD_MODULE, sizeof *module + sizeof path);
    memcpy(module->path, path, sizeof path);
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        struct ledger_class *class = ledger_append(&f->ledger, LEDGER_RECORD_CLASS, sizeof *class);
        class->class = classes[i];
    }
    for (uint32_t earlier = LEDGER_NONE; f->step_count + MOST_IN_SUPERBLOCK <= size;) {
        uint32_t first = f->step_count;
        add_superblock(f, below(f, 2) ? earlier : LEDGER_NONE);
        earlier = below(f, 2) ? first : earlier;
    }
    add_counter(f, LEDGER_NONE, 0);
    for (uint32_t i = 0; i < f->step_count; i++) {
        struct step *step = &f->steps[i];
        bool last = step->next == LEDGER_NONE;
        step->target = last || !below(f, 3) ? below(f, f->step_count) : LEDGER_NONE;
        if (step->target != LEDGER_NONE)
            step->counter = add_counter(f, last && below(f, 2) ? LEDGER_NONE : i, step->target);
    }
    ledger_add_program(&f->ledger, path);
}

static int64_t *add_slot(struct fixture *f)
{
    uint64_t offset;
    int64_t *counters = ledger_map_area(&f->ledger, NULL, COUNTER_AREA_SIZE, &offset);
    struct ledger_slot *slot = ledger_append(&f->ledger, LEDGER_RECORD_SLOT, sizeof *slot);
    slot->counters_offset = offset;
    slot->counters_size = COUNTER_AREA_SIZE;
    f->slot_count++;
    return counters;
}

static struct ledger_thread *add_thread(struct fixture *f, int32_t tid)
{
    struct ledger_thread *thread = ledger_append(&f->ledger, LEDGER_RECORD_THREAD, sizeof *thread);
    thread->slot = f->slot_count - 1;
    thread->pid = PID;
    thread->tid = tid;
    ledger_publish(&f->ledger);
    return thread;
}

// Runs `length` instructions or more, and stops where nothing is fallen into.
static void walk(struct fixture *f, int64_t *counters, unsigned length, struct exact_counts *counts)
{
    counters[0]++;
    for (uint32_t at = 0, done = 0;; done++) {
        struct step *step = &f->steps[at];
        step->executions++;
        counts->of[EXACT_INSTRUCTIONS]++;
        counts->of[EXACT_LOAD_BYTES] += classes[step->class].load_bytes;
        counts->of[EXACT_STORE_BYTES] += classes[step->class].store_bytes;
        if (step->next == LEDGER_NONE && done >= length)
            return;
        bool taken = step->next == LEDGER_NONE || (step->target != LEDGER_NONE && below(f, 2));
        counters[step->counter] += taken;
        at = taken ? step->target : step->next;
    }
}

static void open_reader(struct fixture *f, struct ledger_reader *reader)
{
    assert_null(ledger_reader_init(reader, f->folder_fd, LEDGER_NAME));
    assert_null(ledger_reader_refresh(reader));
}

static void assert_same_counts(const struct exact_counts *found, const struct exact_counts *truth)
{
    assert_true(truth->of[EXACT_INSTRUCTIONS] > 0);
    assert_int_equal(found->of[EXACT_INSTRUCTIONS], truth->of[EXACT_INSTRUCTIONS]);
    assert_int_equal(found->of[EXACT_LOAD_BYTES], truth->of[EXACT_LOAD_BYTES]);
    assert_int_equal(found->of[EXACT_STORE_BYTES], truth->of[EXACT_STORE_BYTES]);
}

static void solved_counts_equal_a_walk(void **state)
{
    struct fixture *f = *state;
    struct exact_counts truth[3] = {0};
    add_program(f, MOST_INSTRUCTIONS);
    for (size_t i = 0; i < COUNT_OF(truth); i++) {
        int64_t *counters = add_slot(f);
        add_thread(f, PID + (int32_t)i);
        walk(f, counters, i ? 100000 : 10, &truth[i]);
    }
    CLEANUP(ledger_reader_deinit) struct ledger_reader reader;
    CLEANUP(ledger_counts_deinit) struct ledger_counts counts;
    open_reader(f, &reader);
    assert_null(ledger_counts_init(&counts, &reader));
    assert_int_equal(counts.threads.count, COUNT_OF(truth));
    for (size_t i = 0; i < COUNT_OF(truth); i++)
        assert_same_counts(&counts.threads.items[i], &truth[i]);
    array_for_each (block, &counts.blocks)
        for_each_executed (instruction, &counts, block)
            f->steps[(instruction->address - CODE_START) / LENGTH].executions -=
                instruction->executions;
    for (uint32_t i = 0; i < f->step_count; i++)
        assert_int_equal(f->steps[i].executions, 0);
}

static void threads_that_share_a_slot_are_told_apart(void **state)
{
    struct fixture *f = *state;
    struct exact_counts truth[3] = {0};
    struct exact_counts totals = {0};
    add_program(f, 200);
    int64_t *counters = add_slot(f);
    for (size_t i = 0; i < COUNT_OF(truth); i++) {
        struct ledger_thread *thread = add_thread(f, PID + (int32_t)i);
        walk(f, counters, 1000, &truth[i]);
        for (size_t q = 0; i + 1 < COUNT_OF(truth) && q < EXACT_QUANTITY_COUNT; q++)
            thread->slot_totals.of[q] = totals.of[q] += truth[i].of[q];
        thread->end_ns = i + 1 < COUNT_OF(truth);
    }
    CLEANUP(ledger_reader_deinit) struct ledger_reader reader;
    CLEANUP(ledger_counts_deinit) struct ledger_counts counts;
    open_reader(f, &reader);
    assert_null(ledger_counts_init(&counts, &reader));
    for (size_t i = 0; i < COUNT_OF(truth); i++)
        assert_same_counts(&counts.threads.items[i], &truth[i]);
}

// Both the reader that is refreshed now and the one that is out of date must find the truth.
static void assert_read_as(struct fixture *f, const struct ledger_reader *outdated,
                           const struct exact_counts *truth)
{
    CLEANUP(ledger_reader_deinit) struct ledger_reader fresh;
    open_reader(f, &fresh);
    const struct ledger_reader *readers[] = {&fresh, outdated};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        CLEANUP(ledger_counts_deinit) struct ledger_counts counts;
        CLEANUP(ledger_totals_deinit) struct ledger_totals totals = {0};
        assert_null(ledger_counts_init(&counts, readers[i]));
        assert_same_counts(&counts.threads.items[0], truth);
        uint64_t executions = 0;
        array_for_each (block, &counts.blocks)
            executions += block->executions * block->count;
        assert_int_equal(executions, truth->of[EXACT_INSTRUCTIONS]);
        assert_null(ledger_totals_update(&totals, readers[i]));
        assert_same_counts(&totals.sum, truth);
    }
}

static void counts_are_right_at_each_step_of_a_flush(void **state)
{
    struct fixture *f = *state;
    struct ledger_header *header = f->ledger.header;
    struct exact_counts truth = {0};
    add_program(f, 200);
    int64_t *counters = add_slot(f);
    add_thread(f, PID);
    walk(f, counters, 1000, &truth);
    CLEANUP(ledger_reader_deinit) struct ledger_reader outdated;
    open_reader(f, &outdated);
    assert_null(ledger_reader_refresh(&outdated));

    struct ledger_slot_total *slot = ledger_append(&f->ledger, LEDGER_RECORD_TOTALS, sizeof *slot);
    header->latest_slot_total = ledger_offset_of(&f->ledger, slot);
    slot->flush = 1;
    slot->after = truth;
    struct ledger_instruction_totals *totals =
        ledger_append(&f->ledger, LEDGER_RECORD_TOTALS, sizeof *totals);
    header->latest_instruction_totals = ledger_offset_of(&f->ledger, totals);
    for (uint32_t i = 0; i < f->step_count; i++)
        totals->entries[i] = (struct ledger_instruction_total){
            .after.executions = f->steps[i].executions, .class = f->steps[i].class, .flush = 1};
    ledger_publish(&f->ledger);
    assert_read_as(f, &outdated, &truth);

    header->flush_step++;
    assert_read_as(f, &outdated, &truth);
    memset(counters, 0, f->counter_count * sizeof *counters);
    ledger_empty_code_shelf(&f->ledger);
    assert_read_as(f, &outdated, &truth);
    header->flush_step++;
    assert_read_as(f, &outdated, &truth);

    // A second flush is cut short.
    slot->before = slot->after;
    slot->flush = 2;
    slot->after.of[EXACT_INSTRUCTIONS] += 7;
    totals->entries[0].before = totals->entries[0].after;
    totals->entries[0].flush = 2;
    totals->entries[0].after.executions += 7;
    assert_read_as(f, &outdated, &truth);

    slot->earlier = header->latest_slot_total;
    CLEANUP(ledger_counts_deinit) struct ledger_counts counts;
    struct error *endless_list = ledger_counts_init(&counts, &outdated);
    assert_non_null(endless_list);
    error_destroy(endless_list);
}

static void a_refresh_brings_what_is_new(void **state)
{
    struct fixture *f = *state;
    add_slot(f);
    struct ledger_thread *thread = add_thread(f, PID);
    CLEANUP(ledger_reader_deinit) struct ledger_reader reader;
    open_reader(f, &reader);

    thread->cpu_ns = 123;
    memset(thread->name, 'x', sizeof thread->name);
    // Longer than one read, and than the first extent.
    CLEANUP_FREE char *name = text_format("%0*d", 600000, 0);
    struct ledger_note *note = ledger_add_note(&f->ledger, LEDGER_NOTE_PRIVILEGED, 0, name);
    ledger_append(&f->ledger, LEDGER_RECORD_NOTE, sizeof(struct ledger_note) + 1);
    assert_null(ledger_reader_refresh(&reader));
    assert_int_equal(reader.threads.count, 1);
    assert_int_equal(reader.threads.items[0].record.cpu_ns, 123);
    assert_int_equal(strlen(reader.threads.items[0].record.name), LEDGER_NAME_CAPACITY - 1);
    assert_int_equal(reader.notes.count, 1); // the second is not published
    assert_string_equal(reader.notes.items[0].program, name);

    note->record.type = LEDGER_RECORD_VOID;
    assert_null(ledger_reader_refresh(&reader));
    assert_int_equal(reader.notes.count, 0);
}

static void a_ledger_is_live_while_it_is_mapped(void **state)
{
    struct fixture *f = *state;
    CLEANUP(ledger_reader_deinit) struct ledger_reader reader;
    open_reader(f, &reader);
    assert_true(ledger_reader_is_live(&reader));
    munmap(f->ledger.header, f->ledger.page_size);
    munmap(f->ledger.cursor, f->ledger.page_size);
    assert_false(ledger_reader_is_live(&reader));
}

static void reading_fills_no_holes(void **state)
{
    struct fixture *f = *state;
    struct stat before;
    struct stat after;
    add_program(f, MOST_INSTRUCTIONS);
    add_slot(f);
    add_thread(f, PID);
    fstatat(f->folder_fd, LEDGER_NAME, &before, 0);
    CLEANUP(ledger_reader_deinit) struct ledger_reader reader;
    CLEANUP(ledger_counts_deinit) struct ledger_counts counts;
    open_reader(f, &reader);
    assert_null(ledger_counts_init(&counts, &reader));
    fstat(reader.fd, &after);
    assert_int_equal(counts.blocks.count, 0);
    assert_int_equal(after.st_blocks, before.st_blocks);
}

static bool is_refused(struct error *error)
{
    bool refused = error;
    error_destroy(error);
    return refused;
}

static void links_pipes_and_cut_files_are_refused(void **state)
{
    struct fixture *f = *state;
    struct ledger_reader reader;
    assert_int_equal(symlinkat(LEDGER_NAME, f->folder_fd, "other"), 0);
    assert_true(is_refused(ledger_reader_init(&reader, f->folder_fd, "other")));
    unlinkat(f->folder_fd, "other", 0);
    assert_int_equal(mkfifoat(f->folder_fd, "other", 0600), 0);
    assert_true(is_refused(ledger_reader_init(&reader, f->folder_fd, "other")));
    unlinkat(f->folder_fd, "other", 0);

    add_program(f, 200);
    open_reader(f, &reader);
    assert_int_equal(ftruncate(reader.fd, getpagesize() + 100), 0);
    ledger_reader_deinit(&reader);
    assert_null(ledger_reader_init(&reader, f->folder_fd, LEDGER_NAME));
    assert_true(is_refused(ledger_reader_refresh(&reader)));
    ledger_reader_deinit(&reader);
}

// Returns whether the damage was noticed. What is handed out must be safe either way.
static bool read_damaged(struct fixture *f)
{
    struct ledger_reader reader;
    if (is_refused(ledger_reader_init(&reader, f->folder_fd, LEDGER_NAME)))
        return true;
    struct ledger_counts counts;
    bool noticed = is_refused(ledger_reader_refresh(&reader));
    noticed |= is_refused(ledger_counts_init(&counts, &reader));
    assert_int_equal(counts.threads.count, reader.threads.count);
    array_for_each (block, &counts.blocks) {
        assert_true(block->module < reader.modules.count);
        for_each_executed (instruction, &counts, block)
            assert_true(instruction->class < reader.classes.count);
    }
    array_for_each (thread, &reader.threads)
        assert_true(thread->record.slot < reader.slots.count);
    array_for_each (note, &reader.notes)
        assert_non_null(ledger_note_cause(note->kind));
    ledger_counts_deinit(&counts);
    ledger_reader_deinit(&reader);
    return noticed;
}

static void seeded_damage_does_no_harm(void **state)
{
    struct fixture *f = *state;
    struct exact_counts ignored = {0};
    add_program(f, 40);
    walk(f, add_slot(f), 1000, &ignored);
    ledger_add_note(&f->ledger, LEDGER_NOTE_DEBUGGER, 1, "gdb");
    add_thread(f, PID);
    assert_false(read_damaged(f));

    unsigned rounds = getenv("FATHOM_SOAK") ? 500000 : 5000;
    unsigned noticed = 0;
    for (unsigned round = 0; round < rounds; round++) {
        const struct mapped_extent *extent =
            (round % 2 ? &f->ledger.code : &f->ledger.own)->extents;
        uint8_t *bytes = round % 4 ? (uint8_t *)extent->address : (uint8_t *)f->ledger.header;
        uint32_t size = round % 4 ? (uint32_t)extent->used : sizeof *f->ledger.header;
        uint8_t *place = &bytes[below(f, size - 3)];
        uint8_t saved[4];
        memcpy(saved, place, sizeof saved);
        memset(place, below(f, 2) ? 0xff : (int)below(f, 256), 1 + below(f, sizeof saved));
        noticed += read_damaged(f);
        memcpy(place, saved, sizeof saved);
    }
    assert_in_range(noticed, rounds / 10, rounds - 1);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(solved_counts_equal_a_walk),   TEST(threads_that_share_a_slot_are_told_apart),
        TEST(a_refresh_brings_what_is_new), TEST(a_ledger_is_live_while_it_is_mapped),
        TEST(reading_fills_no_holes),       TEST(links_pipes_and_cut_files_are_refused),
        TEST(seeded_damage_does_no_harm),   TEST(counts_are_right_at_each_step_of_a_flush),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
