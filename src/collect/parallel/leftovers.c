#include "collect/parallel/leftovers.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "collect/checkpoint.h"
#include "collect/parallel/assembly.h"
#include "collect/parallel/parts.h"

void leftovers_deinit(leftover_list *jobs)
{
    array_for_each (job, jobs) {
        free(job->id);
        free(job->folder);
        text_list_deinit(&job->files);
    }
    array_deinit(jobs);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool add_job_folder(leftover_list *jobs, const char *folder)
{
    CLEANUP(parts_deinit) struct parts parts;
    if (!parts_list(&parts, folder) || !parts.files.count)
        return false;
    struct leftover *job = array_push(jobs);
    *job = (struct leftover){
        .folder = realpath(folder, NULL),
        .files = parts.files,
        .has_lead = parts.has_lead,
        .has_checkpoints = parts.finished < parts.files.count,
        .is_running = parts.are_running,
    };
    parts.files = (text_list){0};
    for (size_t i = 0; i < job->files.count && !job->id; i++)
        job->id = profile_job_of(job->files.items[i]);
    return true;
}

static struct error *add_folder(leftover_list *jobs, const char *folder)
{
    if (add_job_folder(jobs, folder))
        return NULL;
    bool found = false;
    CLEANUP(text_list_deinit) text_list inner = {0};
    parts_list_jobs(folder, &inner);
    array_for_each (path, &inner)
        found |= add_job_folder(jobs, *path);
    return found ? NULL
                 : error_create("%s holds no part: no node had ended or reached its first "
                                "checkpoint",
                                folder);
}

// A file that cannot be read stays with the others, so that the profile names it.
static struct error *add_file(leftover_list *jobs, const char *path)
{
    CLEANUP_FREE char *id = profile_job_of(path);
    struct leftover *job = jobs->count ? jobs->items : array_push(jobs);
    array_for_each (other, jobs) {
        if (id && other->id && strcmp(id, other->id) == 0)
            job = other;
    }
    if (id && job->id && strcmp(id, job->id) != 0)
        return error_create("cannot merge %s: it is of another job than %s", path,
                            job->folder ?: job->files.items[0]);
    if (!job->id)
        job->id = TAKE(id);
    *array_push(&job->files) = text_copy(path);
    return NULL;
}

struct error *leftovers_find(leftover_list *jobs, char *const *paths)
{
    CLEANUP(text_list_deinit) text_list files = {0};
    for (char *const *path = paths; *path; path++) {
        CLEANUP_FREE char *beside = text_format("%s" PARTS_SUFFIX, *path);
        bool exists = access(*path, F_OK) == 0;
        int number = errno;
        if (is_folder(*path))
            TRY(add_folder(jobs, *path));
        else if (is_folder(beside) && (!exists || !paths[1]))
            TRY(add_folder(jobs, beside));
        else if (exists)
            *array_push(&files) = text_copy(*path);
        else
            return error_from_errno(number, "cannot read %s", *path);
    }
    array_for_each (file, &files)
        TRY(add_file(jobs, *file));
    return NULL;
}

struct error *leftovers_hint(struct error *error, const char *path)
{
    bool is_parts = is_folder(path) && strstr(path, PARTS_SUFFIX);
    CLEANUP_FREE char *folder = text_format("%s%s", path, is_parts ? "" : PARTS_SUFFIX);
    if (!is_parts && (access(path, F_OK) == 0 || !is_folder(folder)))
        return error;
    struct error *advice = error_create("%s; a job has left parts, which `fathom merge %s` joins",
                                        error->message, folder);
    error_destroy(error);
    return advice;
}

static struct error *choose_output(const struct leftover *job, const char *named,
                                   struct output *output)
{
    CLEANUP_FREE char *earlier = job->folder ? parts_recall_output(job->folder) : NULL;
    CLEANUP_FREE char *earlier_id = earlier ? profile_job_of(earlier) : NULL;
    if (!named && earlier_id && job->id && strcmp(earlier_id, job->id) == 0)
        named = earlier;
    if (named) {
        array_for_each (file, &job->files) {
            if (is_same_file(named, *file))
                return error_create("cannot write %s: it is one of the parts", named);
        }
        TRY(output_init(output, named, ""));
        return output_is_file(output) ? NULL
                                      : error_create("cannot write %s: not a plain file", named);
    }
    CLEANUP_FREE char *copy = text_copy(job->folder ?: "");
    char *outer = dirname(copy);
    if (fnmatch("*" PARTS_SUFFIX, outer, 0) != 0)
        return output_init_new(output, "merged.fathom");
    outer[strlen(outer) - strlen(PARTS_SUFFIX)] = '\0';
    return output_init_new(output, outer);
}

struct error *leftover_merge(const struct leftover *job, const char *named, bool keeps,
                             struct leftover_result *result)
{
    CLEANUP(output_deinit) struct output output = {0};
    TRY(choose_output(job, named, &output));
    struct profile_merge merge = {
        .parts = job->files.items,
        .part_count = job->files.count,
        .first_leads = job->has_lead,
    };
    TRY(assembly_merge(&merge, &output, &result->path));
    result->left_out = merge.left_out;
    result->is_complete =
        merge.has_all_ranks && !merge.left_out && !job->has_checkpoints && !job->is_running;
    if (job->folder && result->is_complete && !keeps)
        parts_remove(job->folder);
    else if (job->folder && !named)
        parts_remember_output(job->folder, result->path);
    if (job->folder && !named)
        checkpoint_remove_gathered(job->folder);
    return NULL;
}
