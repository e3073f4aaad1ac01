#include "adapters/older/counting.h"

#pragma GCC visibility push(default)
#include <pshwpc.h>
#pragma GCC visibility pop

#include <linux/limits.h>
#include <stdlib.h>
#include <strings.h>

#include "base/raw_syscall.h"
#include "base/report_request.h"
#include "runtime/monitor/monitor.h"

#define LABEL "ps_hwpc"

enum state {
    STATE_NONE, // also what the child of a fork finds
    STATE_SUSPENDED,
    STATE_COUNTING,
    STATE_STOPPED,
};

struct counting_thread {
    enum state state;
    bool is_unreported;
    bool needs_no_stop;
    int number;
    int tid;
    const void *start_address;
    struct counting_thread *next;
};

// Zeroed in the child of a fork.
struct thread_list {
    int count;
    struct counting_thread *first;
};

static struct tool tool = {
    .name = "perfsuite",
    .variables = {"PS_HWPC_CONFIG", "PS_HWPC_DOMAIN", "PS_HWPC_ANNOTATION", "PS_HWPC_FORMAT",
                  "PS_HWPC_FILE"},
};

static bool is_initialized;
static const struct fathom_region *region;
static struct thread_list *threads;
static struct counting_thread stand_in;
static THREAD_LOCAL struct counting_thread *self = &stand_in;

static bool is_turned_off(void)
{
    const char *value = getenv("PS_HWPC");
    return value && (strcasecmp(value, "off") == 0 || strcasecmp(value, "no") == 0);
}

static void add_thread(void)
{
    threads = threads ?: monitor_allocate(sizeof *threads);
    struct counting_thread *thread = threads ? monitor_allocate(sizeof *thread) : NULL;
    if (!thread)
        return;
    thread->state = STATE_SUSPENDED;
    thread->number = threads->count++;
    thread->tid = (int)raw_syscall(SYS_gettid);
    thread->next = threads->first;
    __atomic_store_n(&threads->first, thread, __ATOMIC_RELEASE);
    self = thread;
}

// False if the thread is not measured.
__attribute__((noinline)) static bool prepare(const struct region_place *place)
{
    if (self->state != STATE_NONE)
        return true;
    if ((!tool.is_open && is_turned_off()) || !tool_open(&tool))
        return false;
    region = regions_numbered(REQUEST_PERFSUITE_REGION, LABEL, sizeof LABEL - 1);
    monitor_lock();
    add_thread();
    monitor_unlock();
    if (!is_initialized)
        tool_misuse("PerfSuite was used before ps_hwpc_init", place);
    return self->state != STATE_NONE;
}

const struct tool *counting_tool(const struct region_place *place)
{
    prepare(place);
    return &tool;
}

int counting_init(const struct region_place *place)
{
    is_initialized = true;
    return prepare(place) && tool.is_misconfigured ? PS_ERROR_CONFIG : PS_SUCCESS;
}

__attribute__((noinline)) static int refuse(const char *problem, const struct region_place *place)
{
    tool_misuse(problem, place);
    return PS_ERROR_STATE;
}

int counting_start(const struct region_place *place)
{
    if (self->state != STATE_SUSPENDED) {
        if (!prepare(place))
            return PS_SUCCESS;
        if (self->state == STATE_COUNTING)
            return refuse("ps_hwpc_start was called while counting", place);
        // Not at the stop, so that a profile of the run keeps the counts.
        if (self->state == STATE_STOPPED)
            regions_reset(region);
    }
    self->state = STATE_COUNTING;
    self->is_unreported = true;
    self->start_address = place->return_address;
    regions_enter(region, REGION_PARENT_LATEST, NULL, place);
    return PS_SUCCESS;
}

int counting_suspend(const struct region_place *place)
{
    if (self->state != STATE_COUNTING)
        return prepare(place) ? refuse("ps_hwpc_suspend was called while not counting", place)
                              : PS_SUCCESS;
    regions_leave(region, place);
    self->state = STATE_SUSPENDED;
    return PS_SUCCESS;
}

int counting_reset(const struct region_place *place)
{
    if (prepare(place)) {
        regions_reset(region);
        self->is_unreported = self->state == STATE_COUNTING;
    }
    return PS_SUCCESS;
}

__attribute__((noinline)) static int read_sums(long long *values, const void *return_address)
{
    if (!values)
        return PS_ERROR_ARGUMENT;
    if (prepare(&(struct region_place){.return_address = return_address})) {
        int64_t counts[TOOL_MOST_COUNTERS];
        regions_read_inside(region, tool.counters, tool.counter_count, counts);
        tool_combine(&tool, counts, values, tool.event_count);
    }
    return PS_SUCCESS;
}

// It is here, and not among the other entry points, for the sake of a few instructions.
int ps_hwpc_read(long long *values)
{
    if (self->state == STATE_NONE || !tool.is_direct || !values)
        return read_sums(values, __builtin_return_address(0));
    regions_read_inside(region, tool.counters, tool.counter_count, (int64_t *)values);
    return PS_SUCCESS;
}

static int write_report(struct counting_thread *thread, struct given_text prefix)
{
    char name[PATH_MAX], number[32], tid[32];
    const char *const words[] = {
        tool_word_of_text(&RAW_TEXT(name), "prefix", prefix),
        tool_word_of_number(&RAW_TEXT(number), "thread", thread->number),
        tool_word_of_number(&RAW_TEXT(tid), "tid", thread->tid),
        NULL,
    };
    thread->is_unreported = false;
    return tool_report(&tool, words) ? PS_SUCCESS : PS_ERROR_OUTPUT;
}

// The time that writing takes is kept out of the counts.
int counting_write(struct given_text prefix, const struct region_place *place)
{
    if (!prepare(place))
        return PS_SUCCESS;
    bool is_counting = self->state == STATE_COUNTING;
    if (is_counting)
        regions_leave(region, place);
    int result = write_report(self, prefix);
    self->is_unreported = is_counting;
    if (is_counting)
        regions_enter(region, REGION_PARENT_LATEST, NULL, place);
    return result;
}

int counting_stop(struct given_text prefix, const struct region_place *place)
{
    if (self->state == STATE_COUNTING)
        regions_leave(region, place);
    if (!prepare(place))
        return PS_SUCCESS;
    if (!self->start_address)
        tool_misuse("ps_hwpc_stop was called without ps_hwpc_start", place);
    self->state = STATE_STOPPED;
    return write_report(self, prefix);
}

int counting_run_to_exit(const struct region_place *place)
{
    int result = counting_init(place);
    if (self->state != STATE_NONE)
        self->needs_no_stop = true;
    return counting_start(place) ?: result;
}

// There is nothing to free, and what was not stopped is written at the exit.
int counting_shutdown(void)
{
    return PS_SUCCESS;
}

__attribute__((constructor)) static void bind_calls(void)
{
    regions_bind_calls("ps_");
    regions_bind_calls("psf_");
}

// The program's own destructors have run by now.
__attribute__((destructor)) static void report_the_rest(void)
{
    if (self->state == STATE_COUNTING)
        counting_suspend(&(struct region_place){0});
    struct counting_thread *thread = threads ? threads->first : NULL;
    for (; thread; thread = thread->next) {
        if (!thread->is_unreported)
            continue;
        if (!thread->needs_no_stop)
            tool_misuse("ps_hwpc_start was not followed by ps_hwpc_stop",
                        &(struct region_place){.return_address = thread->start_address});
        write_report(thread, C_TEXT(NULL));
    }
}
