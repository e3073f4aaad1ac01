#include "collect/process.h"

#include <signal.h>
#include <sys/wait.h>

#include "collect/parallel/ranks.h"

int exit_status_of(const struct outcome *outcome)
{
    int wait_status = outcome->wait_status;
    if (!outcome->end_ns || outcome->status_unknown)
        return -1;
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static int compare_images(const void *first, const void *second)
{
    const struct image_facts *a = &((const struct image *)first)->facts;
    const struct image_facts *b = &((const struct image *)second)->facts;
    return COMPARE(a->identity.pid, b->identity.pid)             ?:
           COMPARE(a->identity.start_ns, b->identity.start_ns) ?:
           COMPARE(b->guest, a->guest)                         ?:
               COMPARE(a->identity.generation, b->identity.generation);
}

static int compare_processes(const void *first, const void *second)
{
    const struct process *a = first;
    const struct process *b = second;
    return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->pid, b->pid);
}

// A pid alone does not tell: it is used again, and containers have their own.
static bool continues(const struct image_facts *earlier, const struct image_facts *later)
{
    if (later->identity.pid != earlier->identity.pid || later->guest || later->identity.forked)
        return false;
    return earlier->guest || later->identity.start_ns == earlier->identity.start_ns;
}

// The program that took the image's place without being translated, or NULL.
static const char *native_successor(const struct image *image)
{
    const char *program = NULL;
    array_for_each (note, &image->notes)
        program = *note->program ? note->program : program;
    return program;
}

static void add_threads(struct process *process, const struct image *image)
{
    array_for_each (thread, &image->threads) {
        if (!process->threads.count || thread->tid != process->pid ||
            process->threads.items[0].tid != process->pid) {
            *array_push(&process->threads) = *thread;
            continue;
        }
        // The main thread goes on through an exec.
        struct image_thread *first = &process->threads.items[0];
        memcpy(first->name, thread->name, sizeof first->name);
        first->end_ns = thread->end_ns;
        first->cpu_ns += thread->cpu_ns;
        first->burst_ns += thread->burst_ns;
        observed_thread_add_gain(&first->observed, &thread->observed, &(struct observed_thread){0});
        simulated_sum_add(&first->simulated, &thread->simulated, 1);
        for (size_t q = 0; q < EXACT_QUANTITY_COUNT; q++)
            first->counts.of[q] += thread->counts.of[q];
    }
}

static bool exists(int32_t pid)
{
    return pid > 0 && kill(pid, 0) == 0;
}

static void judge_end(struct process *process, const struct job *job)
{
    const struct image *last = &process->images[process->image_count - 1];
    const char *successor = native_successor(last);
    bool moved_on = successor || (last->facts.end == LEDGER_END_EXEC && !process->launcher);
    process->program = process->launcher ?: successor ?: last->program ?: "[unknown]";
    process->end_ns = moved_on ? 0 : last->facts.end_ns;
    process->exit_status = last->facts.end == LEDGER_END_EXIT ? last->facts.end_code & 0xff : -1;
    process->running = last->facts.live || (moved_on && exists(process->pid));
    process->killed = last->facts.translated && !last->facts.guest && !last->notes.count &&
                      last->facts.end == LEDGER_END_UNKNOWN && !process->running;
    process->lost_image |= moved_on && !successor && !process->running;
    const struct outcome *outcome = job_outcome_of(job, process->pid);
    // A local rank that was killed could not tell that its program had exited first.
    bool knows_better = outcome && !outcome->has_usage && process->exit_status >= 0;
    if (outcome && !knows_better) {
        process->end_ns = MIN_OF(process->end_ns ?: UINT64_MAX, outcome->end_ns);
        process->exit_status = exit_status_of(outcome);
        process->killed = WIFSIGNALED(outcome->wait_status);
    }
    process->running &= !outcome;
    process->is_asking = outcome && outcome->status_unknown && !process->killed;
    array_for_each (thread, &process->threads)
        thread->end_ns = MIN_OF(thread->end_ns, process->end_ns ?: UINT64_MAX);
}

static enum coverage judge_coverage(const struct process *process)
{
    bool counted = false;
    bool whole = !process->lost_image;
    array_for_each (thread, &process->threads)
        counted |= thread->counts.of[EXACT_INSTRUCTIONS] > 0;
    for (size_t i = 0; i < process->image_count; i++) {
        const struct image *image = &process->images[i];
        whole &= image->facts.translated && !image->notes.count && !image->facts.lost_data &&
                 !image->damage;
    }
    if (whole && process->threads.count)
        return COVERAGE_WHOLE;
    return counted ? COVERAGE_PART : COVERAGE_NONE;
}

static void describe(struct process *process, const struct job *job)
{
    const struct ledger_identity *identity = &process->images[0].facts.identity;
    process->pid = identity->pid;
    process->parent_pid = identity->parent_pid;
    process->start_ns = identity->start_ns;
    for (size_t i = 0; i < process->image_count; i++)
        add_threads(process, &process->images[i]);
    judge_end(process, job);
    process->coverage = judge_coverage(process);
}

static void add_if_missing(image_list *images, const struct job *job, int32_t pid,
                           uint64_t start_ns)
{
    array_for_each (image, images) {
        if (image->facts.identity.pid == pid)
            return;
    }
    *array_push(images) = (struct image){
        .facts.identity = {.pid = pid, .start_ns = start_ns},
        .ledger = text_copy(""),
        .program = text_copy(job->program),
    };
}

static const char *launcher_in(const struct image *image)
{
    array_for_each (note, &image->notes) {
        if (note->kind == LEDGER_NOTE_LAUNCHER)
            return note->program;
    }
    return NULL;
}

void processes_assemble(process_list *processes, image_list *images, const struct job *job)
{
    if (job_has_program(job))
        add_if_missing(images, job, job->pid, job->start_ns);
    array_for_each (local_rank, &job->local_ranks)
        add_if_missing(images, job, local_rank->pid, local_rank->start_ns);
    array_sort(images, compare_images);
    struct process *process = NULL;
    array_for_each (image, images) {
        bool is_new = !process || !continues(&image[-1].facts, &image->facts);
        // A launcher's own work is no part of the job.
        if (launcher_in(image)) {
            if (!is_new)
                process->launcher = launcher_in(image);
            process = NULL;
            continue;
        }
        if (is_new) {
            process = array_push(processes);
            process->images = image;
        } else if (!image[-1].facts.guest) {
            process->lost_image |=
                image->facts.identity.generation != image[-1].facts.identity.generation + 1;
        }
        process->image_count++;
    }
    array_for_each (each, processes)
        describe(each, job);
    array_sort(processes, compare_processes);
    ranks_assign(processes, job);
}

void processes_deinit(process_list *processes)
{
    array_for_each (process, processes)
        array_deinit(&process->threads);
    array_deinit(processes);
}
