#include "collect/checkpoint.h"

#include <libgen.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/file_time.h"
#include "collect/delivery.h"
#include "collect/parallel/parts.h"
#include "profile/merge.h"

#define INFIX ".checkpoint-"

enum {
    LONGEST_STEM = 180, // leaves room in a file name for a job's id
    MOST_GATHERED_NODES = 64,
    MOST_GATHERINGS = 3,
};

static char *tagged_path(const char *output, const char *tag)
{
    return text_format("%.*s" INFIX "%s" PROFILE_EXTENSION,
                       output_stem_length(output, LONGEST_STEM), output, tag);
}

char *checkpoint_pattern(const char *output)
{
    CLEANUP_FREE char *escaped = memory_zeroed(strlen(output) + 1, 2);
    char *end = escaped;
    for (int i = 0; i < output_stem_length(output, LONGEST_STEM); i++) {
        if (strchr("*?[\\", output[i]))
            *end++ = '\\';
        *end++ = output[i];
    }
    return text_format("%s" INFIX "*" PROFILE_EXTENSION, escaped);
}

static char *path_by_pid(const struct job *job)
{
    CLEANUP_FREE char *pid = text_format("%d", job->pid);
    return tagged_path(job->output, pid);
}

static char *path_by_id(const struct job *job)
{
    return tagged_path(job->output, job->id ?: "");
}

// A run on another host, or in another container, can have the same output and pid.
static bool is_anothers(const char *path, const struct job *job)
{
    CLEANUP_FREE char *owner = access(path, F_OK) == 0 ? profile_job_of(path) : NULL;
    return owner && strcmp(owner, job->id ?: "") != 0;
}

// A parallel job goes by its id, so that its gathered parts can take the file's place.
char *checkpoint_path(const struct job *job)
{
    CLEANUP_FREE char *by_pid = path_by_pid(job);
    if (job->role == JOB_ALONE && !is_anothers(by_pid, job))
        return TAKE(by_pid);
    return path_by_id(job);
}

static void remove_path_by_pid(const struct job *job)
{
    CLEANUP_FREE char *path = job->output ? path_by_pid(job) : NULL;
    if (path && !is_anothers(path, job))
        unlink(path);
}

void checkpoint_remove(const struct job *job)
{
    remove_path_by_pid(job);
    CLEANUP_FREE char *by_id = job->output ? path_by_id(job) : NULL;
    if (by_id)
        unlink(by_id);
}

char *checkpoint_path_of_parts(const char *folder)
{
    CLEANUP_FREE char *output = parts_output_of(folder);
    CLEANUP_FREE char *copy = text_copy(folder);
    return tagged_path(output, basename(copy));
}

void checkpoint_remove_gathered(const char *folder)
{
    CLEANUP_FREE char *path = checkpoint_path_of_parts(folder);
    unlink(path);
}

static struct error *merge_parts(const char *folder, const struct parts *parts, int64_t time_ns,
                                 char *path)
{
    // The draft lies among the parts, and goes with them should this process be killed.
    CLEANUP_FREE char *inside = text_format("%s/checkpoint", folder);
    CLEANUP_FREE char *draft = NULL;
    CLEANUP_FREE char *published = NULL;
    TRY(output_create_draft(&(struct output){.kind = OUTPUT_NAMED, .path = inside}, &draft));
    struct profile_merge merge = parts_as_merge(parts);
    struct error *error = profile_merge(&merge, draft);
    file_time_set(draft, time_ns);
    TRY(output_publish(&(struct output){.kind = OUTPUT_NAMED, .path = path}, draft, error,
                       &published));
    // The job has ended meanwhile, and has its profile.
    if (access(folder, F_OK) != 0)
        unlink(path);
    return NULL;
}

// It looks again, since another node may have gathered newer parts just before it published.
struct error *checkpoint_gather(const char *folder)
{
    CLEANUP_FREE char *path = checkpoint_path_of_parts(folder);
    for (int i = 0; i < MOST_GATHERINGS; i++) {
        CLEANUP(parts_deinit) struct parts parts;
        parts_list(&parts, folder);
        int64_t newest_ns = parts_newest_time_ns(&parts);
        if (!parts.files.count || (i > 0 && newest_ns <= file_time_ns(path)))
            break;
        TRY(merge_parts(folder, &parts, newest_ns, path));
    }
    return NULL;
}

static bool is_cheap_to_gather(const struct job *job)
{
    size_t per_node = job->local_ranks.count;
    if (per_node && (size_t)job->ranks / per_node > MOST_GATHERED_NODES)
        return false;
    CLEANUP(parts_deinit) struct parts parts;
    return parts_list(&parts, job->parts) && parts.files.count <= MOST_GATHERED_NODES + 1;
}

void checkpoint_gather_if_cheap(const struct job *job)
{
    if (is_cheap_to_gather(job))
        error_destroy(checkpoint_gather(job->parts));
}

// The nodes save at about the same times, so one that has not saved for half a gap is yet to come.
// The run around the launcher may have begun long before them, and does not wait.
static void gather_if_last(const struct job *job, const char *own_path, uint64_t gap_ns)
{
    if (!is_cheap_to_gather(job))
        return;
    int64_t since_ns = file_time_ns(own_path) - (int64_t)gap_ns / 2;
    if (job_has_program(job) || parts_all_saved_since(job->parts, since_ns))
        error_destroy(checkpoint_gather(job->parts));
}

static struct error *stage(struct collection *collection, const char *staged)
{
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    (void)signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &term, NULL);
    struct error *error =
        delivery_write(collection, staged, "this is a checkpoint of a run that had not ended");
    sigprocmask(SIG_BLOCK, &term, NULL);
    return error;
}

static struct error *publish(const struct job *job, const char *staged, char **path)
{
    CLEANUP(output_deinit)
    struct output output = {
        .kind = OUTPUT_NAMED,
        .path = job->part ? parts_checkpoint_path(job->part) : checkpoint_path(job),
    };
    return output_copy(&output, staged, path);
}

struct error *checkpoint_write(struct collection *collection, uint64_t gap_ns)
{
    const struct job *job = collection->job;
    CLEANUP_FREE char *staged = text_format("%s/checkpoint", collection->folder->path);
    CLEANUP_FREE char *path = NULL;
    struct error *error = stage(collection, staged) ?: publish(job, staged, &path);
    unlink(staged);
    TRY(error);
    job_folder_set(collection->folder, JOB_IS_SAVED);
    if (!job->part)
        return NULL;
    gather_if_last(job, path, gap_ns);
    remove_path_by_pid(job); // from before the run had parts
    return NULL;
}
