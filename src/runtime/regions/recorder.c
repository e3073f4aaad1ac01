#include "runtime/regions/recorder.h"

#include <limits.h>
#include <pthread.h>

#include "runtime/monitor/monitor.h"
#include "runtime/regions/bursts.h"
#include "runtime/regions/calibration.h"
#include "runtime/regions/records.h"
#include "runtime/regions/setup.h"
#include "runtime/regions/teams.h"
#include "runtime/trace/trace.h"

static struct recorder none;
THREAD_LOCAL struct recorder *first_recorder = &none;

static THREAD_LOCAL bool unmeasured;
static THREAD_LOCAL unsigned exit_rounds;
static pthread_key_t exit_key;
static bool has_exit_key;
static bool is_in_use;
static struct recorder **spares; // of threads that have ended; points to NULL in a forked child

static struct recorder *allocate(const struct region_setup *setup)
{
    if (!spares && !(spares = monitor_allocate(sizeof(void *))))
        return NULL;
    struct recorder *recorder = *spares;
    if (recorder && recorder->setup == setup) {
        *spares = recorder->next;
        table_clear(&recorder->by_label);
        for (size_t i = 0; i < recorder->handle_capacity; i++)
            recorder->by_handle[i] = NULL;
        recorder->call_count = 0;
        recorder->reads = READS_NONE;
        recorder->stint = (struct stint){.totals = recorder->stint.totals};
        for (size_t i = 0; i < totals_width(setup); i++)
            recorder->of_workers[i] = 0;
        recorder->next = NULL;
        return recorder;
    }
    size_t events_size = setup->event_count * sizeof(struct thread_event);
    size_t most_words = region_label_words(0) + REGION_EXACT_WORDS +
                        (size_t)setup->event_count * REGION_WORDS_PER_EVENT;
    recorder = monitor_allocate(sizeof *recorder + events_size + sizeof(struct ledger_region) +
                                (most_words + 2 * totals_width(setup)) * sizeof(uint64_t));
    if (recorder) {
        recorder->setup = setup;
        recorder->events = (void *)(recorder + 1);
        recorder->scratch = (void *)(recorder->events + setup->event_count);
        recorder->of_workers = recorder->scratch->words + most_words;
        recorder->stint.totals = recorder->of_workers + totals_width(setup);
    }
    return recorder;
}

static void open_events(struct recorder *recorder)
{
    struct ledger_region_thread *thread = recorder->thread;
    for (size_t i = 0; i < thread->event_count; i++) {
        recorder->events[i] = (struct thread_event){
            .attr = &setup_events(recorder->setup)[i],
            .switches = recorder->cpu.page,
            .words = (struct region_event_words *)thread->words + i,
            .error = thread->words + (size_t)thread->event_count * REGION_WORDS_PER_EVENT + i,
        };
        thread_event_open(&recorder->events[i]);
    }
}

static struct recorder *create(const struct monitor_facts *monitor,
                               const struct recorder *interrupted)
{
    const struct region_setup *setup = setup_load(monitor->folder);
    struct recorder *recorder = allocate(setup);
    if (!recorder)
        return NULL;
    monitor_meet_thread();
    recorder->exact = interrupted ? interrupted->exact : count_source_open();
    region_bursts_open(recorder);
    if (!records_add_thread(recorder))
        return NULL;
    recorder->free_state =
        recorder->width || ticks_are_nanoseconds || trace_is_on ? RECORDER_FULL : RECORDER_PLAIN;
    recorder->has_parents_calls = !interrupted && first_recorder != &none;
    cpu_clock_init(&recorder->cpu, recorder->thread);
    open_events(recorder);
    recorder->started = recorder->thread->last_seen;
    if (setup->precise_cpu)
        cpu_clock_make_precise(&recorder->cpu);
    return recorder;
}

// One that is not taken, or NULL; `*last` is then the last of the thread's, if it has any.
static struct recorder *find_free(struct recorder **last)
{
    *last = NULL;
    for (struct recorder *recorder = first_recorder; recorder && recorder->thread;
         recorder = recorder->next) {
        if (recorder->state != RECORDER_TAKEN)
            return recorder;
        *last = recorder;
    }
    return NULL;
}

// Signals are blocked, but a handler may have got here first.
static struct recorder *add_to_thread(const struct monitor_facts *monitor)
{
    struct recorder *last, *recorder = find_free(&last);
    if (recorder || !(recorder = create(monitor, last)))
        return recorder;
    *(last ? &last->next : &first_recorder) = recorder;
    if (!last && has_exit_key)
        pthread_setspecific(exit_key, recorder);
    calibration_run(recorder);
    is_in_use = true;
    return recorder;
}

bool regions_are_in_use(void)
{
    return is_in_use;
}

struct recorder *recorder_take_another(void)
{
    struct recorder *last, *recorder = find_free(&last);
    if (!recorder && !unmeasured && ticks_start()) {
        monitor_lock();
        recorder = add_to_thread(monitor_attach());
        monitor_unlock();
    }
    if (recorder)
        recorder_mark_taken(recorder);
    else
        unmeasured = true;
    return recorder;
}

void recorder_make_precise(struct recorder *recorder)
{
    if (cpu_clock_is_precise(&recorder->cpu))
        return;
    cpu_clock_make_precise(&recorder->cpu);
    monitor_lock();
    calibration_run(recorder);
    monitor_unlock();
}

// For the regions that are left open.
static void take_last_readings(void)
{
    struct recorder *recorder = first_recorder;
    if (recorder->state == RECORDER_TAKEN || !recorder->thread->latest->region)
        return;
    recorder_mark_taken(recorder);
    recorder_read_events(recorder);
    cpu_clock_catch_up(&recorder->cpu, recorder->thread);
    recorder_release(recorder);
}

static void end_thread(void *value)
{
    // The program's own destructors may yet have regions.
    if (++exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(exit_key, value);
        return;
    }
    take_last_readings();
    monitor_lock();
    for (struct recorder *recorder = first_recorder, *next; recorder && recorder->thread;
         recorder = next) {
        next = recorder->next;
        for (size_t i = 0; i < recorder->thread->event_count; i++)
            thread_event_close(&recorder->events[i]);
        cpu_clock_deinit(&recorder->cpu);
        recorder->next = *spares;
        *spares = recorder;
    }
    first_recorder = &none;
    monitor_unlock();
}

__attribute__((constructor(101))) static void start(void)
{
    has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
    regions_bind_calls("fathom_");
}

__attribute__((destructor(101))) static void finish(void)
{
    take_last_readings();
}
