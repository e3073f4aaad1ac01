#include "collect/unaccounted.h"

#include <inttypes.h>

#include "base/cleanup.h"

// Less than this is no more than starting and ending a few processes takes.
enum {
    LEAST_NOTED_NS = 50000000,
    LEAST_NOTED_PERCENT = 1,
};

static uint64_t cpu_ns_of(const struct rusage *usage)
{
    uint64_t seconds = (uint64_t)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec);
    uint64_t microseconds = (uint64_t)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec);
    return seconds * 1000000000 + microseconds * 1000;
}

static uint64_t count_launchers(const image_list *images)
{
    uint64_t count = 0;
    array_for_each (image, images) {
        array_for_each (note, &image->notes)
            count += note->kind == LEDGER_NOTE_LAUNCHER;
    }
    return count;
}

static void note_unseen_processes(const struct process_rows *rows, const process_list *processes,
                                  const image_list *images)
{
    const struct job *job = rows->job;
    uint64_t started = job_has_program(job);
    // A rank that has a collector to itself is also the job's program.
    array_for_each (local_rank, &job->local_ranks)
        started += !job_has_program(job) || local_rank->pid != job->pid;
    array_for_each (image, images)
        started += image->facts.children_started;
    uint64_t seen = processes->count + count_launchers(images);
    if (started <= seen)
        return;
    CLEANUP_FREE char *message =
        text_format("%" PRIu64 " of the job's processes left no record: killed at birth, or out of "
                    "reach of fathom's files",
                    started - seen);
    profile_add_note(rows->writer, 0, PROFILE_NOTE_WARNING, message, NULL);
}

// What the kernel gave the processes that waited for the job's programs.
static uint64_t charged_ns(const struct job *job)
{
    bool has_own = job->role == JOB_ALONE && job->outcome.has_usage;
    uint64_t ns = has_own ? cpu_ns_of(&job->outcome.usage) : 0;
    array_for_each (local_rank, &job->local_ranks) {
        if (!local_rank->is_in_totals && local_rank->outcome.has_usage)
            ns += cpu_ns_of(&local_rank->outcome.usage);
    }
    return ns;
}

// The job's total lacks the processes that nobody waited for, and a process's own total lacks its
// children. So each of the two comparisons finds time that the other misses.
static void note_unseen_time(const struct process_rows *rows, const process_list *processes,
                             const image_list *images)
{
    uint64_t in_threads_ns = 0, in_processes_ns = 0;
    array_for_each (process, processes) {
        const struct image_facts *last = &process->images[process->image_count - 1].facts;
        uint64_t ns = 0;
        array_for_each (thread, &process->threads)
            ns += thread->cpu_ns;
        in_threads_ns += ns;
        in_processes_ns += MAX_OF(ns, last->end == LEDGER_END_EXIT ? cpu_ns_of(&last->usage) : 0);
    }
    uint64_t all_ns = MAX_OF(in_processes_ns, charged_ns(rows->job));
    uint64_t unseen_ns = all_ns - in_threads_ns;
    CLEANUP_FREE char *seconds = text_format("%.6f", 1e-9 * (double)unseen_ns);
    profile_add_setting(rows->writer, rows->host, "fathom", "unaccounted_cpu_seconds", seconds);
    if (unseen_ns < LEAST_NOTED_NS || unseen_ns < all_ns / 100 * LEAST_NOTED_PERCENT)
        return;
    CLEANUP_FREE char *message =
        text_format("%.2f s of CPU time (%.0f%%) is in no thread of the profile: it went to "
                    "%sstarting and ending processes, or to threads and processes that were not "
                    "followed",
                    1e-9 * (double)unseen_ns, 100.0 * (double)unseen_ns / (double)all_ns,
                    count_launchers(images) ? "launchers, to " : "");
    profile_add_note(rows->writer, 0, PROFILE_NOTE_WARNING, message, NULL);
}

void unaccounted_write(const struct process_rows *rows, const process_list *processes,
                       const image_list *images)
{
    if (!rows->job->outcome.end_ns || rows->job->is_excerpt)
        return;
    note_unseen_processes(rows, processes, images);
    note_unseen_time(rows, processes, images);
}
