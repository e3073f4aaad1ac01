// At each look, /proc's `schedstat` gives the thread's time on a CPU and its time waiting for one;
// the rest of its life it was blocked. If it is blocked now, `syscall` gives its stack pointer and
// PC, and its stack is unwound through `mem`. That stack is kept only if the thread has had no turn
// on a CPU meanwhile, and serves again until it has one. A thread that uses the CPU but whose own
// samples have stopped is sampled through perf_event_open from then on.
#include "collect/sampling/probe.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "collect/sampling/image.h"
#include "collect/sampling/perf_stream.h"
#include "collect/sampling/proc.h"
#include "collect/sampling/script_stack.h"

enum {
    CHUNK_SIZE = 4096,
    // One look at a thread that has run since the last says little about a longer time.
    LONGEST_GUESS_NS = 250000000,
    OVERDUE_NS = 50000000,
    FEW_THREADS = 16, // cost too little to be worth leaving out
};

struct event_stream {
    struct perf_stream stream;
    struct sampled_image *image;
    size_t quantity;
    double weight;
};

struct probe {
    struct sampled_image *image;
    struct timeline *timeline;
    uint32_t thread;
    pid_t pid;
    int schedule_fd;
    int syscall_fd;
    bool keeps_files;         // or else it opens them for each look
    struct schedule at_start; // of the thread's record
    uint64_t polled_ns;
    uint64_t accounted_ns;   // its part of the process's; see polling.h
    uint64_t blocked_slices; // the thread's turns on a CPU when it was last seen blocked, or 0
    uint32_t blocked_context;
    uint64_t python_state;
    bool needs_clock;
    struct {
        uint64_t recorded_ns; // the CPU time that its last tick left in its record
        uint64_t user_ns;     // when the next was first seen to be overdue; else 0
        bool lasts;
    } silence;
    struct perf_stream clock;
    uint64_t clock_ns;
    ARRAY(struct event_stream) events;
};

// The stack of a blocked thread, read where it is.
struct live_stack {
    int fd;
    uint64_t address;
    ssize_t size;
    char bytes[CHUNK_SIZE];
};

static const struct ledger_thread *record_of(const struct probe *probe)
{
    return &probe->image->live->reader->threads.items[probe->thread].record;
}

// A refusal that comes from the thread having ended needs no remark.
static bool still_exists(const struct probe *probe)
{
    CLEANUP_CLOSE int fd = proc_open(probe->pid, probe->timeline->tid, "comm");
    return fd >= 0 && proc_start_ns(probe->pid);
}

static void open_events(struct probe *probe)
{
    const struct sampler *sampler = probe->image->sampler;
    for (size_t quantity = 0; quantity < SAMPLED_QUANTITY_COUNT; quantity++) {
        array_for_each (term, &sampler->terms[quantity]) {
            struct event_stream event = {{0}, probe->image, quantity, term->weight};
            struct refusal refusal;
            if (perf_stream_open_event(&event.stream, probe->timeline->tid,
                                       sampler->options.period_ns, term, &refusal))
                *array_push(&probe->events) = event;
            else if (still_exists(probe))
                image_remark(probe->image,
                             text_format("some %s were not sampled by function: %s",
                                         sampled_quantities[quantity], refusal.reason),
                             refusal.remedy);
        }
    }
}

static void open_clock(struct probe *probe, const char *cause)
{
    struct timeline *timeline = probe->timeline;
    struct schedule now = probe->at_start;
    struct refusal refusal;
    probe->needs_clock = true;
    if (!perf_stream_open_clock(&probe->clock, timeline->tid,
                                probe->image->sampler->options.period_ns, &refusal)) {
        if (cause == ledger_note_cause(LEDGER_NOTE_PRIVILEGED))
            refusal = (struct refusal){"the kernel lets no ordinary user look into it", NULL};
        if (still_exists(probe))
            image_remark(
                probe->image,
                text_format("its CPU time was not sampled: %s, and %s", cause, refusal.reason),
                refusal.remedy);
        return;
    }
    proc_read_schedule(probe->schedule_fd, &now);
    probe->clock_ns = excess_ns(now.cpu_ns, probe->at_start.cpu_ns);
    timeline->known.cpu_ns = MAX_OF(timeline->known.cpu_ns, probe->clock_ns);
    timeline_skip(timeline, false);
}

// The kernel's figures run from before an exec, and so may be more than the record's time can hold.
static void find_start(struct probe *probe)
{
    struct schedule now;
    if (!proc_read_schedule(probe->schedule_fd, &now))
        return;
    uint64_t wall_ns = excess_ns(clock_monotonic_ns(), probe->timeline->start_ns);
    uint64_t earlier_ns = excess_ns(now.cpu_ns + now.preempted_ns, wall_ns);
    probe->at_start.cpu_ns = excess_ns(now.cpu_ns, wall_ns);
    probe->at_start.preempted_ns = earlier_ns - probe->at_start.cpu_ns;
}

static void remark_on_totals(struct probe *probe, const char *cause, const char *remedy)
{
    image_remark(probe->image,
                 text_format("some time off the CPU is known only as a thread's total: %s", cause),
                 remedy);
}

static void open_files(struct probe *probe)
{
    struct live_image *live = probe->image->live;
    pid_t tid = probe->timeline->tid;
    probe->schedule_fd = proc_open(probe->pid, tid, "schedstat");
    if (probe->schedule_fd < 0 && errno == EMFILE)
        remark_on_totals(probe, "fathom has too few descriptors", "raise `ulimit -Hn`");
    probe->syscall_fd = proc_open(probe->pid, tid, "syscall");
    if (live->memory_fd < 0)
        live->memory_fd = proc_open(proc_live_thread(probe->pid), 0, "mem");
    if (live->memory_fd < 0 && (errno == EACCES || errno == EPERM) && still_exists(probe))
        remark_on_totals(probe, "the kernel does not let fathom read its stacks", NULL);
}

static void close_files(struct probe *probe)
{
    cleanup_close(&probe->schedule_fd);
    cleanup_close(&probe->syscall_fd);
    probe->schedule_fd = probe->syscall_fd = -1;
}

struct probe *probe_create(struct sampled_image *image, uint32_t thread)
{
    struct probe *probe = memory_zeroed(1, sizeof *probe);
    probe->image = image;
    probe->thread = thread;
    probe->timeline = image_timeline(image, thread);
    probe->pid = record_of(probe)->pid;
    probe->polled_ns = probe->timeline->start_ns;
    open_files(probe);
    // Half of the descriptors are left for ledgers and the files that name code.
    probe->keeps_files = probe->schedule_fd >= 0 && probe->schedule_fd < getdtablesize() / 2;
    find_start(probe);
    open_events(probe);
    image->sampler->probe_count++;
    return probe;
}

static void set_dormant(struct probe *probe, bool is_dormant)
{
    struct live_image *live = probe->image->live;
    bool *flag = &live->threads.items[probe->thread].is_dormant;
    live->polling.dormant_count += (uint64_t)(is_dormant - *flag);
    probe->image->sampler->probe_count -= (size_t)(is_dormant - *flag);
    *flag = is_dormant;
}

void probe_destroy(struct probe *probe)
{
    if (!probe)
        return;
    set_dormant(probe, false);
    probe->image->sampler->probe_count--;
    close_files(probe);
    perf_stream_close(&probe->clock);
    array_for_each (event, &probe->events)
        perf_stream_close(&event->stream);
    array_deinit(&probe->events);
    free(probe);
}

static bool read_live_stack(void *context, uint64_t address, uint64_t *word)
{
    struct live_stack *stack = context;
    uint64_t chunk = ALIGN_DOWN(address, CHUNK_SIZE);
    if (chunk != stack->address) {
        stack->address = chunk;
        stack->size = pread(stack->fd, stack->bytes, CHUNK_SIZE, (off_t)chunk);
    }
    if ((ssize_t)(address - chunk + sizeof *word) > stack->size)
        return false;
    memcpy(word, stack->bytes + (address - chunk), sizeof *word);
    return true;
}

// Finds where the thread is blocked. False if it is not, or ran while its stack was read.
static bool find_blocked_context(struct probe *probe, const struct schedule *before, uint64_t now)
{
    struct live_stack stack = {.fd = probe->image->live->memory_fd};
    struct frame frame;
    struct schedule after;
    if (stack.fd < 0 || !proc_read_blocked_frame(probe->syscall_fd, &frame))
        return false;
    image_unwind(probe->image, now, frame,
                 (struct stack_memory){.read = read_live_stack, .context = &stack});
    const struct python_stack *python = script_stack_read(
        probe->image, probe->image->live->reader->threads.items[probe->thread].inner_tid,
        &probe->python_state);
    if (!proc_read_schedule(probe->schedule_fd, &after) || after.slices != before->slices)
        return false;
    script_stack_merge(probe->image, python, now);
    probe->blocked_context = image_context(probe->image);
    return true;
}

// A tick waits for the end of a system call, so only user time shows that ticks have stopped.
static void listen_for_ticks(struct probe *probe, uint64_t cpu_ns)
{
    uint64_t overdue_ns = OVERDUE_NS + 2 * probe->image->sampler->options.period_ns;
    uint64_t recorded_ns = record_of(probe)->cpu_ns;
    if (probe->needs_clock || cpu_ns < recorded_ns + overdue_ns)
        return;
    uint64_t user_ns = proc_user_time_ns(probe->pid, probe->timeline->tid) + 1;
    if (!probe->silence.user_ns || probe->silence.recorded_ns != recorded_ns) {
        probe->silence.recorded_ns = recorded_ns;
        probe->silence.user_ns = user_ns;
    }
    probe->silence.lasts = user_ns > probe->silence.user_ns + overdue_ns;
}

// A dormant thread was in its wait for as long as the process's clock has shown no sign of it.
static void catch_up(struct probe *probe)
{
    const struct live_image *live = probe->image->live;
    struct timeline *timeline = probe->timeline;
    uint64_t quiet_ns = excess_ns(live->polling.quiet_until_ns, probe->polled_ns);
    if (!live->threads.items[probe->thread].is_dormant || !quiet_ns)
        return;
    probe->polled_ns += quiet_ns;
    timeline->known.blocked_ns += quiet_ns;
    timeline_add_blocked(timeline, probe->blocked_context, quiet_ns);
}

// A wait that has ended since the last look took part of the time between, as may one that began.
static void poll_thread(struct probe *probe)
{
    struct timeline *timeline = probe->timeline;
    struct schedule schedule;
    if (!proc_read_schedule(probe->schedule_fd, &schedule))
        return;
    struct live_image *live = probe->image->live;
    polling_account(&live->polling, probe->accounted_ns, schedule.cpu_ns);
    probe->accounted_ns = schedule.cpu_ns;
    set_dormant(probe, schedule.slices == probe->blocked_slices &&
                           live->threads.count > FEW_THREADS &&
                           !ledger_reader_slot_changed(live->reader, record_of(probe)->slot,
                                                       live->refreshes));
    uint64_t now = clock_monotonic_ns();
    uint64_t interval_ns = excess_ns(now, probe->polled_ns);
    uint64_t cpu_ns = excess_ns(schedule.cpu_ns, probe->at_start.cpu_ns);
    listen_for_ticks(probe, cpu_ns);
    probe->polled_ns = now;
    timeline->known.preempted_ns = excess_ns(schedule.preempted_ns, probe->at_start.preempted_ns);
    timeline->known.blocked_ns =
        excess_ns(now, timeline->start_ns + cpu_ns + timeline->known.preempted_ns);
    if (schedule.slices != probe->blocked_slices) {
        interval_ns = MIN_OF(interval_ns, LONGEST_GUESS_NS);
        uint32_t earlier = probe->blocked_slices ? probe->blocked_context : CONTEXT_NONE;
        probe->blocked_slices = find_blocked_context(probe, &schedule, now) ? schedule.slices : 0;
        if (earlier != CONTEXT_NONE)
            timeline_extend_blocked(timeline, earlier,
                                    interval_ns / (probe->blocked_slices ? 2 : 1));
    }
    if (probe->blocked_slices)
        timeline_add_blocked(timeline, probe->blocked_context, interval_ns);
}

static void end_last_wait(struct probe *probe)
{
    const struct ledger_thread *record = record_of(probe);
    struct timeline *timeline = probe->timeline;
    uint64_t end_ns = record->end_ns ? record->end_ns : probe->image->live->reader->header.end_ns;
    timeline->known.blocked_ns =
        excess_ns(end_ns, timeline->start_ns + record->cpu_ns + timeline->known.preempted_ns);
    timeline_extend_blocked(timeline, probe->blocked_context,
                            MIN_OF(excess_ns(end_ns, probe->polled_ns), LONGEST_GUESS_NS));
}

static void take_clock_sample(void *context, const struct perf_sample *sample)
{
    struct probe *probe = context;
    probe->clock_ns += (uint64_t)sample->events;
    probe->timeline->known.cpu_ns = MAX_OF(probe->timeline->known.cpu_ns, probe->clock_ns);
    if (sample->stack.after_gap) {
        timeline_skip(probe->timeline, false);
        return;
    }
    image_unwind_sample(probe->image, &sample->stack, sample->known_registers);
    timeline_add_running(probe->timeline, image_context(probe->image));
}

static void take_event_sample(void *context, const struct perf_sample *sample)
{
    const struct event_stream *event = context;
    struct sampled_image *image = event->image;
    if (sample->stack.after_gap)
        return;
    bool added;
    uint32_t pc = image_pc(image, sample->stack.sample.pc, sample->stack.sample.time_ns);
    uint64_t *index = map_insert(&image->count_indexes, pc, &added);
    if (added) {
        *index = image->counts.count;
        array_push(&image->counts)->pc = pc;
    }
    image->counts.items[*index].of[event->quantity] += event->weight * sample->events;
}

static void drain(struct probe *probe, struct perf_stream *stream, perf_visitor *visit,
                  void *context)
{
    perf_stream_drain(stream, visit, context);
    probe->image->lost_samples += stream->lost;
    stream->lost = 0;
}

// NULL if the thread samples itself.
static const char *why_unsampled(const struct probe *probe)
{
    const struct sampled_image *image = probe->image;
    const char *cause = proxies_cause(&image->sampler->proxies, probe->pid);
    if (cause || image->live->unsampled_cause)
        return cause ? cause : image->live->unsampled_cause;
    const struct ledger_reader *reader = image->live->reader;
    if (probe->accounted_ns > OVERDUE_NS / 10 &&
        !reader->slots.items[record_of(probe)->slot].samples_size && reader->activity_records.count)
        return ledger_note_cause(LEDGER_NOTE_MEMORY_NEEDED);
    return probe->silence.lasts ? "the sampling signal does not reach a thread" : NULL;
}

void probe_update(struct probe *probe, bool thread_runs)
{
    struct sampled_image *image = probe->image;
    const struct live_image *live = image->live;
    catch_up(probe);
    // In a round that has found all dormant threads quiet, there is no more to learn.
    if (thread_runs && live->threads.items[probe->thread].is_dormant && live->polling.is_quiet)
        return;
    bool opens_clock = thread_runs && !probe->needs_clock && why_unsampled(probe);
    bool polls = thread_runs && image->sampler->polling;
    if ((opens_clock || polls) && probe->schedule_fd < 0)
        open_files(probe);
    if (opens_clock)
        open_clock(probe, why_unsampled(probe));
    if (polls)
        poll_thread(probe);
    if (!probe->keeps_files)
        close_files(probe);
    // The record no longer says when a short thread ended.
    if (!thread_runs && probe->blocked_slices && !record_of(probe)->is_vacant &&
        record_of(probe)->start_ns == probe->timeline->start_ns)
        end_last_wait(probe);
    drain(probe, &probe->clock, take_clock_sample, probe);
    array_for_each (event, &probe->events)
        drain(probe, &event->stream, take_event_sample, event);
}
