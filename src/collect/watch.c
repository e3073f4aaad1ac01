#include "collect/watch.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "collect/checkpoint.h"
#include "collect/context.h"
#include "collect/journal.h"
#include "collect/parallel/assembly.h"
#include "collect/sweep.h"

enum {
    NS_PER_SECOND = 1000000000,
    CHECKPOINTER_POLL_NS = 50000000,
    FIRST_ROUND_NS = 3000000, // the first ledger exists by then
};

void watch_init(struct watch *watch, const struct job_folder *folder,
                uint64_t checkpoint_interval_ns, translator_finder *find_translator)
{
    *watch = (struct watch){.folder = folder,
                            .schedule = checkpoint_schedule_create(checkpoint_interval_ns)};
    requests_init(&watch->requests, folder);
    watch->server = server_create(folder, find_translator);
    watch->machine = machine_watch_create();
}

// Gives 0 if there is nothing to clear away.
static pid_t start_sweeper(void)
{
    CLEANUP(text_list_deinit) text_list folders = {0};
    sweep_find(&folders);
    pid_t pid = folders.count ? fork() : -1;
    if (pid != 0)
        return MAX_OF(pid, 0);
    array_for_each (folder, &folders)
        sweep_folder(*folder);
    _exit(0);
}

void watch_begin(struct watch *watch, struct job *job, struct counter_session *counters)
{
    run_context_gather(&job->context);
    error_destroy(journal_add_job(watch->folder, job));
    collection_init(&watch->collection, job, watch->folder, counters);
    watch->collection.machine = watch->machine;
    if (job->shares_host)
        machine_watch_omit_series(watch->machine);
    watch->next_round_ns = job->start_ns + FIRST_ROUND_NS;
    watch->checkpoint_begun_ns = job->start_ns;
    if (job->is_batch)
        job_folder_set(watch->folder, JOB_IS_BATCH);
    watch->sweeper = start_sweeper();
}

// Those who wait for the collector must notice its death, whatever copies there are.
static pid_t fork_copy(const struct pollfd *polled, size_t count)
{
    pid_t pid = fork();
    for (size_t i = 0; pid == 0 && i < count; i++)
        close(polled[i].fd);
    return pid;
}

// On the monotonic clock; UINT64_MAX for never.
static uint64_t next_checkpoint_ns(const struct watch *watch)
{
    const struct job *job = watch->collection.job;
    if (!job->output && !job->part)
        return UINT64_MAX;
    return job->start_ns + checkpoint_schedule_next(&watch->schedule, watch->checkpoint_cost_ns);
}

// A copy of the collector can read every ledger to its end without disturbing the original.
static void checkpoint_if_due(struct watch *watch, const struct pollfd *polled, size_t count)
{
    uint64_t now = clock_monotonic_ns();
    uint64_t gap_ns = now - watch->checkpoint_begun_ns;
    if (watch->checkpointer > 0) {
        if (waitpid(watch->checkpointer, NULL, WNOHANG) == 0)
            return;
        watch->checkpointer = 0;
        watch->checkpoint_cost_ns = gap_ns;
    }
    struct job *job = watch->collection.job;
    if (now >= next_checkpoint_ns(watch))
        checkpoint_schedule_advance(&watch->schedule, now - job->start_ns);
    else if (!watch->is_checkpoint_wanted)
        return;
    watch->is_checkpoint_wanted = false;
    watch->checkpoint_begun_ns = now;
    assembly_look_around(job);
    watch->checkpointer = fork_copy(polled, count);
    if (watch->checkpointer != 0)
        return;
    collection_finish_copy(&watch->collection);
    _exit(checkpoint_write(&watch->collection, gap_ns) ? EXIT_OWN_FAILURE : 0);
}

void watch_want_checkpoint(struct watch *watch)
{
    watch->is_checkpoint_wanted = next_checkpoint_ns(watch) != UINT64_MAX;
    watch->next_round_ns = 0;
}

static void cancel_checkpoint(const struct watch *watch)
{
    if (watch->checkpointer > 0) {
        kill(watch->checkpointer, SIGTERM);
        waitpid(watch->checkpointer, NULL, 0);
    }
}

static void advance(struct watch *watch, const struct pollfd *polled, size_t count, bool asked)
{
    // First, so that the round reads all that the asker has written.
    CLEANUP_CLOSE int asker = asked ? requests_accept(&watch->requests) : -1;
    machine_watch_advance(watch->machine);
    uint64_t wait_ns = collection_advance(&watch->collection, next_checkpoint_ns(watch));
    server_dismiss(watch->server, collection_keep_files, &watch->collection);
    if (asker < 0) {
        checkpoint_if_due(watch, polled, count);
    } else {
        bool ends_cell = requests_follow_cell(asker, &watch->collection);
        pid_t answerer = fork_copy(polled, count);
        if (answerer == 0)
            requests_answer(asker, &watch->collection);
        requests_follow(&watch->requests, answerer, asker);
        if (ends_cell)
            cell_destroy(TAKE(watch->collection.cell));
    }
    uint64_t now = clock_monotonic_ns();
    uint64_t look_ns =
        watch->checkpointer > 0 ? now + CHECKPOINTER_POLL_NS : next_checkpoint_ns(watch);
    watch->next_round_ns = MIN_OF(now + wait_ns, look_ns);
}

void watch_until(struct watch *watch, struct pollfd *wanted, size_t count)
{
    CLEANUP_FREE struct pollfd *polled = memory_zeroed(count + 2, sizeof *polled);
    memcpy(polled, wanted, count * sizeof *polled);
    struct pollfd *requests = &polled[count], *containers = requests + 1;
    for (;;) {
        *requests = (struct pollfd){watch->requests.listener,
                                    requests_have_room(&watch->requests) ? POLLIN : 0, 0};
        *containers = (struct pollfd){server_descriptor(watch->server), POLLIN, 0};
        uint64_t now = clock_monotonic_ns();
        uint64_t wait_ns = watch->next_round_ns > now ? watch->next_round_ns - now : 0;
        struct timespec wait = {(time_t)(wait_ns / NS_PER_SECOND), (long)(wait_ns % NS_PER_SECOND)};
        int ready = ppoll(polled, count + 2, &wait, NULL);
        if (ready > (requests->revents != 0) + (containers->revents != 0))
            break;
        if (containers->revents)
            server_attend(watch->server, watch->collection.containers);
        if (requests->revents || containers->revents ||
            clock_monotonic_ns() >= watch->next_round_ns)
            advance(watch, polled, count + 2, requests->revents);
    }
    memcpy(wanted, polled, count * sizeof *polled);
}

void watch_finish(struct watch *watch)
{
    machine_watch_stop(watch->machine);
    error_destroy(journal_add_job(watch->folder, watch->collection.job));
    cancel_checkpoint(watch);
    requests_deinit(&watch->requests);
    server_destroy(TAKE(watch->server), watch->collection.containers);
    collection_finish(&watch->collection);
    // A batch system would kill it with the job, and short jobs would never clear their nodes.
    if (watch->sweeper)
        waitpid(watch->sweeper, NULL, 0);
}
