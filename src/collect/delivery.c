#include "collect/delivery.h"

#include <signal.h>

#include "base/cleanup.h"
#include "collect/parallel/parts.h"
#include "collect/profile_rows.h"

#define END_UNSEEN "fathom was killed before it saw the program end"

char *delivery_staged_path(const struct job_folder *folder)
{
    return text_format("%s/profile", folder->path);
}

struct profile_writer *delivery_prepare(const struct job_folder *folder)
{
    CLEANUP_FREE char *staged = delivery_staged_path(folder);
    struct profile_writer *writer = NULL;
    error_destroy(profile_writer_create(staged, &writer));
    return writer;
}

static struct error *write_file(struct collection *collection, const char *path, const char *early)
{
    struct profile_writer *writer;
    TRY(profile_writer_create(path, &writer));
    return profile_rows_write(collection, writer, early);
}

static struct error *write_in_place(struct collection *collection, const struct output *output,
                                    char **path)
{
    CLEANUP_FREE char *draft = NULL;
    TRY(output_create_draft(output, &draft));
    return output_publish(output, draft, write_file(collection, draft, END_UNSEEN), path);
}

struct error *delivery_complete(struct collection *collection, struct profile_writer *writer,
                                const struct output *output, char **path)
{
    CLEANUP_FREE char *staged = delivery_staged_path(collection->folder);
    struct error *error = writer ? profile_rows_write(collection, writer, END_UNSEEN)
                                 : write_file(collection, staged, END_UNSEEN);
    if (error && output_is_file(output)) {
        error_destroy(error);
        return write_in_place(collection, output, path);
    }
    return error ?: delivery_pass_on(collection->folder, output, path);
}

struct error *delivery_pass_on(const struct job_folder *folder, const struct output *output,
                               char **path)
{
    CLEANUP_FREE char *staged = delivery_staged_path(folder);
    if (output->kind != OUTPUT_NONE)
        return output_copy(output, staged, path);
    *path = TAKE(staged);
    return NULL;
}

struct error *delivery_snapshot(struct collection *collection, const char *path)
{
    return write_file(collection, path, END_UNSEEN);
}

struct error *delivery_checkpoint(struct collection *collection)
{
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    (void)signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &term, NULL);
    CLEANUP_FREE char *staged = text_format("%s/checkpoint", collection->folder->path);
    TRY(write_file(collection, staged, "this is a checkpoint of a run that had not ended"));
    sigprocmask(SIG_BLOCK, &term, NULL);

    const struct job *job = collection->job;
    CLEANUP(output_deinit)
    struct output checkpoint = {
        .kind = OUTPUT_NAMED,
        .path = job->part ? parts_checkpoint_path(job->part)
                          : output_checkpoint_path(job->output, job->pid),
    };
    CLEANUP_FREE char *path = NULL;
    struct error *error = output_copy(&checkpoint, staged, &path);
    unlink(staged);
    return error;
}

void delivery_remove_checkpoint(const struct job *job)
{
    if (job->output) {
        CLEANUP_FREE char *path = output_checkpoint_path(job->output, job->pid);
        unlink(path);
    }
}
