#include "collect/recovery.h"

#include <sys/wait.h>

#include "base/cleanup.h"
#include "collect/checkpoint.h"
#include "collect/delivery.h"
#include "collect/journal.h"

// The launcher was not there to see it, but the ledger may have.
static void infer_outcome(struct job *job, const image_list *images)
{
    array_for_each (image, images) {
        const struct image_facts *facts = &image->facts;
        if (!job->outcome.end_ns && facts->identity.pid == job->pid &&
            facts->end == LEDGER_END_EXIT)
            job->outcome = (struct outcome){
                .end_ns = facts->end_ns,
                .wait_status = W_EXITCODE(facts->end_code & 0xff, 0),
            };
    }
}

static struct error *rebuild(const struct job_folder *folder, struct job *job, image_list *images,
                             const struct output *output, struct recovery *recovery)
{
    CLEANUP(collection_deinit) struct collection collection;
    collection_init(&collection, job, folder, NULL);
    collection_recall(&collection, images);
    collection_finish(&collection);
    infer_outcome(job, &collection.images);
    array_for_each (image, &collection.images)
        recovery->still_running |= image->facts.live && !job->outcome.end_ns;
    struct error *error = delivery_complete(&collection, NULL, output, &recovery->path);
    if (recovery->still_running) {
        CLEANUP_FREE char *staged = delivery_staged_path(folder);
        unlink(staged);
    }
    return error;
}

struct error *recovery_deliver(const struct job_folder *folder, struct job *job, image_list *images,
                               const struct output *output, struct recovery *recovery)
{
    CLEANUP_FREE char *staged = delivery_staged_path(folder);
    // A checkpoint holds samples that a rebuilt profile lacks, so only a whole one replaces it.
    if (output->kind == OUTPUT_NONE || access(staged, F_OK) != 0)
        return rebuild(folder, job, images, output, recovery);
    TRY(output_copy(output, staged, &recovery->path));
    if (!job->part)
        checkpoint_remove(job);
    return NULL;
}

struct error *recovery_take_over(const struct job_folder *folder, const struct outcome *outcome,
                                 const struct output *output, char **path)
{
    CLEANUP(job_deinit) struct job job = {0};
    CLEANUP(images_deinit) image_list images = {0};
    TRY(journal_read(folder, &job, &images));
    job.outcome = *outcome;
    error_destroy(journal_add_job(folder, &job));
    struct recovery recovery = {0};
    struct error *error = recovery_deliver(folder, &job, &images, output, &recovery);
    *path = recovery.path;
    return error;
}

struct error *recovery_run(const char *folder_path, const char *named, struct recovery *recovery)
{
    *recovery = (struct recovery){0};
    CLEANUP(job_folder_deinit) struct job_folder folder;
    TRY(job_folder_adopt(&folder, folder_path));
    CLEANUP(job_deinit) struct job job = {0};
    CLEANUP(images_deinit) image_list images = {0};
    TRY(journal_read(&folder, &job, &images));
    CLEANUP(output_deinit) struct output output = {0};
    if (named || !job.output)
        TRY(output_init(&output, named, job.program));
    else
        TRY(output_init_new(&output, job.output));
    TRY(recovery_deliver(&folder, &job, &images, &output, recovery));
    if (!recovery->still_running)
        job_folder_remove(&folder);
    return NULL;
}
