#include "adapters/older/sections.h"

#include <errno.h>
#include <libhpm.h>

#include "base/macros.h"
#include "runtime/clock/ticks.h"
#include "runtime/monitor/monitor.h"

enum phase {
    PHASE_BEFORE_INIT,
    PHASE_RUNNING,
    PHASE_TERMINATED,
};

// A forked child finds this zeroed, and so writes reports only if it has sections of its own.
struct own_state {
    uint64_t start_ticks;
    bool is_unreported;
    bool is_routine; // nothing is to be done before a section starts or stops
};

// A thread's counts at hpmInit, or at its first read.
struct baseline {
    bool is_taken;
    int64_t counts[];
};

static struct tool tool = {
    .name = "libhpm",
    .variables = {"LIBHPM_EVENT_SET", "HPM_EVENT_SET", "HPM_EVENT_GROUP", "HPM_OUTPUT_NAME",
                  "HPM_UNIQUE_FILE_NAME"},
};

static struct own_state stand_in;
static struct own_state *own = &stand_in;
static THREAD_LOCAL struct baseline *baseline;

static struct {
    enum phase phase;
    bool has_task;
    int task;
    char program[256]; // as a word
    const void *init_address;
    bool shows_exclusive;
} run;

static bool open_tool(void)
{
    if (!tool_open(&tool))
        return false;
    monitor_lock();
    if (own == &stand_in)
        own = monitor_allocate(sizeof *own) ?: own;
    if (!own->start_ticks && ticks_start())
        own->start_ticks = ticks_now();
    monitor_unlock();
    return true;
}

static void name_program(struct given_text program)
{
    if (!given_length(program))
        program = C_TEXT(program_invocation_short_name);
    tool_word_of_text(&RAW_TEXT(run.program), "program", program);
}

static void take_baseline(void)
{
    if (!baseline) {
        monitor_lock();
        baseline = monitor_allocate(sizeof *baseline + tool.counter_count * sizeof(int64_t));
        monitor_unlock();
    }
    if (baseline) {
        baseline->is_taken = true;
        regions_read(tool.counters, tool.counter_count, baseline->counts);
    }
}

void sections_init(int task, struct given_text program, const struct region_place *place)
{
    if (!open_tool())
        return;
    if (run.phase == PHASE_RUNNING && own->is_unreported) {
        tool_misuse("hpmInit was called again before hpmTerminate", place);
        return;
    }
    name_program(program);
    run.task = task;
    run.has_task = true;
    run.init_address = place->return_address;
    run.phase = PHASE_RUNNING;
    own->is_unreported = own->is_routine = true;
    take_baseline();
}

static void write_reports(void)
{
    own->is_unreported = own->is_routine = false;
    if (!run.program[0])
        name_program(C_TEXT(NULL));
    char task[32], wall[32];
    uint64_t wall_ns = ticks_to_ns(ticks_now() - own->start_ticks);
    tool_report(&tool, (const char *const[]){
                           tool_word_of_number(&RAW_TEXT(task), "task", run.task),
                           tool_word_of_number(&RAW_TEXT(wall), "wall_ns", (int64_t)wall_ns),
                           run.program,
                           run.shows_exclusive ? "exclusive=1" : NULL,
                           NULL,
                       });
}

void sections_terminate(int task, const struct region_place *place)
{
    if (!open_tool())
        return;
    if (run.phase == PHASE_BEFORE_INIT)
        tool_misuse("hpmTerminate was called without hpmInit", place);
    if (run.phase == PHASE_TERMINATED)
        tool_misuse("hpmTerminate was called again", place);
    // Some callers pass a communicator here.
    if (!run.has_task)
        run.task = task;
    run.has_task = true;
    run.phase = PHASE_TERMINATED;
    write_reports();
}

// Sections outside hpmInit and hpmTerminate are measured all the same.
__attribute__((noinline)) static bool prepare(const struct region_place *place)
{
    if (!open_tool())
        return false;
    if (run.phase == PHASE_BEFORE_INIT)
        tool_misuse("libhpm was used before hpmInit", place);
    if (run.phase == PHASE_TERMINATED)
        tool_misuse("libhpm was used after hpmTerminate", place);
    own->is_unreported = own->is_routine = true;
    return true;
}

__attribute__((noinline)) static void misuse_of_id(const char *problem, int id,
                                                   const struct region_place *place)
{
    char word[32];
    struct raw_text text = RAW_TEXT(word);
    const char *digits = tool_word_of_number(&text, "", id) + 1;
    regions_misuse(problem, digits, text.length - 1, place);
}

__attribute__((noinline)) static const struct fathom_region *
create_section(int id, struct given_text label, const struct region_place *place)
{
    if (!label.bytes)
        misuse_of_id("the label is null for section", id, place);
    size_t length = given_length(label);
    if (length)
        return regions_numbered(id, label.bytes, length);
    char word[32];
    struct raw_text text = RAW_TEXT(word);
    tool_word_of_number(&text, "section", id);
    word[sizeof "section" - 1] = ' ';
    return regions_numbered(id, word, text.length);
}

void sections_start(int id, int parent, struct given_text label, const struct region_place *place)
{
    if (!own->is_routine && !prepare(place))
        return;
    const struct fathom_region *section =
        regions_find_numbered(id) ?: create_section(id, label, place);
    if (parent == HPM_ONLY_EXCLUSIVE)
        run.shows_exclusive = true;
    if (parent == HPM_AUTO_PARENT || parent == HPM_ONLY_EXCLUSIVE)
        regions_enter(section, REGION_PARENT_LATEST, NULL, place);
    else if (parent == HPM_NO_PARENT)
        regions_enter(section, REGION_PARENT_NONE, NULL, place);
    else if (!regions_enter(section, REGION_PARENT_GIVEN, regions_find_numbered(parent), place))
        misuse_of_id("a section was started with a parent that is not open:", parent, place);
}

void sections_stop(int id, const struct region_place *place)
{
    if (!own->is_routine && !prepare(place))
        return;
    const struct fathom_region *section = regions_find_numbered(id);
    if (!section || !regions_leave(section, place))
        misuse_of_id("a section was stopped that this thread had not started:", id, place);
}

size_t sections_read(size_t most, double *seconds, long long *values,
                     const struct region_place *place)
{
    if (!own->is_routine && !prepare(place))
        return 0;
    if (!baseline || !baseline->is_taken)
        take_baseline();
    int64_t counts[TOOL_MOST_COUNTERS];
    regions_read(tool.counters, tool.counter_count, counts);
    for (size_t i = 0; i < tool.counter_count; i++) {
        bool counted =
            baseline && counts[i] != REGIONS_NO_COUNT && baseline->counts[i] != REGIONS_NO_COUNT;
        counts[i] = counted ? counts[i] - baseline->counts[i] : REGIONS_NO_COUNT;
    }
    if (seconds)
        *seconds = 1e-9 * (double)ticks_to_ns(ticks_now() - own->start_ticks);
    size_t count = values ? MIN_OF(most, tool.event_count) : 0;
    tool_combine(&tool, counts, values, count);
    return count;
}

__attribute__((constructor)) static void bind_calls(void)
{
    regions_bind_calls("hpm");
    regions_bind_calls("f_hpm");
}

// The program's own destructors have run by now.
__attribute__((destructor)) static void report_the_rest(void)
{
    if (!own->is_unreported)
        return;
    if (run.phase == PHASE_RUNNING)
        tool_misuse("hpmInit was not followed by hpmTerminate",
                    &(struct region_place){.return_address = run.init_address});
    write_reports();
}
