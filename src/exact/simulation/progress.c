#include "exact/simulation/progress.h"

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/flush.h"
#include "exact/simulation/bursts.h"
#include "exact/simulation/setup.h"

// A thread needs a moment to end its burst, and the others may wait for it meanwhile.
static const uint64_t AFTERMATH_NS = 1000000;
// No burst explains much of a call that is longer.
static const uint64_t LONGEST_PAST_NS = 1000000000;

void progress_begin_thread(struct thread *thread)
{
    thread->bursts.progress = (struct burst_progress){.is_full = simulation.mode == SIMULATION_FULL,
                                                      .totals = thread->record->simulated};
}

static uint64_t square_of(uint64_t count, uint64_t executions)
{
    return executions ? count * OBSERVED_SQUARE_UNIT / executions * count : 0;
}

void progress_note(struct thread *thread)
{
    struct burst_progress *progress = &thread->bursts.progress;
    struct observed_thread *totals = &thread->record->simulated, piece = {0};
    observed_thread_add_gain(&piece, totals, &progress->totals);
    totals->l1_squares += square_of(piece.l1_misses, piece.detailed);
    totals->tlb_squares += square_of(piece.tlb_misses, piece.detailed);
    totals->misprediction_squares += square_of(piece.mispredictions, piece.predictions);
    totals->filtered_l2_squares += square_of(piece.filtered_l2_misses, piece.filtered);
    totals->filtered_last_squares += square_of(piece.filtered_last_misses, piece.filtered);
    progress->totals = *totals;
    progress->is_tracing = thread->bursts.variant == VARIANT_TRACED;
}

void progress_catch_up(struct thread *thread)
{
    if (thread->bursts.variant != VARIANT_TRACED || !thread->record)
        return;
    bool was_inside = flush_hold_off(thread);
    bursts_replay_full_trace(thread);
    flush_allow(thread, was_inside);
    if (simulation.mode == SIMULATION_SAMPLED)
        thread_read_cpu_time(thread);
    progress_note(thread);
}

void progress_find_window(struct burst_window *window)
{
    if (simulation.mode != SIMULATION_SAMPLED)
        return;
    uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
    uint64_t from_ns = now_ns - MIN_OF(window->past, LONGEST_PAST_NS);
    for (uint64_t at_ns = from_ns - AFTERMATH_NS;;) {
        struct burst burst = schedule_next_burst(&simulation, at_ns);
        uint64_t start_ns = MAX_OF(burst.start_ns, from_ns), end_ns = burst.end_ns + AFTERMATH_NS;
        if (start_ns < MIN_OF(end_ns, now_ns))
            window->in_bursts += MIN_OF(end_ns, now_ns) - start_ns;
        if (end_ns > now_ns) {
            window->starts_in = (int64_t)(burst.start_ns - now_ns);
            window->ends_in = (int64_t)(end_ns - now_ns);
            return;
        }
        from_ns = MAX_OF(from_ns, end_ns);
        at_ns = MAX_OF(burst.end_ns, at_ns + 1);
    }
}
