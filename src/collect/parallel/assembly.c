#include "collect/parallel/assembly.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "collect/checkpoint.h"
#include "collect/delivery.h"
#include "collect/parallel/parts.h"

enum {
    POLL_US = 50000,
    // A short program may end on one node before it has started on another.
    LATECOMER_POLLS = 40,
};

// The time tells apart collectors that follow one another on a node.
static char *stem_of(const struct job *job, int first_rank)
{
    if (job_has_program(job))
        return text_format("%s/" PARTS_LEAD, job->parts);
    return text_format("%s/rank%d-%jx", job->parts, first_rank, (uintmax_t)clock_monotonic_ns());
}

struct error *assembly_enter(struct job *job, int first_rank, int local_ranks)
{
    if (!job->parts || (job->role == JOB_NODE && job->ranks && local_ranks == job->ranks))
        return NULL;
    job->part = stem_of(job, first_rank);
    return parts_enter(job->part);
}

static bool has_all_ranks(const struct job *job)
{
    return job->role == JOB_NODE &&
           (!job->parts || (job->ranks && job->local_ranks.count >= (size_t)job->ranks));
}

void assembly_look_around(struct job *job)
{
    if (job->part || !job->parts)
        return;
    bool is_needed = job_has_program(job) ? access(job->parts, F_OK) == 0
                                          : job->outcome.end_ns && !has_all_ranks(job);
    if (!is_needed)
        return;
    job->part = stem_of(job, job->local_ranks.count ? job->local_ranks.items[0].rank : 0);
}

struct error *assembly_merge(struct profile_merge *merge, const struct output *output, char **path)
{
    CLEANUP_FREE char *draft = NULL;
    TRY(output_create_draft(output, &draft));
    return output_publish(output, draft, profile_merge(merge, draft), path);
}

static struct error *advise(struct error *error, const struct job *job)
{
    if (!error)
        return NULL;
    struct error *advice = error_create("%s; the parts are kept, and `fathom merge -o FILE %s` "
                                        "joins them",
                                        error->message, job->parts);
    error_destroy(error);
    return advice;
}

static struct error *merge_for_lead(const struct collection *collection,
                                    const struct output *output, char **path)
{
    const struct job *job = collection->job;
    CLEANUP(parts_deinit) struct parts parts;
    while (parts_list(&parts, job->parts) && parts.are_running) {
        parts_deinit(&parts);
        usleep(POLL_US);
    }
    struct profile_merge merge = parts_as_merge(&parts);
    if (output_is_file(output)) {
        TRY(assembly_merge(&merge, output, path));
    } else {
        CLEANUP_FREE char *staged = delivery_staged_path(collection->folder);
        TRY(profile_merge(&merge, staged));
        TRY(delivery_pass_on(collection->folder, output, path));
    }
    if (!merge.left_out && parts.finished == parts.files.count)
        parts_remove(job->parts);
    checkpoint_remove(job);
    checkpoint_remove_gathered(job->parts);
    return NULL;
}

static bool is_whole(const struct parts *parts, const struct job *job)
{
    return job->ranks && parts->ranks >= (size_t)job->ranks;
}

// Parts that lack ranks are kept, and a later merge of more replaces this one.
static struct error *merge_as_elected(const struct job *job, const struct output *output,
                                      char **path, size_t *merged)
{
    CLEANUP(parts_deinit) struct parts parts;
    parts_list(&parts, job->parts);
    *merged = parts.finished;
    struct profile_merge merge = parts_as_merge(&parts);
    CLEANUP(output_deinit)
    struct output earlier = {.kind = OUTPUT_NAMED, .path = parts_recall_output(job->parts)};
    CLEANUP_FREE char *owner = earlier.path ? profile_job_of(earlier.path) : NULL;
    bool has_earlier = owner && strcmp(owner, job->id) == 0;
    free(TAKE(*path));
    struct error *error = assembly_merge(&merge, has_earlier ? &earlier : output, path);
    if (!error && !merge.left_out && (is_whole(&parts, job) || !job->ranks)) {
        parts_remove(job->parts);
    } else {
        if (!error)
            parts_remember_output(job->parts, *path);
        parts_resign(job->parts);
    }
    if (!error)
        checkpoint_remove(job);
    return error;
}

// Whoever loses the election has left its part before the winner looks again.
static struct error *merge_if_last(const struct job *job, const struct output *output, char **path)
{
    size_t merged = 0;
    for (int polls = job->outcome.wait_status ? 0 : LATECOMER_POLLS;;) {
        CLEANUP(parts_deinit) struct parts parts;
        if (!parts_list(&parts, job->parts) || parts.finished == merged ||
            (parts.are_running && !is_whole(&parts, job)))
            return NULL;
        if (!is_whole(&parts, job) && polls-- > 0)
            usleep(POLL_US);
        else if (parts_elect(job->parts))
            TRY(merge_as_elected(job, output, path, &merged));
        else
            return NULL;
    }
}

static struct error *leave_part(struct collection *collection, struct profile_writer *writer)
{
    const struct job *job = collection->job;
    CLEANUP(output_deinit)
    struct output part = {.kind = OUTPUT_NAMED,
                          .path = parts_finished_path(job->part, job->local_ranks.count)};
    CLEANUP_FREE char *path = NULL;
    error_destroy(parts_create_folder(job->parts));
    TRY(delivery_complete(collection, writer, &part, &path));
    job_folder_set(collection->folder, JOB_IS_DELIVERED);
    parts_leave(job->part);
    return NULL;
}

// A time limit kills the run around the launcher at once, while the ranks get time to end. So the
// last of their nodes does not count on that run to merge the parts.
static void gather_after_failure(const struct job *job)
{
    if (job->outcome.wait_status && parts_all_saved_since(job->parts, INT64_MAX))
        checkpoint_gather_if_cheap(job);
}

struct error *assembly_deliver(struct collection *collection, struct profile_writer *writer,
                               const struct output *output, char **path)
{
    struct job *job = collection->job;
    assembly_look_around(job);
    if (job->part && !has_all_ranks(job)) {
        TRY(leave_part(collection, writer));
        if (job->role == JOB_OUTPOST) {
            gather_after_failure(job);
            return NULL;
        }
        return advise(job_has_program(job) ? merge_for_lead(collection, output, path)
                                           : merge_if_last(job, output, path),
                      job);
    }
    TRY(delivery_complete(collection, writer, output, path));
    checkpoint_remove(job);
    if (job->part) {
        parts_leave(job->part);
        parts_remove_if_empty(job->parts);
    }
    return NULL;
}

void assembly_outwait(const struct job *job, const struct output *output)
{
    if (job->role != JOB_NODE || !job->outcome.wait_status)
        return;
    sleep(PARTS_SILENCE_SECONDS + 1);
    CLEANUP_FREE char *path = NULL;
    CLEANUP_FREE char *earlier = parts_recall_output(job->parts);
    if (!earlier)
        error_destroy(merge_if_last(job, output, &path));
}
