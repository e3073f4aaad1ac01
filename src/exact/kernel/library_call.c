#include "exact/kernel/library_call.h"

#include "exact/code/tracking.h"
#include "exact/program_memory.h"
#include "exact/sampler.h"
#include "exact/simulation/progress.h"
#include "ledger/channel.h"
#include "loader/monitor_call.h"
#include "loader/own_memory.h"

static void describe_process(uint64_t place)
{
    struct monitor_process answer = {
        .identity = process.identity,
        .collector_pid = (int32_t)process.handoff.collector_pid,
        .translated = true,
    };
    raw_text_add(&RAW_TEXT(answer.folder), process.handoff.folder);
    program_write(place, &answer, sizeof answer);
}

static void give_counts(struct thread *thread, uint64_t place)
{
    struct count_source *source = &thread->context.counts;
    process_lock();
    tracking_start();
    tracking_restart_totals(thread);
    process_unlock();
    source->reading = false;
    program_write(place, &source, sizeof(struct count_source *));
}

static void give_progress(struct thread *thread, uint64_t place)
{
    const struct burst_progress *progress = &thread->bursts.progress;
    progress_catch_up(thread);
    if (place)
        program_write(place, &progress, sizeof(struct burst_progress *));
}

static void give_window(uint64_t place)
{
    struct burst_window window = {0};
    program_read(&window, place, sizeof window);
    progress_find_window(&window);
    program_write(place, &window, sizeof window);
}

long library_call(struct thread *thread, const struct syscall *call)
{
    uint64_t place = call->arguments[2];
    switch (call->arguments[1]) {
    case MONITOR_REQUEST_PROCESS:
        describe_process(place);
        break;
    case MONITOR_REQUEST_THREAD:
        thread->short_threads.keeps_record = true;
        program_write(place, &thread->number, sizeof thread->number);
        break;
    case MONITOR_REQUEST_COUNTS:
        give_counts(thread, place);
        break;
    case MONITOR_REQUEST_FINISH:
        sampler_finish_all(thread);
        break;
    case MONITOR_REQUEST_MEMORY:
        own_memory_include((const struct own_memory_list *)place);
        break;
    case MONITOR_REQUEST_BURSTS:
        give_progress(thread, place);
        break;
    case MONITOR_REQUEST_WINDOW:
        give_window(place);
        break;
    case MONITOR_REQUEST_CHANNEL:
        program_write(place, &channel_number, sizeof channel_number);
        break;
    default:
        break;
    }
    return thread->group->pid;
}
